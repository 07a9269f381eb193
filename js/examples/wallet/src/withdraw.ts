// Takes all that a payment holds, by merging its account into another.
import { BASE_FEE, Operation, StrKey, type xdr } from '@stellar/stellar-sdk';
import type { Identity, InboxPayment, Scanner } from 'stealthscan';
import { assetCode, formatAmount, toDecimal } from './amounts';
import { assetOf, Chain, LEAST_BALANCE, spareOf } from './chain';
import type { Network } from './config';
import { assetsOf } from './network';

export interface Withdrawal {
  destination: string;
  /** Whether the destination has yet to be opened, and so has no history to be linked to. */
  isNew: boolean;
  operations: xdr.Operation[];
}

/** Works out the operations from what the chain holds now, or says why there can be none. */
export async function planWithdrawal(network: Network, source: string, destination: string): Promise<Withdrawal> {
  if (!StrKey.isValidEd25519PublicKey(destination)) {
    throw new Error('That is not a Stellar address. One has 56 characters, and starts with G.');
  }
  if (destination === source) throw new Error('That is this payment’s own address. Give another.');
  const chain = new Chain(network);
  const [account, target] = await Promise.all([chain.account(source), chain.account(destination)]);
  if (!account) throw new Error('This payment’s account is gone: it has been withdrawn already.');

  // An account can be merged only once it has no trustlines.
  const operations: xdr.Operation[] = [];
  let subentries = account.numSubEntries();
  for (const name of new Set(assetsOf(network))) {
    const stroops = (await chain.trustline(source, name))?.balance().toBigInt();
    if (stroops === undefined) continue;
    const asset = assetOf(name);
    if (stroops > 0n) {
      if (destination !== asset.getIssuer() && !(await chain.trustline(destination, name))) {
        throw new Error(`This payment holds ${assetCode(name)}, so the destination needs a trustline for that.`);
      }
      operations.push(Operation.payment({ destination, asset, amount: toDecimal(stroops) }));
    }
    operations.push(Operation.changeTrust({ asset, limit: '0' }));
    subentries--;
  }
  if (subentries > 0) {
    throw new Error('This account has something that the wallet cannot see. If it is an asset, list it under Network.');
  }

  // A fee cannot come out of the reserve.
  const shortfall = BigInt(BASE_FEE) * BigInt(operations.length + 1) - spareOf(account);
  if (shortfall > 0n) {
    throw new Error(
      `This payment cannot pay its own fee. It is safe, and can be withdrawn once ${formatAmount(shortfall)} more is sent to its address.`,
    );
  }

  if (!target) {
    const needed = 2n * LEAST_BALANCE + BigInt(BASE_FEE) * BigInt(operations.length + 2);
    if (account.balance().toBigInt() < needed) {
      throw new Error(`The destination does not exist, and only a payment of ${formatAmount(needed)} can open it.`);
    }
    operations.push(Operation.createAccount({ destination, startingBalance: toDecimal(LEAST_BALANCE) }));
  }
  return { destination, isNew: !target, operations: [...operations, Operation.accountMerge({ destination })] };
}

/** The payment pays its own fee, since another account that paid it would be linked to it. */
export async function withdraw(
  scanner: Scanner,
  network: Network,
  identity: Identity,
  payment: InboxPayment,
  { operations }: Withdrawal,
): Promise<void> {
  const chain = new Chain(network);
  const transaction = await chain.build(payment.stealthAddress, operations);
  const signature = scanner.sign(identity, payment, transaction.hash());
  transaction.addSignature(payment.stealthAddress, btoa(String.fromCharCode(...signature)));
  await chain.submit(transaction);
}
