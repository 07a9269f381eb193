import type { Account } from '../accounts';
import { CopyButton, Dialog, type DialogProps } from './controls';

export function ReceiveDialog({ accounts, ...dialog }: DialogProps & { accounts: readonly Account[] }) {
  return (
    <Dialog title="Receive" {...dialog}>
      <p className="hint">
        {accounts.length > 0
          ? 'Give a sender your meta-address. Each payment to it goes to a new account.'
          : 'Add or unlock an account first.'}
      </p>
      {accounts.map(({ name, metaAddress, demo }) => (
        <div key={metaAddress} className="well">
          <div className="heading">
            <b>{name}</b>
            <CopyButton text={metaAddress}>
              Copy<span className="unseen"> the meta-address of {name}</span>
            </CopyButton>
          </div>
          <code>{metaAddress}</code>
          {demo && <p className="hint">Its keys are public. Never send it real funds.</p>}
        </div>
      ))}
    </Dialog>
  );
}
