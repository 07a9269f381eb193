import type { Store } from './types.js';
export type Changes = Parameters<Store['write']>[0];
export declare function chunksOf(records: Iterable<unknown>): Generator<string>;
export declare function changesOf(records: string): Changes;
