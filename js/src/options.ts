// Checks the options that callers pass to the public functions.
import { typeNameOf } from './bytes.js';
import { InvalidArgumentError } from './errors.js';

/** What an option must be: in words, and as a test. */
export type Rule = readonly [description: string, accepts: (value: unknown) => boolean];

/** The largest ledger or count that the module takes. */
const MAX_INT32 = 2 ** 31 - 1;

export const isRecord = (value: unknown): value is Record<string, unknown> => typeNameOf(value) === 'Object';

export const isDate = (value: unknown): boolean => typeNameOf(value) === 'Date' && !Number.isNaN(Number(value));

export const isLocation = (value: unknown): value is string | URL => typeof value === 'string' || value instanceof URL;

/** Widens a test of one value so that it also accepts an array of such values. */
function oneOrMany(accepts: (value: unknown) => boolean): (value: unknown) => boolean {
  return (value) => [value].flat().every(accepts);
}

export const wholeNumber = (least: number, most: number): Rule => [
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
  count: wholeNumber(0, MAX_INT32),
  date: ['a valid Date', isDate],
  /** Ledger 0 is refused. The module would read it as no bound, and so cut short a scan "from the beginning". */
  ledger: wholeNumber(1, MAX_INT32),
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

/** Returns an option that takes one value or several as a list, which is empty if the option is absent. */
export function listOf<T>(value: T | readonly T[] | null | undefined): readonly T[] {
  if (value === undefined || value === null) return [];
  return Array.isArray(value) ? value : [value as T];
}
