import { useState } from 'react';
import type { Scanner } from 'stealthscan';
import { formatAmount, toStroops } from '../amounts';
import type { Network } from '../config';
import { payerOf, send } from '../send';
import { AddressField, Dialog, type DialogProps, Field, Form } from './controls';

interface Props extends DialogProps {
  scanner: Scanner;
  network: Network;
  demoSecret: string | undefined;
  onSent: (payer: string) => void;
}

export function SendDialog({ scanner, network, demoSecret, onSent, ...dialog }: Props) {
  const [receipt, setReceipt] = useState('');

  async function submit(text: (name: string) => string, form: HTMLFormElement) {
    setReceipt('');
    if (!network.accountRpc) throw new Error('To send, name an account server under Network.');
    const payment = scanner.createPayment(text('to'), text('legacy') ? { tag: 'legacy' } : {});
    const stroops = toStroops(text('amount'));
    const payer = payerOf(text('secret') || demoSecret || '');
    await send(network, payer, payment, stroops);
    form.reset();
    setReceipt(`Sent ${formatAmount(stroops)} to the new account ${payment.stealthAddress}.`);
    onSent(payer.publicKey());
  }
  function close() {
    setReceipt('');
    dialog.onClose();
  }
  return (
    <Dialog title="Send" {...dialog} onClose={close}>
      {/* The key empties the form on closing, so that no secret stays in the page. */}
      <Form key={String(dialog.open)} action="Send payment" onSubmit={submit}>
        <AddressField label="To meta-address" name="to" placeholder="st:xlm:…" required />
        <Field label="Amount in XLM" name="amount" inputMode="decimal" required />
        <Field
          label="Secret key of the paying account"
          name="secret"
          type="password"
          placeholder="S…"
          hint={`It signs in this tab, and is never saved or sent.${demoSecret ? ' Leave it empty to pay from the demo’s account.' : ''}`}
          required={!demoSecret}
        />
        <label className="check">
          <input type="checkbox" name="legacy" /> They use the Wraith demo wallet or SDK 1.4.5, which finds only
          payments with the legacy tag
        </label>
      </Form>
      <div aria-live="polite">{receipt && <p className="well">{receipt}</p>}</div>
    </Dialog>
  );
}
