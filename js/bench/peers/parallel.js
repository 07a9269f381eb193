// The parallel peer: the tuned peer's matcher, on a range that is split eight ways and read all at once.
import { cursorOf, getEvents, joined, nextLedger, PAGE_SIZE, scanPages } from './paging.js';
import { createMatcher } from './tuned.js';

const WAYS = 8;
/** As large as stealthscan's. From 1,000 to 4,000 its time in Node is the same, and a browser pays more for a request. */
const REPLY_SIZE = 4000;

export function split({ oldestLedger, latestLedger }, ways = WAYS) {
  const edge = (i) => oldestLedger + Math.floor(((latestLedger - oldestLedger + 1) * i) / ways);
  return Array.from({ length: ways }, (_, i) => ({ from: edge(i), to: edge(i + 1) - 1 }));
}

/** Finds the range and the page limit in one round trip. A server checks the limit before the start, and names it as it refuses. */
export async function learn(transport, { contracts }) {
  const [health, probe] = await Promise.all([
    transport.post(JSON.stringify({ jsonrpc: '2.0', id: 1, method: 'getHealth' })),
    transport.post(getEvents(contracts, { startLedger: 1, limit: REPLY_SIZE })),
  ]);
  const { oldestLedger, latestLedger } = JSON.parse(health).result;
  const [, pageLimit = REPLY_SIZE] = probe.match(/limit must not exceed (\d+)/) ?? [];
  return { oldestLedger, latestLedger, pageLimit: Number(pageLimit) };
}

/** A cursor cannot be given an end, and would run into the next span. So each request starts at a ledger. */
async function* spanPages(transport, { contracts, pageLimit }, { from, to }) {
  const limit = Math.min(pageLimit, REPLY_SIZE);
  const ask = (startLedger) =>
    startLedger <= to && transport.post(getEvents(contracts, { startLedger, endLedger: to + 1, limit }));
  for (let next = ask(from), seen = ''; next; ) {
    const text = await next;
    const cursor = cursorOf(text);
    if (cursor <= seen) throw new Error('one ledger fills a whole reply, which the parallel peer cannot page');
    next = ask(nextLedger(cursor));
    await transport.flush();
    const events = JSON.parse(text).result.events.filter(({ id }) => id > seen);
    seen = cursor;
    for (let at = 0; at < events.length; at += PAGE_SIZE) yield events.slice(at, at + PAGE_SIZE);
  }
}

export async function scanSpans(transport, { chain, tag, spans }) {
  const match = createMatcher(chain.keys, tag, 'events');
  return joined(await Promise.all(spans.map((span) => scanPages(spanPages(transport, chain, span), match))));
}
