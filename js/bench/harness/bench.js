// What a row is given: chains to scan, and a race that checks every contender's answers.
import { once } from 'node:events';
import { writeFileSync } from 'node:fs';
import { createServer } from 'node:http';
import { join } from 'node:path';
import { text } from 'node:stream/consumers';
import { startDevnet } from '../../examples/devnet.js';
import { inNode, scratch } from './platforms.js';

const WEEK_OF_LEDGERS = 120_960;
const PAYMENTS = 100;
const LEAST_ANNOUNCEMENTS = 100;
/** One pass to warm up, and the rest to time. */
const PASSES = 3;

export function median(values) {
  const sorted = values.toSorted((a, b) => a - b);
  return (sorted[(sorted.length - 1) >> 1] + sorted[sorted.length >> 1]) / 2;
}

export class Bench {
  #stops = [];
  /** The name and version of a browser, if a race used one. */
  browser;

  constructor({ runs, scale }) {
    this.runs = runs;
    this.scale = scale;
  }

  scaled(full, least = 3) {
    return Math.max(Math.round(full * this.scale), least);
  }

  /** Starts a server. A `share` below 1 gives a shorter chain of the same density, for a slow contender. */
  async chain({ announcements: full, share = 1, senders = 'public', pageLimit = 10_000, ...flags }) {
    const part = Math.max(share * this.scale, LEAST_ANNOUNCEMENTS / full);
    const announcements = Math.round(full * part);
    const { stop, ...chain } = await startDevnet({
      announcements,
      ledgers: Math.ceil(WEEK_OF_LEDGERS * part),
      payments: Math.max(Math.round(PAYMENTS * part), 3),
      senders,
      interval: 0,
      'page-limit': pageLimit,
      ...flags,
    });
    this.#stops.push(stop);
    return { ...chain, announcements, senders, pageLimit };
  }

  /** The same, with its packs written. */
  async packedChain(options) {
    const chain = await this.chain(options);
    // The server writes its packs when the manifest is first asked for.
    const response = await fetch(`${chain.packs}/manifest.json`);
    const reply = await response.text();
    if (!response.ok) throw new Error(`devnet could not write its packs: ${reply}`);
    return chain;
  }

  /** The same, with its announcements decoded into a file. */
  async decodedChain(options) {
    const chain = await this.chain(options);
    const { init, fetchAnnouncementsStream } = await import('stealthscan/wraith');
    await init();
    const decoded = [];
    const source = fetchAnnouncementsStream('stellar', { sorobanUrl: chain.rpc, contracts: chain.contracts });
    for await (const announcement of source) decoded.push(announcement);
    const decodedFile = join(scratch, `decoded-${new URL(chain.rpc).port}.json`);
    writeFileSync(decodedFile, JSON.stringify(decoded));
    return { ...chain, decodedFile };
  }

  /** Returns a chain whose RPC passes each page's events through a function. */
  async editedChain(chain, edit) {
    const server = createServer(async (request, response) => {
      const body = await text(request);
      const reply = await (
        await fetch(chain.rpc, { method: 'POST', body, headers: { 'content-type': 'application/json' } })
      ).json();
      if (reply.result?.events) reply.result.events = reply.result.events.map(edit);
      response.end(JSON.stringify(reply));
    });
    await once(server.listen(0, '127.0.0.1'), 'listening');
    this.#stops.push(() => server.close());
    return { ...chain, rpc: `http://127.0.0.1:${server.address().port}` };
  }

  /**
   * Gives each entry `runs` fresh processes, in turn, and returns it with its medians, under the same key.
   * An entry is a trial's spec with a `name`, and `on` if it runs elsewhere than in Node. A `floor` scans nothing.
   * One marked `once` gets a single process. A `partial` one stops early, and checks its own answer.
   */
  async race(entries, { passes = PASSES } = {}) {
    const outcomes = Object.fromEntries(Object.keys(entries).map((key) => [key, []]));
    for (let run = 0; run < this.runs; run++) {
      for (const [key, { on = inNode, ...entry }] of Object.entries(entries)) {
        if (entry.once && run > 0) continue;
        const outcome = await on({ ...entry, passes });
        if (entry.chain && !entry.partial) for (const pass of outcome.passes) verify(entry, pass);
        this.browser ??= outcome.browser;
        outcomes[key].push(outcome);
      }
    }
    return Object.fromEntries(Object.entries(entries).map(([key, entry]) => [key, summarize(entry, outcomes[key])]));
  }

  stop() {
    for (const stop of this.#stops.splice(0)) stop();
  }
}

/** Throws unless a pass found the planted payments, in order, and nothing else. */
export function verify({ name, floor, chain }, { matches, announcements = chain.announcements }) {
  if (announcements !== chain.announcements) {
    throw new Error(`${name} read ${announcements} announcements, and the chain has ${chain.announcements}`);
  }
  const listed = (payments) => payments.map((payment) => `${payment.metaAddress} ${payment.stealthAddress}`).join();
  if (!floor && listed(matches) !== listed(chain.payments)) {
    throw new Error(`the ${matches.length} matches of ${name} are not the ${chain.payments.length} planted payments`);
  }
}

function summarize(entry, outcomes) {
  const times = outcomes.flatMap(({ passes }) => passes.slice(passes.length > 1 ? 1 : 0).map((pass) => pass.ms));
  const ms = median(times);
  return {
    ...entry,
    ms,
    passes: outcomes.flatMap((outcome) => outcome.passes),
    leastMs: Math.min(...times),
    mostMs: Math.max(...times),
    firstMs: median(outcomes.map(({ passes }) => passes[0].ms)),
    rate: (1000 * entry.chain?.announcements) / ms,
    longTasks: outcomes.flatMap((outcome) => outcome.longTasks ?? []),
    bytes: outcomes[0].passes[0].bytes,
    firstMatchMs: outcomes[0].passes[0].firstMatchMs,
    firstCheckpointMs: outcomes[0].passes[0].firstCheckpointMs,
    peakBytes: median(outcomes.map((outcome) => outcome.peakBytes)),
    moduleBytes: Math.max(...outcomes.map((outcome) => outcome.moduleBytes)),
  };
}
