import { createScanner, memoryStore } from 'stealthscan';

export const addresses = (payments) => payments.map((payment) => payment.stealthAddress);

/** The addresses that a chain pays to some keys, in a snapshot's order. */
export function paidTo(chain, keys = chain.keys) {
  const owners = [keys].flat().map((key) => key.metaAddress);
  return addresses(chain.payments.filter((match) => owners.includes(match.metaAddress))).reverse();
}

/** Opens an inbox on a chain's RPC, with a scanner of its own that closes with the test. */
export async function openInbox(t, { rpc, contracts }, { workers, ...options } = {}) {
  const scanner = await createScanner({ workers });
  t.after(() => scanner.close());
  return scanner.openInbox({ store: memoryStore(), rpc, contracts, ...options });
}

/** Adds keys, and returns the snapshot once they are synced. */
export async function sync(inbox, keys, options) {
  await inbox.add(keys, options);
  await inbox.synced();
  return inbox.snapshot();
}
