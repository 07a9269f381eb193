// Tries the addresses that a person has typed, so that a mistake is named at once, and is not saved.
import { type Network, TIMEOUT_MS } from './config';

/** For each address: what the dialog calls it, and the file that it must serve, unless it is an RPC server. */
const addresses: { name: keyof Network; label: string; file?: string }[] = [
  { name: 'rpc', label: 'RPC server' },
  { name: 'packs', label: 'Packs', file: 'manifest.json' },
  { name: 'transfers', label: 'Index of transfers', file: 'transfers/manifest.json' },
  { name: 'accountRpc', label: 'Account server' },
];

const withoutSlash = (url: string): string => url.replace(/\/+$/, '');

/** Throws unless each address that has changed answers as it should, on the right network. */
export async function probeChanges(before: Network, next: Network): Promise<void> {
  for (const { name, label, file } of addresses) {
    const isSame = withoutSlash(next[name]) === withoutSlash(before[name]) && next.passphrase === before.passphrase;
    const mistake = next[name] && !isSame && (await mistakeIn(next[name], file, next.passphrase));
    if (mistake) throw new Error(`${label}: ${mistake}`);
  }
}

async function mistakeIn(url: string, file: string | undefined, passphrase: string): Promise<string | undefined> {
  if (!/^(https?:\/\/|\/)/i.test(url)) return 'an address must start with https:// or http://.';
  const signal = AbortSignal.timeout(TIMEOUT_MS);
  const body = JSON.stringify({ jsonrpc: '2.0', id: 1, method: 'getNetwork' });
  const asking = file
    ? fetch(url.replace(/\/*(?=\?|$)/, `/${file}`), { signal })
    : fetch(url, { signal, method: 'POST', headers: { 'content-type': 'application/json' }, body });
  const response = await asking.catch(() => undefined);
  if (!response) return 'nothing answers at that address. Check it, and that you are online.';
  const reply = await response.json().catch(() => undefined);
  const network: unknown = file ? reply?.network : reply?.result?.passphrase;
  if (typeof network !== 'string') {
    const lacked = file ? `there is no ${file} at that address` : 'that is not a Stellar RPC server';
    return `${lacked} (HTTP ${response.status}). Check its path.`;
  }
  return network === passphrase ? undefined : `that is on the network “${network}”. Check the passphrase.`;
}
