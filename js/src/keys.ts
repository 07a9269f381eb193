// Turns the `keys` option into the input of `load_keys` or `add_keys`. The module checks the keys themselves.
import { isBytes, textOf, u32, utf8 } from './bytes.js';
import { InvalidKeyError } from './errors.js';
import { readPlainKeyFile } from './key-file.js';
import { isDate, isRecord, listOf } from './options.js';
import type { Key } from './types.js';

const PLAIN_FIELDS = new Set(['metaAddress', 'viewingKey', 'name', 'since', 'version', 'spendingScalar']);
/** Each encoded field starts with its length, as a u32. */
const LENGTH_SIZE = 4;

/** A key that an instance holds. The module knows a recipient by the number of its key. */
export interface AddedKey {
  number: number;
  metaAddress: string;
}

/** Returns the keys that were given, unchecked. */
export function keyList(module: WebAssembly.Module, keys: unknown): readonly unknown[] {
  if (typeof keys === 'string' || isBytes(keys)) return readPlainKeyFile(module, keys);
  const list = listOf(keys);
  if (list.length === 0) throw new InvalidKeyError('keys is empty: give at least one { metaAddress, viewingKey }');
  if (list.every(isPlainKey)) return list;
  // `Array.from` fills any holes in the list, which `some` would skip.
  if (Array.from(list).some(isMalformed)) return list;
  // The list may be a key file that the caller has parsed, which can hold more keys, or hold them by other names.
  return readPlainKeyFile(module, asKeyFile(list));
}

/** Finds the mistakes for which `fieldsOf` has a clearer error than the reader of key files has. */
function isMalformed(key: unknown): boolean {
  return !isRecord(key) || isBytes(key.viewingKey);
}

/** Says whether a value is one key, with no field that a key file would give another meaning. */
function isPlainKey(key: unknown): boolean {
  if (!isRecord(key)) return false;
  if (typeof key.metaAddress !== 'string' || typeof key.viewingKey !== 'string') return false;
  const version = key.version ?? 1;
  return Object.keys(key).every((field) => PLAIN_FIELDS.has(field)) && version === 1;
}

/** Returns the list as JSON, without the spending key, and what no file could hold, such as a wallet's objects. */
function asKeyFile(list: readonly unknown[]): string {
  const seen = new Set<unknown>();
  const copies = (list as Partial<Key>[]).map((key) => {
    // These are read by name, because a spread misses the getters of a class.
    const { metaAddress, viewingKey, name, since } = key;
    return { ...key, metaAddress, viewingKey, name, since, spendingScalar: undefined, toJSON: undefined };
  });
  return JSON.stringify(copies, (_, value) => {
    if (typeof value === 'bigint') return undefined;
    if (typeof value !== 'object' || value === null) return value;
    // An object is written only once, since a cycle would make `stringify` throw.
    if (!isPlainData(value) || seen.has(value)) return undefined;
    seen.add(value);
    return value;
  });
}

/** Says whether an object is an array or a literal, from any realm, and not an instance of a class. */
function isPlainData(value: object): boolean {
  if (Array.isArray(value)) return true;
  const prototype = Object.getPrototypeOf(value);
  return !prototype || !Object.getPrototypeOf(prototype);
}

/** Encodes the `keys` option. The caller must wipe the result. */
export function encodeKeys(module: WebAssembly.Module, keys: unknown): Uint8Array {
  const list = keyList(module, keys);
  return encodeKeyRange(list, 0, list.length);
}

/** Encodes the keys from index `from` up to, and not including, `to`. The caller must wipe the result. */
export function encodeKeyRange(list: readonly unknown[], from: number, to: number): Uint8Array {
  const fields = Array.from(list.slice(from, to), (key, index) => fieldsOf(key, placeOf(list, from + index))).flat();
  const encoded = new Uint8Array(fields.reduce((size, field) => size + LENGTH_SIZE + field.length, 0));
  let at = 0;
  for (const field of fields) {
    encoded.set(u32(field.length), at);
    encoded.set(field, at + LENGTH_SIZE);
    at += LENGTH_SIZE + field.length;
    field.fill(0);
  }
  return encoded;
}

/** Reads the reply of `add_keys`, which has a line for each key that it was given. */
export function parseAddedKeys(reply: Uint8Array): AddedKey[] {
  const lines = textOf(reply).trimEnd().split('\n');
  return lines.map((line) => {
    const [digits, metaAddress] = line.split(' ') as [string, string];
    return { number: Number(digits), metaAddress };
  });
}

/** Returns the name that the caller gave a key. The key must have been encoded, which proves that it is an object. */
export function nameOf(list: readonly unknown[], index: number): string | undefined {
  const name = (list[index] as { name?: unknown }).name ?? '';
  if (typeof name !== 'string') throw new InvalidKeyError(`${placeOf(list, index)} has a name that is not a string`);
  return name || undefined;
}

/** Returns the start that the caller gave a key, as text. The module checks that. */
export function sinceOf(list: readonly unknown[], index: number): string | undefined {
  return sinceText((list[index] as Key).since);
}

/** Returns a start as the module takes it. */
export function sinceText(since: unknown): string | undefined {
  if (since === undefined || since === null) return undefined;
  // The module takes no date before 1970.
  return isDate(since) ? new Date(Math.max(1000, Number(since))).toISOString() : String(since);
}

/** Returns how an error refers to a key. */
function placeOf(list: readonly unknown[], index: number): string {
  return list.length > 1 ? `key ${index + 1}` : 'the key';
}

function fieldsOf(key: unknown, place: string): Uint8Array[] {
  if (!isRecord(key)) throw new InvalidKeyError(`${place} must be an object: { metaAddress, viewingKey }`);
  return ['metaAddress', 'viewingKey'].map((field) => {
    const text = key[field];
    if (typeof text !== 'string') {
      const detail = field === 'viewingKey' ? ' of hex digits' : '';
      throw new InvalidKeyError(`${place} needs ${field}, as a string${detail}`);
    }
    return utf8(text);
  });
}
