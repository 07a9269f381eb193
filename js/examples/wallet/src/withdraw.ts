// Takes all that a payment holds: claims its balances, sends its assets on, and merges its account into another.
// Each plan is made from what the chain holds just then, so an interrupted withdrawal can simply be begun again.
import { type Keypair, Operation, StrKey, type xdr } from '@stellar/stellar-sdk';
import type { Identity, InboxPayment, Scanner } from 'stealthscan';
import { assetCode, formatAmount, type Sums, sum, toDecimal } from './amounts';
import { assetOf, BASE_RESERVE, Chain, FEE, LEAST_BALANCE, spareOf } from './chain';
import type { Network } from './config';
import { claimsOf } from './holdings';
import { assetsOf } from './network';
import { submit } from './submit';

/** A transaction has at most 100 operations. Any further balances stay for another withdrawal. */
const MOST_CLAIMS = 60;
const AUTHORIZED = 1;

export interface Withdrawal {
  payment: InboxPayment;
  destination: string;
  /** Whether the destination has yet to be opened, and so has no history to be linked to. */
  isNew: boolean;
  /** What it moves, before the fee. */
  moves: Sums;
  /** Whether another account must pay the fee and lend the reserve. Otherwise the payment does, since a sponsor is linked to it. */
  needsSponsor: boolean;
  /** The operations of each transaction, in order. */
  steps: xdr.Operation[][];
}

/** The operations that empty a payment of its assets. `making` adds the entries that `moving` needs, and `moving` removes them. */
interface Emptying {
  making: xdr.Operation[];
  moving: xdr.Operation[];
  moves: Sums;
  /** How many trustlines that were there it removes. */
  dropped: number;
}

/** Works out the transactions, or says why there can be none. */
export async function planWithdrawal(
  network: Network,
  payment: InboxPayment,
  destination: string,
): Promise<Withdrawal> {
  const source = payment.stealthAddress;
  if (!StrKey.isValidEd25519PublicKey(destination)) {
    throw new Error('That is not a Stellar address. One has 56 characters, and starts with G.');
  }
  if (destination === source) throw new Error('That is this payment’s own address. Give another.');
  const chain = new Chain(network);
  const [account, target] = await Promise.all([chain.account(source), chain.account(destination)]);
  const { making, moving, moves, dropped } = await planEmptying(chain, payment, destination, assetsOf(network));
  if (!account && moving.length === 0) {
    throw new Error(
      payment.funds
        ? 'This payment has been withdrawn already, perhaps in another tab or on another device.'
        : 'There is no account at this address. It was never paid in XLM, or has been withdrawn.',
    );
  }
  if (account && account.numSubEntries() > dropped) {
    throw new Error('This account has something that the wallet cannot see. If it is an asset, list it under Network.');
  }

  const xlm = (account?.balance().toBigInt() ?? 0n) + (moves.get('native') ?? 0n);
  if (xlm > 0n) moves.set('native', xlm);
  if (!target) {
    const needed = 2n * LEAST_BALANCE + FEE * BigInt(moving.length + 2);
    if (xlm < needed) {
      throw new Error(`The destination does not exist, and only a payment of ${formatAmount(needed)} can open it.`);
    }
    moving.push(Operation.createAccount({ source, destination, startingBalance: toDecimal(LEAST_BALANCE) }));
  }
  const merge = Operation.accountMerge({ source, destination });
  const cost = BASE_RESERVE * BigInt(making.length) + FEE * BigInt(making.length + moving.length + 1);
  const plan = { payment, destination, isNew: !target, moves };
  if (account && spareOf(account) >= cost)
    return { ...plan, needsSponsor: false, steps: [[...making, ...moving, merge]] };

  if (!account) making.unshift(Operation.createAccount({ destination: source, startingBalance: '0' }));
  const begin = Operation.beginSponsoringFutureReserves({ sponsoredId: source });
  const sponsored = [begin, ...making, Operation.endSponsoringFutureReserves({ source }), ...moving];
  // No account can be merged in the ledger that opened it.
  return { ...plan, needsSponsor: true, steps: account ? [[...sponsored, merge]] : [sponsored, [merge]] };
}

async function planEmptying(
  chain: Chain,
  payment: InboxPayment,
  destination: string,
  assets: string[],
): Promise<Emptying> {
  const source = payment.stealthAddress;
  const known = claimsOf(payment)
    .filter(({ asset }) => asset === 'native' || assets.includes(asset))
    .slice(0, MOST_CLAIMS);
  const unclaimed = await chain.unclaimed(known.map(({ id }) => id));
  const claims = known.filter(({ id }) => unclaimed.includes(id));
  const moves = sum(claims);
  const making: xdr.Operation[] = [];
  const moving = claims.map(({ id }) => Operation.claimClaimableBalance({ source, balanceId: id }));
  let dropped = 0;
  for (const name of assets) {
    const line = await chain.trustline(source, name);
    const stroops = (line?.balance().toBigInt() ?? 0n) + (moves.get(name) ?? 0n);
    if (!line && stroops === 0n) continue;
    const asset = assetOf(name);
    if (line) dropped++;
    else making.push(Operation.changeTrust({ source, asset }));
    if (stroops > 0n) {
      if (line && !(line.flags() & AUTHORIZED))
        throw new Error(`The issuer of ${assetCode(name)} has frozen this money.`);
      await requireRoom(chain, destination, name, stroops);
      moves.set(name, stroops);
      moving.push(Operation.payment({ source, destination, asset, amount: toDecimal(stroops) }));
    }
    // An account can be merged only once it has no trustlines.
    moving.push(Operation.changeTrust({ source, asset, limit: '0' }));
  }
  return { making, moving, moves, dropped };
}

async function requireRoom(chain: Chain, destination: string, asset: string, stroops: bigint): Promise<void> {
  const code = assetCode(asset);
  if (destination === assetOf(asset).getIssuer()) {
    throw new Error(
      `That is the issuer of ${code}, and sending it there would destroy it. Give an account of your own.`,
    );
  }
  const line = await chain.trustline(destination, asset);
  if (!line) throw new Error(`This payment holds ${code}, so the destination needs a trustline for that.`);
  if (!(line.flags() & AUTHORIZED)) throw new Error(`The issuer of ${code} does not let the destination receive it.`);
  if (line.limit().toBigInt() - line.balance().toBigInt() < stroops) {
    throw new Error(`The destination’s trustline for ${code} is full. Raise its limit, or give another address.`);
  }
}

export interface Signers {
  scanner: Scanner;
  identity: Identity;
  sponsor: Keypair | undefined;
}

/** Carries out a plan that has been reviewed. It plans again first, since that may have been long ago. */
export async function withdraw(
  network: Network,
  reviewed: Withdrawal,
  { scanner, identity, sponsor }: Signers,
): Promise<void> {
  const { payment, needsSponsor, steps } = await planWithdrawal(network, reviewed.payment, reviewed.destination);
  if (needsSponsor !== reviewed.needsSponsor) throw new Error('This payment has changed since the review. Try again.');
  const chain = new Chain(network);
  const payer = sponsor?.publicKey() ?? payment.stealthAddress;
  const account = await chain.account(payer);
  if (!account) throw new Error(`The account that is to pay the fee, ${payer}, does not exist on this network.`);
  const build = chain.builderFor(payer, account);
  for (const operations of steps) {
    const transaction = build(operations);
    const signature = scanner.sign(identity, payment, transaction.hash());
    transaction.addSignature(payment.stealthAddress, btoa(String.fromCharCode(...signature)));
    if (sponsor) transaction.sign(sponsor);
    await submit(chain, transaction, { isNew: true });
  }
}
