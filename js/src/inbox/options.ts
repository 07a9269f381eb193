// Checks an inbox's options, and puts them in the module's terms.
import { makeSetup, type Setup, sourceRules, unixSeconds } from '../driver/setup.js';
import { InvalidArgumentError } from '../errors.js';
import { checkOptions, isDate, isRecord, listOf, type Rule, rules } from '../options.js';
import type { AddOptions, BalanceOptions, InboxOptions, Store } from './types.js';

const inboxRules: Record<keyof InboxOptions, Rule> = {
  store: rules.any,
  ...sourceRules,
  balances: ['an object: { rpc, assets }', isRecord],
  onPayment: rules.callback,
};

const balanceRules: Record<keyof BalanceOptions, Rule> = { rpc: rules.url, assets: rules.texts };

const [, isLedger] = rules.ledger;

const addRules: Record<keyof AddOptions, Rule> = {
  since: [
    'a ledger from 1 on, a valid Date, "now" or "earliest"',
    (value) => value === 'now' || value === 'earliest' || isLedger(value) || isDate(value),
  ],
  checkpoint: rules.text,
  matches: ['an array of the matches that a scan gave', (value) => Array.isArray(value) && value.every(isRecord)],
};

export function inboxSetup(options: InboxOptions): Setup {
  checkOptions('openInbox', options, inboxRules);
  const store: Partial<Store> | undefined = options.store;
  if (typeof store?.read !== 'function' || typeof store.write !== 'function') {
    throw new InvalidArgumentError(
      'openInbox needs a store: indexedDbStore(name), fileStore(path), memoryStore(), or your own { read, write }',
    );
  }
  const { balances } = options;
  if (balances) {
    checkOptions('balances', balances, balanceRules);
    if (!balances.rpc) {
      throw new InvalidArgumentError(
        'balances needs an rpc URL of its own, for a server that may learn your addresses',
      );
    }
  }
  const settings = { mode: 'inbox', handover: Boolean(options.onPayment), assets: listOf(balances?.assets) };
  return makeSetup('openInbox', options, settings, balances?.rpc);
}

/** Returns the input of `inbox_add`, less its recipients. */
export function addSettings(options: AddOptions): Record<string, unknown> {
  checkOptions('add', options, addRules);
  const { since } = options;
  return {
    since: typeof since === 'string' ? since : undefined,
    sinceLedger: typeof since === 'number' ? since : undefined,
    sinceTime: typeof since === 'object' ? unixSeconds(since) : undefined,
    checkpoint: options.checkpoint || undefined,
    // The list is copied, because the caller may change it before the module gets it.
    matches: options.matches?.slice(),
  };
}
