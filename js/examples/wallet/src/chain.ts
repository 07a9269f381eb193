// Reads accounts and submits transactions, with the Stellar SDK. Only signed transactions leave the page.
import { Asset, BASE_FEE, Keypair, rpc, type Transaction, TransactionBuilder, xdr } from '@stellar/stellar-sdk';
import { ONE } from './amounts';
import type { Network } from './config';
import { absolute } from './network';

/** How long a transaction stays valid. */
const VALID_SECONDS = 60;
const POLLS = 70;

/** An account must keep two of these, and one more for each subentry. */
const BASE_RESERVE = ONE / 2n;
export const LEAST_BALANCE = 2n * BASE_RESERVE;

/** The stroops that an account holds above its reserve. It takes no account of sponsors or open offers. */
export const spareOf = (account: xdr.AccountEntry): bigint =>
  account.balance().toBigInt() - LEAST_BALANCE - BigInt(account.numSubEntries()) * BASE_RESERVE;

export function assetOf(name: string): Asset {
  const [code = '', issuer] = name.split(':');
  return new Asset(code, issuer);
}

/** The result codes, such as "txFailed, paymentNoTrust". */
function codesOf(result: xdr.TransactionResult | undefined): string {
  const outcome = result?.result();
  if (outcome?.switch().name !== 'txFailed') return outcome?.switch().name ?? 'it is busy';
  const codes = outcome
    .results()
    .map((operation) => (operation.switch().name === 'opInner' ? operation.tr().value() : operation).switch().name);
  return codes.filter((code) => !code.endsWith('Success')).join(', ');
}

function unreachable(cause: unknown): never {
  throw new Error('The server did not answer as it should, so no money has moved. Try again later.', { cause });
}

export class Chain {
  readonly #server: rpc.Server;
  readonly #passphrase: string;

  constructor({ accountRpc, passphrase }: Network) {
    this.#server = new rpc.Server(absolute(accountRpc), { allowHttp: true });
    this.#passphrase = passphrase;
  }

  async #entry(key: xdr.LedgerKey): Promise<xdr.LedgerEntryData | undefined> {
    return (await this.#server.getLedgerEntries(key).catch(unreachable)).entries[0]?.val;
  }

  async account(address: string): Promise<xdr.AccountEntry | undefined> {
    const accountId = Keypair.fromPublicKey(address).xdrAccountId();
    return (await this.#entry(xdr.LedgerKey.account(new xdr.LedgerKeyAccount({ accountId }))))?.account();
  }

  async trustline(address: string, asset: string): Promise<xdr.TrustLineEntry | undefined> {
    const accountId = Keypair.fromPublicKey(address).xdrAccountId();
    const key = new xdr.LedgerKeyTrustLine({ accountId, asset: assetOf(asset).toTrustLineXDRObject() });
    return (await this.#entry(xdr.LedgerKey.trustline(key)))?.trustLine();
  }

  async build(source: string, operations: readonly xdr.Operation[]): Promise<Transaction> {
    const account = await this.#server.getAccount(source).catch(unreachable);
    const builder = new TransactionBuilder(account, { fee: BASE_FEE, networkPassphrase: this.#passphrase });
    for (const operation of operations) builder.addOperation(operation);
    return builder.setTimeout(VALID_SECONDS).build();
  }

  /** Adds what a contract call needs. */
  prepare(transaction: Transaction): Promise<Transaction> {
    return this.#server.prepareTransaction(transaction).catch((cause) => {
      throw new Error('The contract could not be called, so no money has moved. Check it under Network.', { cause });
    });
  }

  /** Resolves once a ledger holds the transaction. */
  async submit(transaction: Transaction): Promise<void> {
    const hash = transaction.hash().toString('hex');
    // A lost reply is not a refusal, and to say so could make someone pay twice.
    const unknown = (cause?: unknown): never => {
      throw new Error(`It is not known whether transaction ${hash} went through. Look it up before you try again.`, {
        cause,
      });
    };
    const sent = await this.#server.sendTransaction(transaction).catch(unknown);
    if (sent.status === 'ERROR' || sent.status === 'TRY_AGAIN_LATER') {
      throw new Error(`The network refused the transaction (${codesOf(sent.errorResult)}), so no money has moved.`);
    }
    const outcome = await this.#server.pollTransaction(hash, { attempts: POLLS }).catch(unknown);
    if (outcome.status === rpc.Api.GetTransactionStatus.NOT_FOUND) unknown();
    if (outcome.status === rpc.Api.GetTransactionStatus.FAILED) {
      throw new Error(`The transaction failed (${codesOf(outcome.resultXdr)}). Only its fee was spent.`);
    }
  }
}
