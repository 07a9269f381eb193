import type { ReactNode } from 'react';
import type { Recipient, Snapshot } from 'stealthscan';
import { formatAmount } from '../amounts';
import { type Holding, isUncertain, totalOf } from '../holdings';
import { count, coverageOf, type Status } from '../words';

interface Props {
  title: string;
  status: Status;
  snapshot: Snapshot | undefined;
  recipients: readonly Recipient[];
  holdings: readonly Holding[];
  hasIndex: boolean;
  onAction: (action: 'send' | 'receive' | 'network') => void;
  children: ReactNode;
}

export function Summary({ title, status, snapshot, recipients, holdings, hasIndex, onAction, children }: Props) {
  const unknown = holdings.filter(isUncertain).length;
  // What is not known is never shown as zero.
  const isKnown =
    holdings.some(({ state }) => state !== 'unknown') || (holdings.length === 0 && status.tone === 'good');
  const [xlm, ...others] = [...totalOf(holdings)].map(([asset, stroops]) => formatAmount(stroops, asset));
  return (
    <section className="card summary" aria-label="Total">
      <div className="heading">
        <p role="status" className={`status ${status.tone}`}>
          {status.text}
        </p>
        <h2 className="hint">{title}</h2>
      </div>
      <p className="total">
        <strong>{isKnown ? xlm : '— XLM'}</strong> {others.length > 0 && <span>+ {others.join(' + ')}</span>}
      </p>
      {unknown > 0 && (
        <p className="hint">
          This may leave out some of {count(unknown, 'payment')}.
          {!hasIndex && ' To see amounts, name an index of transfers under Network.'}
        </p>
      )}
      {status.tone === 'busy' && <progress value={snapshot?.progress ?? 0} aria-label="Ledgers checked" />}
      <p className="hint coverage">{coverageOf(recipients, snapshot?.tip)}</p>
      {children}
      <div className="actions">
        <button type="button" className="primary" onClick={() => onAction('send')}>
          Send
        </button>
        <button type="button" onClick={() => onAction('receive')}>
          Receive
        </button>
        <button type="button" onClick={() => onAction('network')}>
          Network
        </button>
      </div>
    </section>
  );
}
