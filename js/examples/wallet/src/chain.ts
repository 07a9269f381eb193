// Reads accounts and builds transactions, with the Stellar SDK. Nothing here moves money.
import {
  Account,
  Asset,
  BASE_FEE,
  Keypair,
  rpc,
  StrKey,
  type Transaction,
  TransactionBuilder,
  xdr,
} from '@stellar/stellar-sdk';
import { ONE } from './amounts';
import { type Network, TIMEOUT_MS } from './config';
import { absolute } from './network';

/** How long a transaction stays valid. One that is in no ledger by then never will be. */
export const VALID_SECONDS = 180;
const MOST_CLOCK_LEAD_SECONDS = 600;

export const FEE = BigInt(BASE_FEE);
/** An account must keep two of these, and one more for each subentry. */
export const BASE_RESERVE = ONE / 2n;
export const LEAST_BALANCE = 2n * BASE_RESERVE;

/** The stroops that an account holds above its reserve and its offers. */
export function spareOf(account: xdr.AccountEntry): bigint {
  const trading = account.ext().switch() === 1 ? account.ext().v1() : undefined;
  const sponsorship = trading?.ext().switch() === 2 ? trading.ext().v2() : undefined;
  const reserves =
    2 + account.numSubEntries() + (sponsorship?.numSponsoring() ?? 0) - (sponsorship?.numSponsored() ?? 0);
  const offered = trading?.liabilities().selling().toBigInt() ?? 0n;
  return account.balance().toBigInt() - BigInt(reserves) * BASE_RESERVE - offered;
}

export function assetOf(name: string): Asset {
  const [code = '', issuer] = name.split(':');
  return name === 'native' ? Asset.native() : new Asset(code, issuer);
}

export function keypairOf(secret: string): Keypair {
  if (!StrKey.isValidEd25519SecretSeed(secret)) throw new Error('The secret key is 56 characters, and starts with S.');
  return Keypair.fromSecret(secret);
}

/** The SDK waits for ever for a server that does not answer. */
export function inTime<T>(request: Promise<T>): Promise<T> {
  const timeout = AbortSignal.timeout(TIMEOUT_MS);
  return new Promise((resolve, reject) => {
    timeout.onabort = () => reject(new Error(`no answer came within ${TIMEOUT_MS / 1000} seconds`));
    request.then(resolve, reject);
  });
}

function unreachable(cause: unknown): never {
  throw new Error('The account server did not answer as it should. Try again, or check it under Network.', { cause });
}

export class Chain {
  readonly server: rpc.Server;
  readonly passphrase: string;

  constructor({ accountRpc, passphrase }: Network) {
    if (!accountRpc) throw new Error('To move money, name an account server under Network.');
    this.server = new rpc.Server(absolute(accountRpc), { allowHttp: true });
    this.passphrase = passphrase;
  }

  async #entries(...keys: xdr.LedgerKey[]): Promise<xdr.LedgerEntryData[]> {
    const { entries } = await inTime(this.server.getLedgerEntries(...keys)).catch(unreachable);
    return entries.map(({ val }) => val);
  }

  async account(address: string): Promise<xdr.AccountEntry | undefined> {
    const accountId = Keypair.fromPublicKey(address).xdrAccountId();
    const [entry] = await this.#entries(xdr.LedgerKey.account(new xdr.LedgerKeyAccount({ accountId })));
    return entry?.account();
  }

  async trustline(address: string, asset: string): Promise<xdr.TrustLineEntry | undefined> {
    const accountId = Keypair.fromPublicKey(address).xdrAccountId();
    const key = new xdr.LedgerKeyTrustLine({ accountId, asset: assetOf(asset).toTrustLineXDRObject() });
    const [entry] = await this.#entries(xdr.LedgerKey.trustline(key));
    return entry?.trustLine();
  }

  /** Returns the ids of those of some claimable balances that are still there. */
  async unclaimed(ids: readonly string[]): Promise<string[]> {
    if (ids.length === 0) return [];
    const keys = ids.map((id) => {
      const balanceId = xdr.ClaimableBalanceId.fromXDR(id, 'hex');
      return xdr.LedgerKey.claimableBalance(new xdr.LedgerKeyClaimableBalance({ balanceId }));
    });
    const entries = await this.#entries(...keys);
    return entries.map((entry) => entry.claimableBalance().balanceId().toXDR('hex'));
  }

  /** Returns a function that builds an account's next transaction each time that it is called. */
  async builderFor(
    address: string,
    account: xdr.AccountEntry,
  ): Promise<(operations: readonly xdr.Operation[]) => Transaction> {
    // Any hash gives the chain's time. The device's clock counts only while it is near that.
    const { latestLedgerCloseTime } = await inTime(this.server._getTransaction('0'.repeat(64))).catch(unreachable);
    const chainTime = Number(latestLedgerCloseTime);
    const now = Math.min(Math.max(Math.floor(Date.now() / 1000), chainTime), chainTime + MOST_CLOCK_LEAD_SECONDS);
    const source = new Account(address, account.seqNum().toString());
    return (operations) => {
      const builder = new TransactionBuilder(source, { fee: BASE_FEE, networkPassphrase: this.passphrase });
      for (const operation of operations) builder.addOperation(operation);
      return builder.setTimebounds(0, now + VALID_SECONDS).build();
    };
  }

  /** Adds what a contract call needs, with its fee. */
  async prepare(transaction: Transaction): Promise<Transaction> {
    const simulation = await inTime(this.server.simulateTransaction(transaction)).catch(unreachable);
    if (rpc.Api.isSimulationError(simulation)) {
      throw new Error('The announcer contract could not be called. Check it under Network.', {
        cause: simulation.error,
      });
    }
    return rpc.assembleTransaction(transaction, simulation).build();
  }
}
