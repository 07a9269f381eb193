// Turns a caller's options into the module's settings and the host's sources.
import { TAGS } from '../engine/match-list.js';
import { InvalidArgumentError } from '../errors.js';
import { makeSources, type Source } from '../http/sources.js';
import { checkOptions, isRecord, listOf, oneOf, type Rule, rules, wholeNumber } from '../options.js';
import type { ScanOptions } from '../types.js';

export const TESTNET = {
  passphrase: 'Test SDF Network ; September 2015',
  rpc: 'https://soroban-testnet.stellar.org',
  announcer: 'CCJLJ2QRBJAAKIG6ELNQVXLLWMKKWVN5O2FKWUETHZGMPAD4MHK7WVWL',
};

export interface Plan {
  /** The input of `scan_start`, less `jobs`. */
  settings: Record<string, unknown>;
  sources: Source[];
  options: Omit<ScanOptions, 'keys'>;
}

export const count = wholeNumber(2 ** 31 - 1);

const scanRules: Record<keyof ScanOptions, Rule> = {
  keys: rules.any,
  contracts: rules.texts,
  rpc: rules.urls,
  network: oneOf('testnet'),
  packs: rules.urls,
  headers: ['a plain object', isRecord],
  fetch: rules.callback,
  fromLedger: rules.ledger,
  toLedger: rules.ledger,
  fromTime: rules.date,
  toTime: rules.date,
  fromEarliest: rules.boolean,
  follow: rules.boolean,
  checkpoint: rules.text,
  tags: oneOf(...TAGS),
  concurrency: count,
  prefetch: count,
  timeoutMs: count,
  sequential: rules.boolean,
  signal: rules.signal,
  onCheckpoint: rules.callback,
  onProgress: rules.callback,
  onWarning: rules.callback,
  onSpan: rules.callback,
};

export function planScan(all: ScanOptions): Plan {
  checkOptions('scan', all, scanRules);
  const { keys: _, ...options } = all;
  return plan(options);
}

/** Plans from options that are already checked. */
export function plan(options: Plan['options'], moreSettings: Plan['settings'] = {}): Plan {
  const network = options.network ? TESTNET : undefined;
  const orDefault = <T>(given: readonly T[], fallback: T | undefined) => (given.length ? given : listOf(fallback));
  const sources = makeSources(orDefault(listOf(options.rpc), network?.rpc), listOf(options.packs), options.headers);
  if (sources.length === 0) throw new InvalidArgumentError('scan needs a source: give rpc, packs or network');

  const settings = {
    sources: sources.map((source) => source.settings),
    contracts: orDefault(listOf(options.contracts), network?.announcer),
    passphrase: network?.passphrase,
    fromLedger: options.fromLedger,
    toLedger: options.toLedger,
    fromTime: unixSeconds(options.fromTime),
    toTime: unixSeconds(options.toTime),
    fromEarliest: options.fromEarliest,
    checkpoint: options.checkpoint,
    checkpoints: Boolean(options.onCheckpoint),
    tags: options.tags,
    follow: options.follow,
    concurrency: options.concurrency,
    prefetch: options.prefetch,
    timeoutMs: options.timeoutMs,
    sequential: options.sequential,
    ...moreSettings,
  };
  return { settings, sources, options };
}

/** Never returns zero, which the module reads as no date. */
function unixSeconds(date: Date | undefined): number | undefined {
  return date ? Math.max(1, Math.floor(date.getTime() / 1000)) : undefined;
}
