// Follows a signed transaction to its end. Sending the same one twice does no harm, so a lost reply is never a reason to stop.
import { type rpc, type Transaction, xdr } from '@stellar/stellar-sdk';
import { type Chain, inTime, VALID_SECONDS } from './chain';

const POLL_MS = 1000;
const RESEND_MS = 5000;

/** A node that refuses a transaction for its sequence number may have applied that very one. It would show that within this long. */
const SETTLING_MS = 10_000;

/** A transaction that is in no ledger. It has been refused, has failed or has expired. */
export class NotApplied extends Error {}

interface Options {
  /** Whether this wallet has never sent it before. */
  isNew: boolean;
  signal?: AbortSignal;
}

/** Resolves once a ledger holds the transaction. It goes on asking through any outage. */
export async function submit(chain: Chain, transaction: Transaction, { isNew, signal }: Options): Promise<void> {
  let mayBeQueued = !isNew;
  let refusal: xdr.TransactionResult | undefined;
  /** From then on, the refusal is the end unless a ledger has the transaction. It is never, once that may be queued somewhere. */
  let refusalHoldsAt = Number.POSITIVE_INFINITY;
  let sentAt = Number.NEGATIVE_INFINITY;
  for (; ; await new Promise((resolve) => setTimeout(resolve, POLL_MS))) {
    signal?.throwIfAborted();
    if (performance.now() - sentAt >= RESEND_MS && refusalHoldsAt === Number.POSITIVE_INFINITY) {
      sentAt = performance.now();
      const sent = await inTime(chain.server.sendTransaction(transaction)).catch(() => undefined);
      refusal = sent?.errorResult ?? refusal;
      if (refusal && !mayBeQueued) refusalHoldsAt = sentAt + (codeOf(refusal) === 'txBadSeq' ? SETTLING_MS : 0);
      mayBeQueued = true;
    }
    // The SDK's getTransaction also decodes the ledger's meta, and throws on that of any protocol newer than itself.
    const found = await inTime(chain.server._getTransaction(hashOf(transaction))).catch(() => undefined);
    if (found?.status === 'SUCCESS') return;
    if (found?.status === 'FAILED') {
      throw new NotApplied(explain(xdr.TransactionResult.fromXDR(found.resultXdr ?? '', 'base64')));
    }
    if (found?.status !== 'NOT_FOUND') continue;
    if (refusal && performance.now() >= refusalHoldsAt) throw new NotApplied(explain(refusal));
    throwIfExpired(transaction, found, refusal);
  }
}

export const hashOf = (transaction: Transaction): string => transaction.hash().toString('hex');

/** The chain's own clock says when a transaction that is in no ledger has expired. */
function throwIfExpired(
  transaction: Transaction,
  node: rpc.Api.RawGetTransactionResponse,
  refusal?: xdr.TransactionResult,
): void {
  const expires = Number(transaction.timeBounds?.maxTime);
  const hasExpired = Number(node.latestLedgerCloseTime) > expires;
  if (!hasExpired) return;
  if (Number(node.oldestLedgerCloseTime) > expires - VALID_SECONDS) {
    throw new Error('The account server no longer has the ledgers that would show what became of it.');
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
