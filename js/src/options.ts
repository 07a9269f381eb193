import { InvalidArgumentError } from './errors.js';

/** What an option must be: in words, and as a test. */
export type Rule = readonly [description: string, accepts: (value: unknown) => boolean];

export const isRecord = (value: unknown): value is Record<string, unknown> =>
  Object.prototype.toString.call(value) === '[object Object]';

const isLocation = (value: unknown) => typeof value === 'string' || value instanceof URL;
const oneOrMany = (accepts: Rule[1]) => (value: unknown) => [value].flat().every(accepts);

export const wholeNumber = (most: number, least = 0): Rule => [
  `a whole number from ${least} to ${most}`,
  (value) => Number.isInteger(value) && (value as number) >= least && (value as number) <= most,
];

export const oneOf = (...names: string[]): Rule => [
  names.map((name) => `"${name}"`).join(' or '),
  (value) => names.includes(value as string),
];

export const rules = {
  /** For an option that is checked where it is read. */
  any: ['anything', () => true],
  boolean: ['true or false', (value) => typeof value === 'boolean'],
  callback: ['a function', (value) => typeof value === 'function'],
  count: wholeNumber(2 ** 31 - 1),
  date: [
    'a valid Date',
    (value) => Object.prototype.toString.call(value) === '[object Date]' && !Number.isNaN(Number(value)),
  ],
  /** The module reads 0 as no bound, which would cut short a scan "from the beginning". */
  ledger: wholeNumber(2 ** 31 - 1, 1),
  signal: ['an AbortSignal', (value) => typeof (value as AbortSignal).addEventListener === 'function'],
  text: ['a string', (value) => typeof value === 'string'],
  texts: ['a string, or an array of them', oneOrMany((value) => typeof value === 'string')],
  url: ['a URL', isLocation],
  urls: ['a URL, or an array of them', oneOrMany(isLocation)],
} satisfies Record<string, Rule>;

/**
 * Refuses unknown and wrongly typed options, since an ignored one can hide payments.
 * `null` and `undefined` mean the default. Messages never quote a value.
 */
export function checkOptions<Options extends object>(
  owner: string,
  options: Options,
  known: Record<keyof Options, Rule>,
): void {
  if (!isRecord(options)) throw new InvalidArgumentError(`${owner} takes an object of options`);
  for (const [name, value] of Object.entries(options)) {
    if (value === undefined || value === null) continue;
    if (!Object.hasOwn(known, name)) {
      throw new InvalidArgumentError(`${owner} has no option "${name}". It takes ${Object.keys(known).join(', ')}`);
    }
    const [description, accepts] = known[name as keyof Options];
    if (!accepts(value)) throw new InvalidArgumentError(`${owner}: ${name} must be ${description}`);
  }
}

export function listOf<T>(value: T | readonly T[] | null | undefined): readonly T[] {
  return Array.isArray(value) ? value : value === undefined || value === null ? [] : [value as T];
}
