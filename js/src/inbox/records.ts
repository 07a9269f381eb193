// A store's records as the module takes and gives them: "key\nvalue\n" for each, with no value for a deletion.
import { InvalidStoreError } from '../errors.js';
import type { Store } from './types.js';

const CHUNK_SIZE = 256 << 10;

export type Changes = Parameters<Store['write']>[0];

const isLine = (text: unknown): text is string => typeof text === 'string' && text !== '' && !text.includes('\n');

/** Yields what a store read, in pieces that each take the module a few milliseconds. */
export function* chunksOf(records: Iterable<unknown>): Generator<string> {
  if (typeof records?.[Symbol.iterator] !== 'function') {
    throw new InvalidStoreError("the store's read() must resolve to [key, value] pairs, such as a Map");
  }
  let chunk = '';
  for (const record of records) {
    const [key, value]: unknown[] = Array.isArray(record) ? record : [];
    if (!isLine(key) || !isLine(value)) {
      throw new InvalidStoreError('the store holds a record that no inbox wrote. Use a new store, and keep this one');
    }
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
