// How the tuned peer and the baseline read: by cursor, 1,000 events at a time, asking for the next page before they scan this one.

export const PAGE_SIZE = 1000;
const ANNOUNCE = 'AAAADwAAAAhhbm5vdW5jZQ==';
const END_OF_LEDGER = '-4294967295';

const ledgerOf = (id) => Number(BigInt(id.slice(0, 19)) >> 32n);

/** The first ledger that a cursor has not finished. */
export const nextLedger = (cursor) => ledgerOf(cursor) + Number(cursor.endsWith(END_OF_LEDGER));

/** Picks the cursor from a reply's end, so the next request does not wait for the parse. */
export function cursorOf(text) {
  const [, cursor] = text.slice(-512).match(/"cursor":"([\d-]+)"/) ?? [];
  if (!cursor) throw new Error(`getEvents failed: ${text.slice(0, 200)}`);
  return cursor;
}

export function getEvents(contractIds, { cursor, limit, ...range }) {
  const filters = [{ type: 'contract', contractIds, topics: [[ANNOUNCE, '**']] }];
  const params = { ...range, filters, pagination: { cursor, limit } };
  return JSON.stringify({ jsonrpc: '2.0', id: 1, method: 'getEvents', params });
}

/** Yields each reply's text. */
export async function* replies(transport, { contracts, oldestLedger, latestLedger }) {
  const ask = (start) => transport.post(getEvents(contracts, { ...start, limit: PAGE_SIZE }));
  let next = ask({ startLedger: oldestLedger });
  while (next) {
    const text = await next;
    const cursor = cursorOf(text);
    next = nextLedger(cursor) > latestLedger ? undefined : ask({ cursor });
    await transport.flush();
    yield text;
  }
}

export async function* pages(transport, chain) {
  for await (const text of replies(transport, chain)) yield JSON.parse(text).result.events;
}

/** Gathers a stream of decoded announcements into pages, and starts on the next before it yields this one. */
export async function* gather(source) {
  const iterator = source[Symbol.asyncIterator]();
  async function take() {
    const page = [];
    while (page.length < PAGE_SIZE) {
      const { value, done } = await iterator.next();
      if (done) break;
      page.push(value);
    }
    return page;
  }
  for (let page = await take(); page.length > 0; ) {
    const next = take();
    yield page;
    page = await next;
  }
}

export async function scanPages(source, match) {
  const outcome = { matches: [], announcements: 0 };
  for await (const page of source) {
    outcome.announcements += page.length;
    outcome.matches.push(...match(page));
    if (outcome.matches.length > 0) outcome.firstMatchAt ??= performance.now();
  }
  return outcome;
}

/** Joins the outcomes of spans that follow one another. */
export const joined = (outcomes) => ({
  matches: outcomes.flatMap(({ matches }) => matches),
  announcements: outcomes.reduce((sum, { announcements }) => sum + announcements, 0),
  firstMatchAt: Math.min(...outcomes.map(({ firstMatchAt = Infinity }) => firstMatchAt)),
});
