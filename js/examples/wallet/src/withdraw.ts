// Takes all that a payment holds: claims its balances, sends its assets on, and merges its account into another.
// Each plan is made from what the chain holds just then, so an interrupted withdrawal can simply be begun again.
import { type Keypair, Operation, StrKey, type xdr } from '@stellar/stellar-sdk';
import type { Identity, InboxPayment, Scanner } from 'stealthscan';
import { assetCode, formatAmount, type Sums, sum, toDecimal } from './amounts';
import { assetOf, BASE_RESERVE, Chain, FEE, LEAST_BALANCE, spareOf } from './chain';
import type { Network } from './config';
import { claimsOf, isListed } from './holdings';
import { assetsOf } from './network';
import { submit } from './submit';

/** A transaction has at most 100 operations. Any further balances stay for another withdrawal. */
const MOST_CLAIMS = 60;
const MOST_LOOKUPS = 200;
const AUTHORIZED = 1;

export interface Withdrawal {
  payment: InboxPayment;
  destination: string;
  /** Whether the destination has yet to be opened, and so has no history to be linked to. */
  isNew: boolean;
  /** What it moves, before the fee. */
  moves: Sums;
  /** Why each asset that stays behind, to be claimed later, does. */
  leftBehind: string[];
  /** Whether another account must pay the fee and lend the reserve. Otherwise the payment does, since a sponsor is linked to it. */
  needsSponsor: boolean;
  /** The operations of each transaction, in order. */
  steps: xdr.Operation[][];
}

/** How a payment is emptied of all but the XLM in its account. */
interface Emptying {
  /** These add the trustlines that `draining` needs, and `draining` removes every trustline. */
  trusting: xdr.Operation[];
  draining: xdr.Operation[];
  moves: Sums;
  /** How many trustlines that were there it removes. */
  dropped: number;
  leftBehind: string[];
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
  const { trusting, draining, moves, dropped, leftBehind } = await planEmptying(
    chain,
    payment,
    destination,
    assetsOf(network),
  );
  if (!account && draining.length === 0) {
    const wasPaid = payment.transfers?.some(({ kind }) => kind === 'received');
    const gone = 'This payment has been withdrawn already, perhaps in another tab or on another device.';
    throw new Error(leftBehind[0] ?? (wasPaid ? gone : 'There is no account at this address, and nothing to claim.'));
  }
  if (account && account.numSubEntries() > dropped) {
    throw new Error('This account has something that the wallet cannot see. If it is an asset, list it under Network.');
  }

  const xlm = (account?.balance().toBigInt() ?? 0n) + (moves.get('native') ?? 0n);
  if (xlm > 0n) moves.set('native', xlm);
  const opening = target
    ? []
    : [Operation.createAccount({ source, destination, startingBalance: toDecimal(LEAST_BALANCE) })];
  const merge = Operation.accountMerge({ source, destination });
  const operations = [...trusting, ...draining, ...opening, merge];
  const fee = FEE * BigInt(operations.length);
  // Until the merge, both accounts need a reserve.
  const neededToOpen = 2n * LEAST_BALANCE + fee;
  if (!target && xlm < neededToOpen) {
    throw new Error(`The destination does not exist, and only a payment of ${formatAmount(neededToOpen)} can open it.`);
  }
  const plan = { payment, destination, isNew: !target, moves, leftBehind };
  if (account && spareOf(account) >= fee + BASE_RESERVE * BigInt(trusting.length)) {
    return { ...plan, needsSponsor: false, steps: [operations] };
  }

  const sponsored = [
    Operation.beginSponsoringFutureReserves({ sponsoredId: source }),
    ...(account ? [] : [Operation.createAccount({ destination: source, startingBalance: '0' })]),
    ...trusting,
    Operation.endSponsoringFutureReserves({ source }),
    ...draining,
    ...opening,
  ];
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
  const known = claimsOf(payment).filter(({ asset }) => isListed(asset, assets));
  const unclaimed = await chain.unclaimed(known.slice(0, MOST_LOOKUPS).map(({ id }) => id));
  const claims = known.filter(({ id }) => unclaimed.includes(id)).slice(0, MOST_CLAIMS);
  const moves = sum(claims);
  const emptying: Emptying = { trusting: [], draining: [], moves, dropped: 0, leftBehind: [] };
  const claiming = (name: string) =>
    claims
      .filter(({ asset }) => asset === name)
      .map(({ id }) => Operation.claimClaimableBalance({ source, balanceId: id }));

  emptying.draining.push(...claiming('native'));
  for (const name of assets) {
    const line = await chain.trustline(source, name);
    const stroops = (line?.balance().toBigInt() ?? 0n) + (moves.get(name) ?? 0n);
    if (!line && stroops === 0n) continue;
    const obstacle = stroops > 0n ? await obstacleTo(chain, destination, name, stroops) : undefined;
    if (obstacle && line) throw new Error(obstacle);
    // Anyone can send a claimable balance, so one must not keep the rest from going to a new account.
    if (obstacle) {
      emptying.leftBehind.push(obstacle);
      moves.delete(name);
      continue;
    }
    const asset = assetOf(name);
    if (line) emptying.dropped++;
    else emptying.trusting.push(Operation.changeTrust({ source, asset }));
    if (stroops > 0n) {
      if (line && !(line.flags() & AUTHORIZED))
        throw new Error(`The issuer of ${assetCode(name)} has frozen this money.`);
      moves.set(name, stroops);
      emptying.draining.push(
        ...claiming(name),
        Operation.payment({ source, destination, asset, amount: toDecimal(stroops) }),
      );
    }
    // An account can be merged only once it has no trustlines.
    emptying.draining.push(Operation.changeTrust({ source, asset, limit: '0' }));
  }
  return emptying;
}

/** Returns why the destination cannot take some of an asset, if it cannot. */
async function obstacleTo(
  chain: Chain,
  destination: string,
  asset: string,
  stroops: bigint,
): Promise<string | undefined> {
  const code = assetCode(asset);
  if (destination === assetOf(asset).getIssuer()) {
    return `That is the issuer of ${code}, and sending it there would destroy it. Give an account of your own.`;
  }
  const line = await chain.trustline(destination, asset);
  if (!line) return `This payment holds ${code}, and the destination needs a trustline for that.`;
  if (!(line.flags() & AUTHORIZED)) return `The issuer of ${code} does not let the destination receive it.`;
  const isFull = line.limit().toBigInt() - line.balance().toBigInt() < stroops;
  return isFull
    ? `The destination’s trustline for ${code} is full. Raise its limit, or give another address.`
    : undefined;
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
  if (!account) throw new Error('The account that was to pay the fee has just been closed. Try again.');
  const build = await chain.builderFor(payer, account);
  for (const [index, operations] of steps.entries()) {
    const transaction = build(operations);
    const signature = scanner.sign(identity, payment, transaction.hash());
    transaction.addSignature(payment.stealthAddress, btoa(String.fromCharCode(...signature)));
    if (sponsor) transaction.sign(sponsor);
    await submit(chain, transaction, { isNew: true }).catch((cause) => {
      if (index === 0) throw cause;
      throw new Error('Its assets have been sent on, but its account is still open. Withdraw again to close it.', {
        cause,
      });
    });
  }
}
