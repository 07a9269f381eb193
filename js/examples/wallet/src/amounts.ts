// Amounts are exact, so they are counted in stroops, and never as floating-point numbers.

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

/** Stroops, by asset. */
export type Sums = Map<string, bigint>;

/** Adds amounts up, with XLM first. It leaves out an asset of which there is none. */
export function sum(items: readonly { asset: string; amount: string }[]): Sums {
  const sums: Sums = new Map([['native', 0n]]);
  for (const { asset, amount } of items) sums.set(asset, (sums.get(asset) ?? 0n) + toStroops(amount));
  return new Map([...sums].filter(([, stroops]) => stroops > 0n));
}

export const formatSums = (sums: Sums): string =>
  [...sums].map(([asset, stroops]) => formatAmount(stroops, asset)).join(' + ');
