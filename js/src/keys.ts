// Turns the `keys` option into the input of `load_keys` or `add_keys`. The module checks the keys themselves.
import { isBytes, u32, utf8 } from './bytes.js';
import { InvalidKeyError } from './errors.js';
import { readPlainKeyFile } from './key-file.js';
import { isRecord, listOf } from './options.js';
import type { Key } from './types.js';

const PLAIN_FIELDS = new Set(['metaAddress', 'viewingKey', 'name', 'version', 'spendingScalar']);

/** Returns the keys that were given, unchecked. */
export function keyList(module: WebAssembly.Module, keys: unknown): readonly unknown[] {
  if (typeof keys === 'string' || isBytes(keys)) return readPlainKeyFile(module, keys);
  const list = listOf(keys);
  if (list.length === 0) throw new InvalidKeyError('keys is empty: give at least one { metaAddress, viewingKey }');
  // These get a better error as keys than as a file.
  const isMalformed = (key: unknown) => !isRecord(key) || isBytes(key.viewingKey);
  return list.every(isPlainKey) || Array.from(list).some(isMalformed)
    ? list
    : readPlainKeyFile(module, asKeyFile(list));
}

/** Anything else may be a file that the caller has parsed, and may hold more keys, or hold them by other names. */
function isPlainKey(key: unknown): boolean {
  if (!isRecord(key) || typeof key.metaAddress !== 'string' || typeof key.viewingKey !== 'string') return false;
  return Object.keys(key).every((field) => PLAIN_FIELDS.has(field)) && (key.version ?? 1) === 1;
}

/** It leaves out what no file could hold, such as a wallet's own objects, and a spending key. */
function asKeyFile(list: readonly unknown[]): string {
  const seen = new Set<unknown>();
  const copies = (list as Partial<Key>[]).map((key) => {
    const { metaAddress, viewingKey, name } = key;
    return { ...key, metaAddress, viewingKey, name, spendingScalar: undefined, toJSON: undefined };
  });
  return JSON.stringify(copies, (_, value) => {
    if (typeof value === 'bigint') return undefined;
    if (typeof value !== 'object' || value === null) return value;
    const isData = Array.isArray(value) || !Object.getPrototypeOf(Object.getPrototypeOf(value) ?? value);
    return isData && !seen.has(value) && seen.add(value) ? value : undefined;
  });
}

export function encodeKeys(module: WebAssembly.Module, keys: unknown): Uint8Array {
  const list = keyList(module, keys);
  return encodeKeyRange(list, 0, list.length);
}

export function encodeKeyRange(list: readonly unknown[], from: number, to: number): Uint8Array {
  const fields = Array.from(list.slice(from, to), (key, index) => fieldsOf(key, placeOf(list, from + index))).flat();
  const encoded = new Uint8Array(fields.reduce((size, field) => size + 4 + field.length, 0));
  let at = 0;
  for (const field of fields) {
    encoded.set(u32(field.length), at);
    encoded.set(field, at + 4);
    at += 4 + field.length;
    field.fill(0);
  }
  return encoded;
}

/** Returns the name that the caller gave a key which has been encoded. */
export function nameOf(list: readonly unknown[], index: number): string | undefined {
  const name = (list[index] as { name?: unknown }).name ?? '';
  if (typeof name !== 'string') throw new InvalidKeyError(`${placeOf(list, index)} has a name that is not a string`);
  return name || undefined;
}

function placeOf(list: readonly unknown[], index: number): string {
  return list.length > 1 ? `key ${index + 1}` : 'the key';
}

function fieldsOf(key: unknown, name: string): Uint8Array[] {
  if (!isRecord(key)) throw new InvalidKeyError(`${name} must be an object: { metaAddress, viewingKey }`);
  return ['metaAddress', 'viewingKey'].map((field) => {
    const text = key[field];
    if (typeof text !== 'string')
      throw new InvalidKeyError(`${name} needs ${field}, as a string${field === 'viewingKey' ? ' of hex digits' : ''}`);
    return utf8(text);
  });
}
