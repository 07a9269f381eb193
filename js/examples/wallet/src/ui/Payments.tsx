import { useState } from 'react';
import type { Transfer } from 'stealthscan';
import { type Account, canSpend, find } from '../accounts';
import { formatAmount, formatSums, sum, toStroops } from '../amounts';
import { type Holding, isUncertain } from '../holdings';
import { count, formatTime, type Status } from '../words';
import { CopyButton } from './controls';

/** Anyone can send dust, so a list may be very long. */
const PAGE = 25;

interface Props {
  holdings: readonly Holding[];
  accounts: readonly Account[];
  status: Status;
  onWithdraw: (stealthAddress: string) => void;
}

function whyEmpty(accounts: readonly Account[], { tone }: Status): string {
  if (accounts.length === 0) return 'Add or unlock an account to see its payments.';
  if (tone === 'good') return 'No payments in the ledgers checked. New ones appear here by themselves.';
  return tone === 'busy' ? 'None so far. Still looking…' : 'None found, but there may be some: see the notice above.';
}

export function Payments({ holdings, status, ...props }: Props) {
  const counted = holdings.filter(({ state }) => state !== 'unpaid');
  const unpaid = holdings.filter(({ state }) => state === 'unpaid');
  return (
    <section className="card payments" aria-label="Payments">
      <h2>Payments</h2>
      {counted.length === 0 && <p className="empty hint">{whyEmpty(props.accounts, status)}</p>}
      <List holdings={counted} {...props} />
      {unpaid.length > 0 && (
        <details className="folded">
          <summary>
            {count(unpaid.length, 'announcement')} with no money, or none in an asset that you have listed
          </summary>
          <List holdings={unpaid} {...props} />
        </details>
      )}
    </section>
  );
}

function List({ holdings, accounts, onWithdraw }: Omit<Props, 'status'>) {
  const [limit, setLimit] = useState(PAGE);
  return (
    <>
      <ol>
        {holdings.slice(0, limit).map((holding) => (
          <Row
            key={holding.payment.stealthAddress}
            holding={holding}
            account={find(accounts, holding.payment)}
            onWithdraw={() => onWithdraw(holding.payment.stealthAddress)}
          />
        ))}
      </ol>
      {holdings.length > limit && (
        <button type="button" className="more" onClick={() => setLimit(limit * 2)}>
          Show more of {holdings.length.toLocaleString()}
        </button>
      )}
    </>
  );
}

function headlineOf({ state, received, held }: Holding): string {
  if (state === 'unknown') return 'Amount unknown';
  return state === 'unpaid' ? 'Not paid' : formatSums(received.length > 0 ? sum(received) : held);
}

/** Says what is left, unless that is all that came in. */
function remainderOf(holding: Holding): string {
  const isOpen = holding.payment.funds?.account === 'open';
  if (holding.state === 'withdrawn') return isOpen ? 'Withdrawn. Withdraw again to close its account' : 'Withdrawn';
  const held = formatSums(holding.held);
  const isFrozen = holding.payment.funds?.balances.some(({ frozen }) => frozen);
  if (isFrozen) return 'Frozen by its issuer';
  return holding.state === 'held' && held !== headlineOf(holding) ? `${held} left` : '';
}

function Row({
  holding,
  account,
  onWithdraw,
}: {
  holding: Holding;
  account: Account | undefined;
  onWithdraw: () => void;
}) {
  const { payment, state, received, uncounted } = holding;
  // The index misses funding from long before an announcement, and an empty account may still tie up a sponsor's reserve.
  const mayHaveMoney = state !== 'withdrawn' || payment.funds?.account === 'open';
  return (
    <li className={state}>
      <div className="facts">
        <span>
          <b className="amount">{headlineOf(holding)}</b> <span className="remainder">{remainderOf(holding)}</span>
        </span>
        <span className="hint">
          {account?.name} · {payment.timeIsEstimate && 'about '}
          <time dateTime={payment.time}>{formatTime(payment.time)}</time>
        </span>
        <code>{payment.stealthAddress}</code>
        <Transfers transfers={received} />
        {payment.transfers && isUncertain(holding) && <p className="hint">The index may lack some of its transfers.</p>}
        {uncounted.length > 0 && (
          <details>
            <summary>{count(uncounted.length, 'transfer')} not counted</summary>
            <Transfers transfers={uncounted} isUncounted />
          </details>
        )}
      </div>
      <div className="actions">
        <CopyButton text={payment.stealthAddress}>
          Copy<span className="unseen"> address</span>
        </CopyButton>
        {canSpend(account?.key) && mayHaveMoney && (
          <button type="button" className="small accent" onClick={onWithdraw}>
            Withdraw
          </button>
        )}
      </div>
    </li>
  );
}

function Transfers({ transfers, isUncounted }: { transfers: readonly Transfer[]; isUncounted?: true }) {
  return transfers.map(({ id, kind, amount, asset, counterparty, memo, revocable }) => (
    <p key={id} className="hint transfer">
      {formatAmount(toStroops(amount), asset)}
      {isUncounted && asset !== 'native' && ` issued by ${asset.split(':')[1]}`}
      {counterparty && ' from '}
      {counterparty && <abbr title={counterparty}>{`${counterparty.slice(0, 6)}…${counterparty.slice(-6)}`}</abbr>}
      {kind === 'offered' && ', offered on conditions'}
      {revocable && ', which its issuer can take back'}
      {/* A stranger wrote it, so it is set apart, and cannot turn the text around it. */}
      {memo && ' · memo '}
      {memo && (
        <q>
          <bdi>{memo.value}</bdi>
        </q>
      )}
    </p>
  ));
}
