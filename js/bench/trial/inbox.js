// stealthscan's inbox, through its public API alone.
import { createScanner, fileStore, indexedDbStore, memoryStore } from 'stealthscan';

const inNode = Boolean(globalThis.process);

/** Returns the store that a user here would pick. Each name is a store of its own. */
const durableStore = (name) => (inNode ? fileStore(name) : indexedDbStore(name));

/** A snapshot's payments, as a scan would give them. */
const matchesOf = ({ payments }) =>
  payments.map(({ metaAddress, stealthAddress }) => ({ metaAddress, stealthAddress })).reverse();

/** Returns a function that opens an inbox with a listener that reads each snapshot, as a page's does. */
async function opener({ chain, sources = ['rpc'] }) {
  const scanner = await createScanner({ workers: 0 });
  const options = Object.fromEntries(['contracts', ...sources].map((name) => [name, chain[name]]));
  return async (store) => {
    const inbox = await scanner.openInbox({ ...options, store });
    inbox.subscribe(inbox.snapshot);
    return inbox;
  };
}

/** From an empty store to a synced one. The first pass leaves it under the name `store`. */
export async function sync(spec) {
  const open = await opener(spec);
  let passes = 0;
  return async () => {
    const inbox = await open(spec.store ? durableStore(`${spec.store}${passes++ || ''}`) : memoryStore());
    await inbox.add(spec.chain.keys);
    await inbox.synced();
    await inbox.close();
    return { matches: matchesOf(inbox.snapshot()) };
  };
}

/** From a synced store to a snapshot of its payments. */
export async function reopen(spec) {
  // A browser's profile lasts for one trial, so it fills its own store.
  if (!inNode) await (await sync(spec))();
  const open = await opener(spec);
  return async () => {
    const start = performance.now();
    const inbox = await open(durableStore(spec.store));
    await inbox.add(spec.chain.keys);
    const snapshot = inbox.snapshot();
    const ms = performance.now() - start;
    await inbox.close();
    return { ms, matches: matchesOf(snapshot) };
  };
}

/** From an empty store to a snapshot that has the `newest` payment. */
export async function newest(spec) {
  const open = await opener(spec);
  return async () => {
    const start = performance.now();
    const inbox = await open(memoryStore());
    const shown = new Promise((resolve, reject) => {
      inbox.subscribe(() => inbox.snapshot().payments[0]?.stealthAddress === spec.newest && resolve());
      inbox
        .add(spec.chain.keys)
        .then(inbox.synced)
        .then(() => reject(new Error('the inbox synced without the newest payment')), reject);
    });
    await shown;
    const ms = performance.now() - start;
    await inbox.close();
    return { ms };
  };
}

/** Adds the keys and syncs them, beside a timer that notes its longest wait in each stage. */
export async function addKeys(spec) {
  const inbox = await (await opener(spec))(durableStore(spec.store));
  return async () => {
    const adding = await longestBlock(() => inbox.add(spec.chain.keys));
    const syncing = await longestBlock(inbox.synced);
    await inbox.close();
    return { ...adding, syncBlockMs: syncing.blockMs, matches: matchesOf(inbox.snapshot()) };
  };
}

/** Follows empty ledgers for some keys, and then adds one more. It returns the cost of each ledger, and the time of the addition. */
export async function idle({ live, keys, newcomer, ledgers, store: name }) {
  const store = durableStore(name);
  let written = 0;
  const write = (changes) => {
    written += JSON.stringify(changes).length;
    return store.write(changes);
  };
  const inbox = await (await opener({ chain: live }))({ read: store.read, write });
  await inbox.add(keys, { since: 'now' });
  await inbox.synced();
  const followTo = (ledger) =>
    new Promise((resolve) => inbox.subscribe(() => inbox.snapshot().tip.ledger >= ledger && resolve()));
  return async () => {
    const before = { written, ledger: inbox.snapshot().tip.ledger };
    const cpuMs = [];
    while (cpuMs.length < ledgers) {
      const earlier = process.cpuUsage();
      await followTo(inbox.snapshot().tip.ledger + 1);
      const { user, system } = process.cpuUsage(earlier);
      cpuMs.push((user + system) / 1000);
    }
    const cost = { cpuMs, bytes: (written - before.written) / (inbox.snapshot().tip.ledger - before.ledger) };

    const start = performance.now();
    await inbox.add(newcomer, { since: before.ledger });
    const addMs = performance.now() - start;
    await inbox.close();
    return { ...cost, addMs };
  };
}

async function longestBlock(task) {
  const start = performance.now();
  let [last, blockMs] = [start, 0];
  const tick = () => {
    const now = performance.now();
    [last, blockMs] = [now, Math.max(blockMs, now - last)];
  };
  const timer = setInterval(tick, 1);
  await task();
  clearInterval(timer);
  tick();
  return { ms: last - start, blockMs };
}
