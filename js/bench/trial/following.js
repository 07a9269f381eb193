// Follows a growing chain, and notes each request and how late each payment is seen.
import { setTimeout as sleep } from 'node:timers/promises';
import { createScanner, memoryStore } from 'stealthscan';
import { connect } from '../peers/transport.js';
import { runShop } from './shop.js';

const WATCH_PAUSE_MS = 20;

/** Each calls `seen` with every payment, or every transfer, until the scanner closes and the signal is aborted. */
const followers = {
  async inbox(scanner, { keys, ...sources }, seen) {
    const inbox = await scanner.openInbox({ ...sources, store: memoryStore(), onPayment: seen });
    await inbox.add(keys);
  },
  async scan(scanner, options, seen) {
    for await (const match of scanner.scan({ ...options, follow: true })) seen(match);
  },
  webhook: (_, options, seen, signal) => runShop(options, seen, signal),
};

/** Asks the server far more often than a follower does, and yields each ledger as it appears. */
async function* newLedgers(rpc) {
  const server = connect(rpc);
  const request = JSON.stringify({ jsonrpc: '2.0', id: 1, method: 'getHealth' });
  for (let known; ; await sleep(WATCH_PAUSE_MS)) {
    const askedAt = performance.now();
    const { latestLedger } = JSON.parse(await server.post(request)).result;
    // It was absent a pause ago, so this errs toward a longer delay.
    if (latestLedger > known) yield { ledger: latestLedger, at: askedAt - WATCH_PAUSE_MS };
    known = latestLedger;
  }
}

export async function follow({ live: { keys, rpc, contracts }, follower, ledgers: count }) {
  const scanner = await createScanner();
  return async () => {
    const requests = [];
    const seenAt = new Map();
    function counted(url, init) {
      requests.push(performance.now());
      return fetch(url, init);
    }
    const seen = ({ ledger }) => seenAt.set(ledger, performance.now());
    const ending = new AbortController();
    const options = { keys, rpc, contracts, fetch: counted };
    const following = followers[follower](scanner, options, seen, ending.signal).catch((error) => {
      if (error.code !== 'closed') throw error;
    });
    const ledgers = [];
    for await (const ledger of newLedgers(rpc)) if (ledgers.push(ledger) > count + 1) break;
    // The follower may still have been catching up at the first.
    ledgers.shift();
    ending.abort();
    await scanner.close();
    await following;

    const [from, to] = [ledgers[0].at, ledgers.pop().at];
    const delays = ledgers.filter(({ ledger }) => seenAt.has(ledger)).map(({ ledger, at }) => seenAt.get(ledger) - at);
    return { ms: to - from, requests: requests.filter((at) => at >= from && at < to).length, delays };
  };
}
