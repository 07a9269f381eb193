// Follows a signed transaction to its end. Sending the same one twice does no harm, so a lost reply is never a reason to stop.
import { rpc, type Transaction, type xdr } from '@stellar/stellar-sdk';
import { type Chain, inTime, VALID_SECONDS } from './chain';

const POLL_MS = 1000;
const RESEND_MS = 5000;

/** A transaction that has moved no money, and never will. */
export class NotApplied extends Error {}

interface Options {
  /** Whether it is certain never to have been sent before. */
  isNew: boolean;
  signal?: AbortSignal;
}

/** Resolves once a ledger holds the transaction. It goes on asking through any outage. */
export async function submit(chain: Chain, transaction: Transaction, { isNew, signal }: Options): Promise<void> {
  let mayHaveArrived = !isNew;
  let refusal: xdr.TransactionResult | undefined;
  let sentAt = Number.NEGATIVE_INFINITY;
  for (; ; await new Promise((resolve) => setTimeout(resolve, POLL_MS))) {
    signal?.throwIfAborted();
    if (performance.now() - sentAt >= RESEND_MS) {
      sentAt = performance.now();
      const sent = await inTime(chain.server.sendTransaction(transaction)).catch(() => undefined);
      refusal = sent?.errorResult ?? refusal;
      // Once it may have arrived, a refusal may only mean that it has succeeded already.
      if (refusal && !mayHaveArrived) throw new NotApplied(explain(refusal));
      mayHaveArrived = true;
    }
    const found = await inTime(chain.server.getTransaction(transaction.hash().toString('hex'))).catch(() => undefined);
    if (found?.status === rpc.Api.GetTransactionStatus.SUCCESS) return;
    if (found?.status === rpc.Api.GetTransactionStatus.FAILED) throw new NotApplied(explain(found.resultXdr));
    if (found) throwIfOver(transaction, found, refusal);
  }
}

/** The chain's own clock says when a transaction that is in no ledger has expired. */
function throwIfOver(
  transaction: Transaction,
  node: rpc.Api.GetTransactionResponse,
  refusal?: xdr.TransactionResult,
): void {
  const expires = Number(transaction.timeBounds?.maxTime);
  const hasExpired = Number(node.latestLedgerCloseTime) > expires;
  if (!hasExpired) return;
  if (Number(node.oldestLedgerCloseTime) > expires - VALID_SECONDS) {
    const hash = transaction.hash().toString('hex');
    throw new Error(
      `This server has forgotten those ledgers. Look transaction ${hash} up in an explorer before you try again.`,
    );
  }
  const isTelling = refusal && codeOf(refusal) !== 'txTooLate';
  throw new NotApplied(isTelling ? explain(refusal) : 'The network did not take it in time. It may be busy.');
}

const causes: [code: RegExp, words: string][] = [
  [/LineFull|DestFull/, 'The destination’s trustline is full. Raise its limit, or give another address.'],
  [/SrcNotAuthorized/, 'The asset’s issuer has frozen this money.'],
  [/NotAuthorized/, 'The asset’s issuer does not allow this.'],
  [/paymentNoTrust/, 'The destination has no trustline for the asset.'],
  [/NoDestination|accountMergeNoAccount/, 'The destination does not exist.'],
  [/NoAccount|DoesNotExist|SrcNoTrust/, 'The money has gone already, perhaps from another tab or device.'],
  [/Underfunded|InsufficientBalance|LowReserve/, 'The account that pays has too little.'],
  [/HasSubEntries|InvalidLimit/, 'More has come to this address meanwhile. Try again.'],
  [/txBadSeq/, 'Another transaction of the same account came first. Try again.'],
  [/txInsufficientFee/, 'The network is too busy for this wallet’s fee. Try again later.'],
  [/txTooLate|txTooEarly/, 'This device’s clock is wrong. Set it, and try again.'],
  [/BadAuth/, 'The signature was not accepted. Check the passphrase under Network, and the account’s signers.'],
];

/** Returns the code of the first operation that failed, or else the transaction's. */
function codeOf(result: xdr.TransactionResult): string {
  const outcome = result.result();
  if (outcome.switch().name !== 'txFailed') return outcome.switch().name;
  const codes = outcome
    .results()
    .map((operation) => (operation.switch().name === 'opInner' ? operation.tr().value() : operation).switch().name);
  return codes.find((code) => !code.endsWith('Success')) ?? 'txFailed';
}

function explain(result: xdr.TransactionResult): string {
  const code = codeOf(result);
  const [, words] = causes.find(([pattern]) => pattern.test(code)) ?? [];
  return words ?? `The network refused it, for a reason that it calls ${code}.`;
}
