import type { Snapshot } from 'stealthscan';
import type { Account } from '../accounts';
import { explainError, explainGaps, explainWarning } from '../words';
import { NoticeView } from './controls';

interface Props {
  snapshot: Snapshot | undefined;
  error: unknown;
  accounts: readonly Account[];
  unsaved: boolean;
  onRetry: () => void;
  onUnlock: (account: Account) => void;
}

const UNSAVED = 'This browser’s storage is full or blocked, so your accounts and settings will be gone after a reload.';

/** Each is drawn from what holds now, so none can be dismissed or lost in a reload. */
export function Notices({ snapshot, error, accounts, unsaved, onRetry, onUnlock }: Props) {
  const notices = [
    ...(snapshot?.warnings.map(explainWarning) ?? []),
    ...(snapshot?.recipients.flatMap(({ gaps }) => (gaps.length > 0 ? [{ text: explainGaps(gaps) }] : [])) ?? []),
    ...(unsaved ? [{ text: UNSAVED }] : []),
  ];
  const locked = accounts.filter(({ key }) => !key);
  return (
    <div className="notices" aria-live="polite">
      {Boolean(error) && (
        <NoticeView notice={explainError(error)}>
          <button type="button" className="small" onClick={onRetry}>
            Try again
          </button>
        </NoticeView>
      )}
      {[...new Map(notices.map((notice) => [notice.text, notice]))].map(([text, notice]) => (
        <NoticeView key={text} notice={notice} />
      ))}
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
