// A store's records as the module takes and gives them: "key\nvalue\n" for each, with no value for a deletion.
import { InvalidStoreError } from '../errors.js';
import { SEALED } from './sharing.js';
import type { Store } from './types.js';

const CHUNK_SIZE = 256 << 10;

export type Changes = Parameters<Store['write']>[0];

const isLine = (text: string): boolean => text !== '' && !text.includes('\n');

const foreignRecord = (): InvalidStoreError =>
  new InvalidStoreError('the store holds a record that no inbox wrote. Use a new store, and keep this one');

export function isStore(value: unknown): value is Store {
  const { read, write } = Object(value) as Partial<Store>;
  return typeof read === 'function' && typeof write === 'function';
}

/** Yields what a store read, and checks that it is records. */
export function* recordsIn(read: Iterable<unknown>): Generator<[key: string, value: string]> {
  if (typeof read?.[Symbol.iterator] !== 'function') {
    throw new InvalidStoreError("the store's read() must resolve to [key, value] pairs, such as a Map");
  }
  for (const record of read) {
    const [key, value]: unknown[] = Array.isArray(record) ? record : [];
    if (typeof key !== 'string' || typeof value !== 'string') throw foreignRecord();
    yield [key, value];
  }
}

/** Yields what a store read, in pieces that each take the module a few milliseconds. */
export function* chunksOf(read: Iterable<unknown>): Generator<string> {
  let chunk = '';
  for (const [key, value] of recordsIn(read)) {
    if (key.startsWith(SEALED)) throw new InvalidStoreError('the store is sealed. Open it as sealedStore(store, key)');
    if (!isLine(key) || !isLine(value)) throw foreignRecord();
    chunk += `${key}\n${value}\n`;
    if (chunk.length >= CHUNK_SIZE) {
      yield chunk;
      chunk = '';
    }
  }
  if (chunk) yield chunk;
}

/** Turns the module's records into the changes that a store takes. */
export function changesOf(records: string): Changes {
  const lines = records.split('\n');
  const changes: Changes = [];
  for (let at = 0; at + 1 < lines.length; at += 2) {
    const key = lines[at] as string;
    const value = lines[at + 1] || null;
    changes.push([key, value]);
  }
  return changes;
}
