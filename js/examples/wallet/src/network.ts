// The network in use: the site's defaults, with a person's changes on top.
import { useMemo } from 'react';
import { type InboxOptions, memoryStore, type Scanner } from 'stealthscan';
import type { Network } from './config';
import { useSaved } from './saved';

const isChanges = (value: unknown): value is Partial<Network> =>
  value instanceof Object && Object.values(value).every((field) => typeof field === 'string');

/** A path, such as /devnet, is on this site. */
export const absolute = (url: string): string => (url.startsWith('/') ? location.origin + url : url);

export const assetsOf = (network: Network): string[] => network.assets.split(/[\s,]+/).filter(Boolean);

export function inboxOptions(network: Network): Omit<InboxOptions, 'store'> {
  return {
    rpc: absolute(network.rpc),
    packs: absolute(network.packs) || undefined,
    contracts: network.contract,
    passphrase: network.passphrase,
    balances: network.accountRpc ? { rpc: absolute(network.accountRpc), assets: assetsOf(network) } : undefined,
    timeoutMs: 10_000,
  };
}

export function useNetwork(scanner: Scanner, defaults: Network) {
  const { value: changes, save, unsaved } = useSaved('network', isChanges);
  const network = useMemo(() => ({ ...defaults, ...changes }), [defaults, changes]);

  async function change(next: Network): Promise<void> {
    // The library checks the options, so a typing error never replaces what works.
    await (await scanner.openInbox({ ...inboxOptions(next), store: memoryStore() })).close();
    save(Object.fromEntries(Object.entries(next).filter(([name, text]) => text !== defaults[name as keyof Network])));
  }
  return { network, change, unsaved };
}
