import { useState } from 'react';
import type { Scanner } from 'stealthscan';
import { formatAmount, toStroops } from '../amounts';
import { keypairOf } from '../chain';
import type { Network } from '../config';
import { hasChecksum, type Order, planSend } from '../send';
import { beginSend, dismissSend, isFromThisPage, isRunning, type Send } from '../sending';
import { AddressField, Dialog, type DialogProps, Field, Form, NoticeView } from './controls';

interface Props extends DialogProps {
  scanner: Scanner;
  network: Network;
  /** While there is one, it is shown in place of the form. */
  send: Send | undefined;
  demoSecret: string | undefined;
  onBegun: (payer: string) => void;
}

interface Review extends Order {
  fee: bigint;
}

const FROM_ELSEWHERE =
  'This send was made in another tab, or before a reload. One goes at a time, so nothing that you have typed here was sent.';
const NO_CHECKSUM =
  'This address has no checksum, so a typing mistake may go unnoticed, and the money would be lost. Compare all of it with the original.';

export function SendDialog({ send, onClose, ...props }: Props) {
  function close() {
    // A hash to look up must not be lost to the Escape key.
    if (send?.stage !== 'untraceable') dismissSend();
    onClose();
  }
  return (
    <Dialog title="Send" onClose={close}>
      <div aria-live="polite">{send && <Progress send={send} network={props.network} />}</div>
      {send && !isFromThisPage(send) && <NoticeView notice={{ text: FROM_ELSEWHERE }} />}
      {send && <code className="well">{send.to}</code>}
      {!send && <NewSend {...props} />}
    </Dialog>
  );
}

function NewSend({ scanner, network, demoSecret, onBegun }: Omit<Props, 'send' | 'onClose'>) {
  const [review, setReview] = useState<Review>();

  async function makeReview(text: (name: string) => string) {
    const order: Order = {
      to: text('to'),
      payment: scanner.createPayment(text('to'), text('legacy') ? { tag: 'legacy' } : {}),
      stroops: toStroops(text('amount')),
      payer: keypairOf(text('secret') || demoSecret || ''),
    };
    const { fee } = await planSend(network, order);
    setReview({ ...order, fee });
  }
  async function confirm(reviewed: Review) {
    // The review may be old, and its transactions with it.
    const plan = await planSend(network, reviewed);
    if (plan.fee > reviewed.fee) {
      setReview({ ...reviewed, fee: plan.fee });
      throw new Error('The fee has gone up. Check it, and send again.');
    }
    beginSend(network, reviewed, plan);
    onBegun(reviewed.payer.publicKey());
  }
  return (
    <>
      <Form action="Review" onSubmit={makeReview} hidden={Boolean(review)}>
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
      {review && (
        <Form action="Send payment" onSubmit={() => confirm(review)} onBack={() => setReview(undefined)}>
          <div className="well">
            <b>{formatAmount(review.stroops)} to</b> <code>{review.to}</code>
            <span className="hint">The fee is at most {formatAmount(review.fee)}. It is paid from</span>
            <code>{review.payer.publicKey()}</code>
          </div>
          {!hasChecksum(review.to) && <NoticeView notice={{ text: NO_CHECKSUM }} />}
          {/* Without this, a double click on Review could send. */}
          <label className="check">
            <input type="checkbox" required /> I have checked the address. A payment cannot be undone
          </label>
        </Form>
      )}
    </>
  );
}

function Progress({ send, network }: { send: Send; network: Network }) {
  const amount = formatAmount(toStroops(send.amount));
  if (isRunning(send)) {
    const canAsk = network.passphrase === send.passphrase && network.accountRpc;
    return (
      <div className="well">
        <b>{send.stage === 'announcing' ? `Announcing a payment of ${amount}…` : `Paying ${amount}…`}</b>
        <p className="hint">
          {canAsk
            ? 'You can close this, or reload. The wallet keeps asking until it knows the result. If the account server stays down, name another under Network.'
            : `To finish it, name an account server of “${send.passphrase}” under Network.`}
        </p>
      </div>
    );
  }
  const outcomes: Partial<Record<Send['stage'], string>> = {
    sent: `Sent ${amount} to the new account ${send.stealthAddress}.`,
    failed: `The ${amount} was not sent, though a fee may have been paid. ${send.problem}`,
    untraceable: `The ${amount} may have been sent. ${send.problem}`,
  };
  return (
    <div className="well">
      <p>{outcomes[send.stage]}</p>
      <button type="button" className="small" onClick={dismissSend}>
        New payment
      </button>
    </div>
  );
}
