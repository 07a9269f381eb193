// Checks an inbox's options, and puts them in the module's terms.
import { makeSetup, type Setup, sourceRules } from '../driver/setup.js';
import { InvalidArgumentError } from '../errors.js';
import { sinceText } from '../keys.js';
import { checkOptions, isDate, isRecord, listOf, type Rule, rules } from '../options.js';
import { isStore } from './records.js';
import type { AddOptions, Announcer, BalanceOptions, InboxOptions, TransferOptions } from './types.js';

const [, isLedger] = rules.ledger;

function isContract(value: unknown): boolean {
  if (!isRecord(value)) return typeof value === 'string';
  const { id, since, ...others } = value;
  const hasStart = since === undefined || isLedger(since) || isDate(since);
  return typeof id === 'string' && hasStart && Object.keys(others).length === 0;
}

const inboxRules: Record<keyof InboxOptions, Rule> = {
  store: rules.any,
  ...sourceRules,
  contracts: [
    'a C… id, or an array of those. An id may be { id, since }, with a ledger or a Date',
    (value) => listOf(value).every(isContract),
  ],
  balances: ['an object: { rpc, assets }', isRecord],
  transfers: ['an object: { packs, assets }', isRecord],
  onPayment: rules.callback,
  onTransfer: rules.callback,
  handoverTimeoutMs: rules.count,
};

const balanceRules: Record<keyof BalanceOptions, Rule> = { rpc: rules.url, assets: rules.texts };

const transferRules: Record<keyof TransferOptions, Rule> = { packs: rules.url, assets: rules.texts };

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
  if (!isStore(options.store)) {
    throw new InvalidArgumentError(
      'openInbox needs a store: indexedDbStore(name), fileStore(path), memoryStore(), or your own { read, write }',
    );
  }
  const { balances, transfers } = options;
  if (balances) {
    checkOptions('balances', balances, balanceRules);
    if (!balances.rpc) {
      throw new InvalidArgumentError(
        'balances needs an rpc URL of its own, for a server that may learn your addresses',
      );
    }
  }
  if (transfers) checkOptions('transfers', transfers, transferRules);
  if ((transfers || options.onTransfer) && !transfers?.packs) {
    throw new InvalidArgumentError(
      'transfers need an index. Give transfers: { packs: url }, with a URL that you trust',
    );
  }
  const settings = {
    mode: 'inbox',
    handover: Boolean(options.onPayment),
    transferHandover: Boolean(options.onTransfer),
    assets: listOf(balances?.assets),
    transferAssets: listOf(transfers?.assets),
  };
  const contracts = listOf(options.contracts).map(contractText);
  return makeSetup('openInbox', { ...options, contracts }, settings, {
    balances: balances?.rpc,
    transfers: transfers?.packs,
  });
}

function contractText(contract: string | Announcer): string {
  return typeof contract === 'string' ? contract : `${contract.id}@${sinceText(contract.since) ?? ''}`;
}

/** Returns the input of `inbox_rescan`. */
export function rescanSettings(metaAddress: string, options: Pick<AddOptions, 'since'>): Record<string, unknown> {
  checkOptions('rescan', options, { since: addRules.since });
  return { recipients: [{ metaAddress }], since: sinceText(options.since) };
}

/** Returns the input of `inbox_add`, less its recipients. */
export function addSettings(options: AddOptions): Record<string, unknown> {
  checkOptions('add', options, addRules);
  return {
    since: sinceText(options.since),
    checkpoint: options.checkpoint || undefined,
    // The list is copied, because the caller may change it before the module gets it.
    matches: options.matches?.slice(),
  };
}
