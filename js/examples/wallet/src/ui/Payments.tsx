import { useState } from 'react';
import type { InboxPayment } from 'stealthscan';
import { type Account, find } from '../accounts';
import { formatAmount, toStroops } from '../amounts';
import { count, formatTime, type Status } from '../words';
import { CopyButton } from './controls';

/** Anyone can send dust, so the list may be very long. */
const PAGE = 25;

interface Props {
  payments: readonly InboxPayment[];
  accounts: readonly Account[];
  status: Status;
  hasBalances: boolean;
  onRefresh: () => Promise<void>;
  onWithdraw: (payment: InboxPayment) => void;
}

export function amountOf({ funds }: InboxPayment): string {
  if (!funds) return 'Amount unknown';
  if (funds.account === 'closed') return 'Withdrawn';
  if (funds.account === 'absent') return 'No account at this address';
  return funds.balances.map(({ asset, amount }) => formatAmount(toStroops(amount), asset)).join(' + ');
}

function whyEmpty(accounts: readonly Account[], { tone }: Status): string {
  if (accounts.length === 0) return 'Add or unlock an account to see its payments.';
  if (tone === 'good') return 'No payments in the ledgers checked. New ones appear here by themselves.';
  return tone === 'busy' ? 'None so far. Still looking…' : 'None found, but there may be some: see the notice above.';
}

export function Payments({ payments, accounts, status, hasBalances, onRefresh, onWithdraw }: Props) {
  const [limit, setLimit] = useState(PAGE);
  const [refreshing, setRefreshing] = useState(false);
  async function refresh() {
    setRefreshing(true);
    // A failure shows among the inbox's warnings.
    await onRefresh().catch(() => {});
    setRefreshing(false);
  }
  return (
    <section className="card payments" aria-label="Payments">
      <div className="heading">
        <h2>Payments</h2>
        {hasBalances && payments.length > 0 && (
          <button type="button" className="small" onClick={refresh}>
            {refreshing ? 'Refreshing…' : 'Refresh amounts'}
          </button>
        )}
      </div>
      {payments.length === 0 && <p className="empty hint">{whyEmpty(accounts, status)}</p>}
      <ol>
        {payments.slice(0, limit).map((payment) => (
          <li key={payment.stealthAddress} className={payment.funds?.account}>
            <div className="facts">
              <b className="amount">{amountOf(payment)}</b>
              <span className="hint">
                {find(accounts, payment)?.name} · {payment.timeIsEstimate && 'about '}
                <time dateTime={payment.time}>{formatTime(payment.time)}</time>
              </span>
              <code>{payment.stealthAddress}</code>
              {payment.funds?.account === 'absent' && (
                <p className="hint">It may be on its way, withdrawn already, or in a claimable balance or a vault.</p>
              )}
            </div>
            <div className="actions">
              <CopyButton text={payment.stealthAddress}>
                Copy<span className="unseen"> address</span>
              </CopyButton>
              {hasBalances && payment.funds?.account === 'open' && (
                <button type="button" className="small accent" onClick={() => onWithdraw(payment)}>
                  Withdraw
                </button>
              )}
            </div>
          </li>
        ))}
      </ol>
      {payments.length > limit && (
        <button type="button" className="more" onClick={() => setLimit(limit * 2)}>
          Show more of {count(payments.length, 'payment')}
        </button>
      )}
    </section>
  );
}
