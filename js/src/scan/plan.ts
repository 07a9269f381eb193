// Turns a scan's options into its setup.
import { makeSetup, type Setup, sourceRules, unixSeconds } from '../driver/setup.js';
import { checkOptions, type Rule, rules } from '../options.js';
import type { ScanOptions } from '../types.js';

export interface Plan extends Setup {
  options: Omit<ScanOptions, 'keys'>;
}

const scanRules: Record<keyof ScanOptions, Rule> = {
  keys: rules.any,
  ...sourceRules,
  fromLedger: rules.ledger,
  toLedger: rules.ledger,
  fromTime: rules.date,
  toTime: rules.date,
  fromEarliest: rules.boolean,
  follow: rules.boolean,
  checkpoint: rules.text,
  sequential: rules.boolean,
  signal: rules.signal,
  onCheckpoint: rules.callback,
  onProgress: rules.callback,
  onWarning: rules.callback,
  onSpan: rules.callback,
};

/** Checks a scan's options, and plans it. The plan leaves out the keys, because it lives as long as the scan. */
export function planScan(all: ScanOptions): Plan {
  checkOptions('scan', all, scanRules);
  const { keys: _, ...options } = all;
  return plan(options);
}

/** Plans from options that are already checked. */
export function plan(options: Plan['options'], moreSettings: Plan['settings'] = {}): Plan {
  const setup = makeSetup('scan', options, {
    fromLedger: options.fromLedger,
    toLedger: options.toLedger,
    fromTime: unixSeconds(options.fromTime),
    toTime: unixSeconds(options.toTime),
    fromEarliest: options.fromEarliest,
    checkpoint: options.checkpoint,
    checkpoints: Boolean(options.onCheckpoint),
    follow: options.follow,
    sequential: options.sequential,
    ...moreSettings,
  });
  return { ...setup, options };
}
