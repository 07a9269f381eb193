// The network in use: the site's defaults, with a person's changes on top.
import { StrKey } from '@stellar/stellar-sdk';
import { useMemo } from 'react';
import { type InboxOptions, memoryStore, type Scanner } from 'stealthscan';
import { type Network, TIMEOUT_MS } from './config';
import { probeChanges } from './probe';
import { useSaved } from './saved';

const isChanges = (value: unknown): value is Partial<Network> =>
  value instanceof Object && Object.values(value).every((field) => typeof field === 'string');

/** A path, such as /devnet, is on this site. */
export const absolute = (url: string): string => (url.startsWith('/') ? location.origin + url : url);

export const assetsOf = (network: Network): string[] => [...new Set(network.assets.split(/[\s,]+/).filter(Boolean))];

export function inboxOptions(network: Network): Omit<InboxOptions, 'store'> {
  return {
    rpc: absolute(network.rpc),
    packs: absolute(network.packs) || undefined,
    contracts: network.contract,
    passphrase: network.passphrase,
    transfers: network.transfers ? { packs: absolute(network.transfers), assets: assetsOf(network) } : undefined,
    timeoutMs: TIMEOUT_MS,
  };
}

export function useNetwork(scanner: Scanner, defaults: Network) {
  const { value: changes, save, unsaved } = useSaved('network', isChanges);
  const network = useMemo(() => ({ ...defaults, ...changes }), [defaults, changes]);

  async function change(next: Network): Promise<void> {
    await probeChanges(network, next);
    for (const asset of assetsOf(next)) {
      const [, issuer = ''] = /^[a-z\d]{1,12}:(.*)$/i.exec(asset) ?? [];
      if (!StrKey.isValidEd25519PublicKey(issuer))
        throw new Error('Assets: write each as its code, a colon, and its issuer’s G… address.');
    }
    // The library checks the rest, so a typing error never replaces what works.
    await (await scanner.openInbox({ ...inboxOptions(next), store: memoryStore() })).close();
    save(Object.fromEntries(Object.entries(next).filter(([name, text]) => text !== defaults[name as keyof Network])));
  }
  return { network, change, unsaved };
}
