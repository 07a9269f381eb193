import type { ReactNode } from 'react';
import type { Snapshot } from 'stealthscan';
import { type Account, find } from '../accounts';
import { explainError, explainGaps, explainLag, explainUnchecked, explainWarning, type Notice } from '../words';
import { NoticeView } from './controls';

interface Props {
  snapshot: Snapshot | undefined;
  error: unknown;
  accounts: readonly Account[];
  unsaved: boolean;
  onRetry: () => void;
  onUnlock: (account: Account) => void;
  onNothingOlder: (account: Account, ledger: number) => void;
  children: ReactNode;
}

const UNSAVED = 'This browser’s storage is full or blocked, so your accounts and settings will be gone after a reload.';

function noticesOf(snapshot: Snapshot | undefined): Notice[] {
  if (!snapshot) return [];
  const lag = explainLag(snapshot);
  const isToldOtherwise = (code: string) => code === 'start_unknown' || (code === 'chain_silent' && lag);
  return [
    ...(lag ? [{ text: lag }] : []),
    ...snapshot.warnings.filter(({ code }) => !isToldOtherwise(code)).map(explainWarning),
    ...snapshot.recipients.filter(({ gaps }) => gaps.length > 0).map((recipient) => ({ text: explainGaps(recipient) })),
  ];
}

/** Each is drawn from what holds now, so none can be dismissed or lost in a reload. */
export function Notices({ snapshot, error, accounts, unsaved, onRetry, onUnlock, onNothingOlder, children }: Props) {
  const notices = [...noticesOf(snapshot), ...(unsaved ? [{ text: UNSAVED }] : [])];
  const locked = accounts.filter(({ key }) => !key);
  const hasUnknownStart =
    snapshot?.state !== 'syncing' && snapshot?.warnings.some(({ code }) => code === 'start_unknown');
  const undated = hasUnknownStart ? accounts.filter(({ since }) => !since) : [];
  return (
    <div className="notices" aria-live="polite">
      {Boolean(error) && (
        <NoticeView notice={explainError(error)}>
          <button type="button" className="small" onClick={onRetry}>
            Try again
          </button>
        </NoticeView>
      )}
      {children}
      {[...new Map(notices.map((notice) => [notice.text, notice]))].map(([text, notice]) => (
        <NoticeView key={text} notice={notice} />
      ))}
      {undated.map((account) => {
        const recipient = find(snapshot?.recipients ?? [], account);
        const firstLedger = recipient?.covered[0]?.[0];
        if (!firstLedger) return null;
        return (
          <NoticeView key={account.metaAddress} notice={{ text: explainUnchecked(account.name, recipient) }}>
            <button type="button" className="small" onClick={() => onNothingOlder(account, firstLedger)}>
              {account.name} is no older
            </button>
          </NoticeView>
        );
      })}
      {locked[0] && (
        <NoticeView
          notice={{
            text: `Keys are never saved. Enter them again to see the payments of ${locked.map(({ name }) => name).join(', ')}.`,
          }}
        >
          <button type="button" className="small" onClick={() => onUnlock(locked[0] as Account)}>
            Enter keys
          </button>
        </NoticeView>
      )}
    </div>
  );
}
