import { type Account, canSpend } from '../accounts';
import type { Holding } from '../holdings';
import { count } from '../words';

interface Props {
  accounts: readonly Account[];
  selected: Account | undefined;
  holdings: readonly Holding[];
  onSelect: (metaAddress: string) => void;
  onAdd: (locked?: Account) => void;
  onChange: (how: 'edit' | 'remove', account: Account) => void;
}

export function Accounts({ accounts, selected, holdings, onSelect, onAdd, onChange }: Props) {
  const counts = new Map<string, number>();
  for (const { payment, state } of holdings) {
    if (state !== 'unpaid') counts.set(payment.metaAddress, (counts.get(payment.metaAddress) ?? 0) + 1);
  }

  function describe({ key, demo, metaAddress }: Account): string {
    if (!key) return 'Locked';
    const kind = demo ? 'public demo keys' : canSpend(key) ? 'can spend' : 'view only';
    return `${count(counts.get(metaAddress) ?? 0, 'payment')} · ${kind}`;
  }
  return (
    <section className="card accounts" aria-label="Accounts">
      <div className="heading">
        <h2>Accounts</h2>
        <button type="button" className="small" onClick={() => onAdd()}>
          Add account
        </button>
      </div>
      <ul>
        <li>
          <button type="button" className="account" aria-pressed={!selected} onClick={() => onSelect('')}>
            <b>All accounts</b>
          </button>
        </li>
        {accounts.map((account) => (
          <li key={account.metaAddress}>
            <button
              type="button"
              className="account"
              aria-pressed={account === selected}
              onClick={() => (account.key ? onSelect(account.metaAddress) : onAdd(account))}
            >
              <b>{account.name}</b> <span className="hint">{describe(account)}</span>
            </button>
            {!account.demo && (
              <span className="actions">
                <button type="button" className="small" onClick={() => onChange('edit', account)}>
                  Edit<span className="unseen"> {account.name}</span>
                </button>
                <button type="button" className="small" onClick={() => onChange('remove', account)}>
                  Remove<span className="unseen"> {account.name}</span>
                </button>
              </span>
            )}
          </li>
        ))}
      </ul>
    </section>
  );
}
