// The server's replies, held in memory. The peers and stealthscan ask for different pages of the same bytes.
import { replies } from '../peers/paging.js';
import { asciiText, connect } from '../peers/transport.js';

/** What a socket hands to Node at once. */
const CHUNK_SIZE = 64 << 10;
const MAX_LEDGERS = 10_000;

/** A peer's transport. Its requests are the same every time, so each gets its recorded reply, in one piece. */
export async function replay(chain, scan) {
  const server = connect(chain.rpc);
  const recorded = new Map();
  async function record(body) {
    const text = await server.post(body);
    recorded.set(body, Buffer.from(text, 'latin1'));
    return text;
  }
  await scan({ ...server, post: record });
  return { post: (body) => asciiText(recorded.get(body)), flush() {} };
}

/** A `fetch` for stealthscan. Its ranges depend on timing, so each reply is sliced from the events, with no copy. */
export async function memoryFetch(chain) {
  const server = connect(chain.rpc);
  const events = await loadEvents(server, chain);
  const answers = {};
  for (const method of ['getHealth', 'getNetwork']) {
    answers[method] = Buffer.from(await server.post(JSON.stringify({ jsonrpc: '2.0', id: 1, method })));
  }
  async function fetch(_url, { body }) {
    const request = JSON.parse(body);
    return respond(request.method === 'getEvents' ? page(events, request) : [answers[request.method]]);
  }
  // Node loads Response at its first use.
  await respond([]).arrayBuffer();
  return fetch;
}

async function loadEvents(server, chain) {
  const ids = [];
  const offsets = [0];
  const buffers = [];
  let window;
  for await (const text of replies(server, chain)) {
    const { events, cursor: _, ...rest } = JSON.parse(text).result;
    const texts = events.map((event) => `${JSON.stringify(event)},`);
    const joined = texts.join('');
    if (!text.includes(joined.slice(0, -1))) throw new Error("the events in memory are not the server's bytes");
    for (const [i, event] of events.entries()) {
      ids.push(event.id);
      offsets.push(offsets.at(-1) + texts[i].length);
    }
    buffers.push(Buffer.from(joined));
    window = rest;
  }
  return { ids, offsets, window, bytes: Buffer.concat(buffers) };
}

const endOfLedger = (ledger) => `${String((BigInt(ledger + 1) << 32n) - 1n).padStart(19, '0')}-4294967295`;

function countUpTo(ids, id) {
  let [low, high] = [0, ids.length];
  while (low < high) {
    const middle = (low + high) >> 1;
    if (ids[middle] <= id) low = middle + 1;
    else high = middle;
  }
  return low;
}

function page({ ids, offsets, window, bytes }, { id, params }) {
  const { cursor: after, limit } = params.pagination;
  const firstLedger = params.startLedger ?? Number(BigInt(after.slice(0, 19)) >> 32n);
  const end = endOfLedger(
    Math.min(params.endLedger ?? Infinity, firstLedger + MAX_LEDGERS, window.latestLedger + 1) - 1,
  );
  const from = countUpTo(ids, after ?? endOfLedger(firstLedger - 1));
  const to = Math.min(countUpTo(ids, end), from + limit);
  const cursor = to - from === limit ? ids[to - 1] : end;
  return [
    Buffer.from(`{"jsonrpc":"2.0","id":${id},"result":{"events":[`),
    ...(to > from ? [bytes.subarray(offsets[from], offsets[to] - 1)] : []),
    Buffer.from(`],${JSON.stringify({ cursor, ...window }).slice(1)}}`),
  ];
}

function respond(pieces) {
  const start = (controller) => {
    for (const piece of pieces) {
      for (let at = 0; at < piece.length; at += CHUNK_SIZE) controller.enqueue(piece.subarray(at, at + CHUNK_SIZE));
    }
    controller.close();
  };
  return new Response(new ReadableStream({ start }));
}
