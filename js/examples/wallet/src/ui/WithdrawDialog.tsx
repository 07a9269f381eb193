import type { Keypair } from '@stellar/stellar-sdk';
import { useState } from 'react';
import type { InboxPayment } from 'stealthscan';
import { formatSums } from '../amounts';
import { Chain, keypairOf } from '../chain';
import type { Network } from '../config';
import type { Holding } from '../holdings';
import { planWithdrawal, type Withdrawal } from '../withdraw';
import type { Withdrawing } from '../withdrawals';
import { AddressField, Dialog, type DialogProps, Field, Form, NoticeView } from './controls';

interface Props extends DialogProps {
  network: Network;
  holding: Holding;
  /** While there is one, it is shown in place of the form. */
  withdrawing: Withdrawing | undefined;
  /** These two are the addresses that are known to be the user's. */
  payments: readonly InboxPayment[];
  payers: readonly string[];
  demoSecret: string | undefined;
  onWithdraw: (plan: Withdrawal, sponsor: Keypair | undefined) => void;
}

function linkWarning({ destination, isNew }: Withdrawal, { payments, payers }: Props): string | undefined {
  if (payers.includes(destination)) {
    return 'This is your own public account. Withdrawing to it links the two: anyone can see that this payment was yours.';
  }
  if (payments.some(({ stealthAddress }) => stealthAddress === destination)) {
    return 'This is another of your payments. Withdrawing to it links the two: anyone can see that they have one owner.';
  }
  if (isNew) return undefined;
  return 'This account is already in use. Withdrawing to it links this payment, in public, to its owner and to any other payment withdrawn there.';
}

export function WithdrawDialog(props: Props) {
  const { holding, withdrawing, onClose } = props;
  return (
    <Dialog title="Withdraw" onClose={onClose}>
      <div className="well">
        <b>{formatSums(withdrawing?.plan.moves ?? holding.held)}</b> <code>{holding.payment.stealthAddress}</code>
      </div>
      <div aria-live="polite">{withdrawing && <Progress {...withdrawing} />}</div>
      {!withdrawing && <NewWithdrawal {...props} />}
    </Dialog>
  );
}

function NewWithdrawal(props: Props) {
  const { network, holding, payers, demoSecret, onWithdraw } = props;
  const [destination, setDestination] = useState('');
  const [plan, setPlan] = useState<Withdrawal>();
  const warning = plan && linkWarning(plan, props);

  const review = async () => setPlan(await planWithdrawal(network, holding.payment, destination.trim()));
  async function confirm(reviewed: Withdrawal, secret: string) {
    const sponsor = reviewed.needsSponsor ? keypairOf(secret || demoSecret || '') : undefined;
    if (sponsor && !(await new Chain(network).account(sponsor.publicKey()))) {
      throw new Error(`The account that is to pay the fee, ${sponsor.publicKey()}, does not exist on this network.`);
    }
    onWithdraw(reviewed, sponsor);
  }
  return (
    <>
      <Form action="Review" onSubmit={review} hidden={Boolean(plan)}>
        <AddressField
          label="To address"
          placeholder="G…"
          hint="No memo is sent, so do not name an exchange. From here on, the account server learns this payment’s address."
          required
          value={destination}
          onChange={({ target }) => setDestination(target.value)}
        />
        {payers[0] && (
          <button type="button" className="small" onClick={() => setDestination(payers.at(-1) ?? '')}>
            Use my paying account
          </button>
        )}
      </Form>
      {plan && (
        <Form action="Withdraw" onSubmit={(text) => confirm(plan, text('secret'))} onBack={() => setPlan(undefined)}>
          <div className="well">
            <b>{formatSums(plan.moves) || 'The empty account'} to</b> <code>{plan.destination}</code>
            <span className="hint">
              This payment’s account then closes.{!plan.needsSponsor && ' The fee comes out of it.'}
            </span>
          </div>
          {warning ? (
            <NoticeView notice={{ text: warning }} />
          ) : (
            <p>This opens a new account, which has no history to be linked to.</p>
          )}
          {plan.leftBehind.map((reason) => (
            <NoticeView
              key={reason}
              notice={{ text: `${reason} It stays where it is, and you can withdraw it later.` }}
            />
          ))}
          {plan.needsSponsor && (
            <Field
              label="Secret key of an account that pays the fee"
              name="secret"
              type="password"
              placeholder="S…"
              hint={`This payment has too little XLM. That account lends it a reserve of an XLM or two for a moment, and is linked to it in public.${demoSecret ? ' Leave it empty to use the demo’s account.' : ''}`}
              required={!demoSecret}
            />
          )}
          {/* Without this, a double click on Review could withdraw. */}
          <label className="check">
            <input type="checkbox" required /> {warning ? 'Link them anyway' : 'I hold the key of this address'}
          </label>
        </Form>
      )}
    </>
  );
}

function Progress({ plan, stage, problem }: Withdrawing) {
  if (problem) return <NoticeView notice={problem} />;
  if (stage === 'done') return <p>Withdrawn to {plan.destination}.</p>;
  return (
    <p>
      Withdrawing to {plan.destination}… You can close this. The wallet keeps asking until it knows the result. If the
      server stays down, it is safe to reload and begin again.
    </p>
  );
}
