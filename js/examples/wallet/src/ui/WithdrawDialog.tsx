import { useState } from 'react';
import type { InboxPayment, Scanner } from 'stealthscan';
import { type Account, canSpend } from '../accounts';
import type { Network } from '../config';
import { planWithdrawal, type Withdrawal, withdraw } from '../withdraw';
import { AddressField, Dialog, type DialogProps, Form, NoticeView } from './controls';
import { amountOf } from './Payments';

interface Props extends DialogProps {
  scanner: Scanner;
  network: Network;
  identity: Account['key'];
  payment: InboxPayment;
  /** These two are the addresses that are known to be the user's. */
  payments: readonly InboxPayment[];
  payers: readonly string[];
  onWithdrawn: () => Promise<void>;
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
  const { scanner, network, identity, payment, payers, onWithdrawn, open, onClose } = props;
  const [destination, setDestination] = useState('');
  const [reviewed, setReviewed] = useState<Withdrawal>();
  const [done, setDone] = useState(false);
  // A review holds only for the address that it was made for.
  const plan = reviewed?.destination === destination.trim() ? reviewed : undefined;
  const warning = plan && linkWarning(plan, props);

  async function submit() {
    if (!canSpend(identity)) throw new Error('This account is view only. To spend from it, add it by its signature.');
    if (!plan) return setReviewed(await planWithdrawal(network, payment.stealthAddress, destination.trim()));
    try {
      await withdraw(scanner, network, identity, payment, plan);
      setDone(true);
    } catch (error) {
      setReviewed(undefined);
      throw error;
    } finally {
      // If this fails, the inbox warns that its amounts are old.
      onWithdrawn().catch(() => {});
    }
  }
  function close() {
    setReviewed(undefined);
    setDone(false);
    onClose();
  }
  return (
    <Dialog title="Withdraw" open={open} onClose={close}>
      <div className="well">
        <b>{amountOf(payment)}</b> <code>{payment.stealthAddress}</code>
      </div>
      <div aria-live="polite">{done && <p>Withdrawn to {destination}.</p>}</div>
      {!done && (
        <Form action={plan ? 'Withdraw' : 'Review'} onSubmit={submit}>
          <AddressField
            label="To address"
            placeholder="G…"
            hint="It gets everything, less the fee, and this account closes. No memo is sent, so do not name an exchange."
            required
            value={destination}
            onChange={({ target }) => setDestination(target.value)}
          />
          {payers[0] && (
            <button type="button" className="small" onClick={() => setDestination(payers.at(-1) ?? '')}>
              Use my paying account
            </button>
          )}
          <div aria-live="polite">
            {warning && <NoticeView notice={{ text: warning }} />}
            {plan && !warning && <p>This opens a new account, which has no history to be linked to.</p>}
          </div>
          {/* Without this, a double click on Review could withdraw. */}
          {plan && (
            <label className="check">
              <input type="checkbox" required /> {warning ? 'Link them anyway' : 'I hold the key of this address'}
            </label>
          )}
        </Form>
      )}
    </Dialog>
  );
}
