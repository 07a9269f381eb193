// Amounts are exact, so they are counted in stroops, and never as floating-point numbers.
import type { InboxPayment } from 'stealthscan';

const DECIMALS = 7;
export const ONE = 10n ** BigInt(DECIMALS);

export function toStroops(amount: string): bigint {
  const [, whole, fraction = ''] = /^(\d{1,12})(?:\.(\d{0,7}))?$/.exec(amount) ?? [];
  if (!whole) throw new Error('Write the amount like 1250.5, with no commas and at most seven decimals.');
  return BigInt(whole + fraction.padEnd(DECIMALS, '0'));
}

export const toDecimal = (stroops: bigint) =>
  `${stroops / ONE}.${String(stroops % ONE).padStart(DECIMALS, '0')}` as `${number}`;

const amounts = new Intl.NumberFormat(undefined, { minimumFractionDigits: 2, maximumFractionDigits: DECIMALS });

export const assetCode = (asset: string): string => (asset === 'native' ? 'XLM' : asset.replace(/:.*/, ''));

export const formatAmount = (stroops: bigint, asset = 'native'): string =>
  `${amounts.format(toDecimal(stroops))} ${assetCode(asset)}`;

/** Sums what has been looked up, by asset. XLM is first. */
export function totals(payments: readonly InboxPayment[]): [asset: string, stroops: bigint][] {
  const sums = new Map([['native', 0n]]);
  for (const { asset, amount } of payments.flatMap(({ funds }) => funds?.balances ?? [])) {
    sums.set(asset, (sums.get(asset) ?? 0n) + toStroops(amount));
  }
  return [...sums];
}
