// What a source costs with no scan at all.
import { getEvents } from '../peers/paging.js';
import { connect } from '../peers/transport.js';

const IN_FLIGHT = 8;
const MAX_LEDGERS = 10_000;
const LEAST_EVENT_BYTES = 500;

function checked(chain, bytes) {
  if (bytes < LEAST_EVENT_BYTES * chain.announcements) throw new Error(`the download was short: ${bytes} bytes`);
  return { bytes };
}

/** Asks for nearly full pages, as many at once as a scan does by default. It knows that the chain is evenly filled. */
export function download({ chain }) {
  const { contracts, oldestLedger, latestLedger, announcements, pageLimit: limit } = chain;
  const drainReply = connect(chain.rpc).drain;
  const ledgersEach = (latestLedger - oldestLedger + 1) / announcements;
  const span = Math.min(Math.floor(0.98 * limit * ledgersEach), MAX_LEDGERS);
  return async () => {
    let next = oldestLedger;
    let bytes = 0;
    async function lane() {
      while (next <= latestLedger) {
        const startLedger = next;
        next += span;
        const size = await drainReply(getEvents(contracts, { startLedger, endLedger: next, limit }));
        bytes += size;
      }
    }
    await Promise.all(Array.from({ length: IN_FLIGHT }, lane));
    return checked(chain, bytes);
  };
}

export async function drain({ chain, waitMs }) {
  const source = await (await import('./paced.js')).pacedSource(chain, waitMs);
  return async () => {
    let announcements = 0;
    for await (const _ of source()) announcements++;
    return { announcements };
  };
}
