// What a payment was paid and still holds, by its transfers. Anyone can announce anything, and issue any token, so only listed assets count.
import type { InboxPayment, Transfer } from 'stealthscan';
import { type Sums, sum } from './amounts';

export interface Holding {
  payment: InboxPayment;
  /**
   * - `unknown`: the index has not said, or has said too little.
   * - `unpaid`: nothing that counts has come.
   * - `held` and `withdrawn`: something has, and some of it is still there, or none.
   */
  state: 'unknown' | 'unpaid' | 'held' | 'withdrawn';
  /** The money that came in and counts. */
  received: Transfer[];
  /** The rest of what came in: other assets, and offers that their sender can take back. */
  uncounted: Transfer[];
  held: Sums;
}

/** Returns the claimable balances that are the payment's for certain. */
export const claimsOf = ({ funds }: InboxPayment) => (funds?.claimable ?? []).filter(({ offered }) => !offered);

export const isListed = (asset: string, assets: readonly string[]): boolean =>
  asset === 'native' || assets.includes(asset);

export function holdingOf(payment: InboxPayment, assets: readonly string[]): Holding {
  const counts = (transfer: Transfer): boolean => transfer.kind === 'received' && isListed(transfer.asset, assets);
  const incoming = (payment.transfers ?? []).filter(({ kind }) => kind !== 'sent');
  const received = incoming.filter(counts);
  const held = sum(
    [...(payment.funds?.balances ?? []), ...claimsOf(payment)].filter(({ asset }) => isListed(asset, assets)),
  );

  let state: Holding['state'] = received.length > 0 ? 'withdrawn' : 'unpaid';
  if (!payment.transfers || (payment.transfersArePartial && received.length === 0)) state = 'unknown';
  if (held.size > 0) state = 'held';
  return { payment, state, received, uncounted: incoming.filter((transfer) => !counts(transfer)), held };
}

/** Says whether what a payment holds may be more than is known. */
export const isUncertain = ({ payment }: Holding): boolean =>
  !payment.transfers || Boolean(payment.transfersArePartial);

export function totalOf(holdings: readonly Holding[]): Sums {
  const total: Sums = new Map([['native', 0n]]);
  for (const [asset, stroops] of holdings.flatMap(({ held }) => [...held])) {
    total.set(asset, (total.get(asset) ?? 0n) + stroops);
  }
  return total;
}
