// The entries that most races share.
import { inGo } from '../harness/platforms.js';

export const OURS = { name: 'stealthscan', contender: 'scan' };
export const TWO_WORKERS = { name: 'stealthscan, 2 workers', contender: 'scan', workers: 2 };
export const TUNED = { name: 'tuned peer', contender: 'tuned' };
export const PARALLEL = { name: 'parallel peer', contender: 'parallel' };
export const PARALLEL_WORKERS = { name: 'parallel peer, 2 workers', contender: 'parallel', workers: 2 };
export const BASELINE = { name: 'baseline', contender: 'baseline' };
// Go's code is the same in every process.
export const WAZERO = { name: 'stealthscan, Go, wazero', contender: 'scan', on: inGo, engine: 'wasm', once: true };
export const NATIVE = { name: 'stealthscan, Go, native', contender: 'scan', on: inGo, engine: 'native', once: true };
export const DOWNLOAD = { name: 'downloading alone', contender: 'download', floor: true, once: true };

/** Gives every entry the `common` fields that it lacks. */
export const sharing = (common, entries) =>
  Object.fromEntries(Object.entries(entries).map(([key, entry]) => [key, { ...common, ...entry }]));
