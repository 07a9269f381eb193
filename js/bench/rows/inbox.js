// The inbox: a first sync, a reopening, and large stores.
import { randomUUID } from 'node:crypto';
import { join } from 'node:path';
import { median } from '../harness/bench.js';
import { inChromium } from '../harness/browsers.js';
import { atMost, count, figure, megabytes, ms, raceTable, times, under } from '../harness/figures.js';
import { inNode, output, scratch } from '../harness/platforms.js';
import { OURS, sharing } from './entries.js';

const COLD = { passes: 1 };
/** Ten times the cost for ten times the size, and a tenth for noise. */
const IN_PROPORTION = 11;

export const newStore = () => join(scratch, randomUUID());

/** Keeps the answers from a trial, whose memory they would swell. */
const unprompted = (on) => (spec) => on({ ...spec, chain: { ...spec.chain, payments: undefined } });
export const withNewStore = (on) => (spec) => unprompted(on)({ ...spec, store: newStore() });

const HOSTS = {
  node: { name: 'Node, a file', on: inNode },
  chromium: { name: 'Chromium, IndexedDB', on: inChromium },
};

/** The page's line for a figure of each host. */
const inBoth = (what, figures) => ({ inbox: [[`${what}: Node; Chromium`, figures.map(ms).join('; ')]] });

/** A chain on which every announcement is a payment. */
export const paidChain = (bench, payments, flags) =>
  bench.chain({ announcements: payments, payments: bench.scaled(payments), ...flags });

/** A short chain, so that the time goes to the recipients and not to matching. */
const crowdedChain = (bench, recipients) => bench.chain({ announcements: 100, recipients: bench.scaled(recipients) });

/** Returns a file that holds a chain's synced inbox. */
async function filledStore(bench, chain) {
  const store = newStore();
  await bench.race({ fill: { name: 'the inbox', contender: 'sync', chain, store, once: true } }, COLD);
  return store;
}

export async function sync(bench) {
  const chains = {
    rpc: await bench.chain({ announcements: 200_000 }),
    packs: await bench.packedChain({ announcements: 1_000_000 }),
  };
  const table = [];
  const targets = [];
  for (const [source, chain] of Object.entries(chains)) {
    const from = `from ${source === 'rpc' ? 'RPC' : source}`;
    const entries = {
      scan: { ...OURS, name: `a scan ${from}`, source },
      sync: { name: `a sync ${from}, to a file`, contender: 'sync', sources: [source], on: withNewStore(inNode) },
    };
    const results = await bench.race(sharing({ chain }, entries));
    const [head, ...lines] = raceTable(results, { ...results.scan, name: 'the scan' });
    table.push(...(table.length === 0 ? [head] : []), ...lines);
    targets.push(atMost(`time ${from}`, results.sync.ms / results.scan.ms, 1.15, times));
  }
  const line = ["A full sync's time against a scan's: RPC; packs", targets.map(({ measured }) => measured).join('; ')];
  return { title: "An inbox's full sync against a scan, in Node", table, targets, summary: { inbox: [line] } };
}

export async function newestPayment(bench) {
  const chain = await bench.packedChain({ announcements: 1_000_000, bandwidth: '1.6Mbit', latency: '150ms' });
  const { ledger, stealthAddress } = chain.payments.at(-1);
  if (ledger !== chain.latestLedger) throw new Error('the newest ledger holds no payment');
  const entry = { contender: 'newest', chain, sources: ['rpc', 'packs'], newest: stealthAddress, partial: true };
  const results = await bench.race(sharing(entry, HOSTS), COLD);
  const hosts = { Node: results.node, Chromium: results.chromium };
  return {
    title: `An inbox's first payment, with ${count(chain.announcements)} announcements behind it, at 1.6 Mbit/s`,
    table: timeTable(Object.entries(hosts).map(([name, result]) => ({ ...result, name }))),
    note:
      'From `openInbox` on an empty store in memory, to a snapshot with the payment of the newest ledger. ' +
      'RPC and packs share the link, at 150 ms a request. The module is already loaded.',
    targets: Object.entries(hosts).map(([host, result]) => atMost(`in ${host}`, result.ms, 3000, ms)),
    summary: inBoth(`The newest payment, of ${count(chain.announcements)} announcements at 1.6 Mbit/s`, [
      results.node.ms,
      results.chromium.ms,
    ]),
  };
}

const timeTable = (results) => [
  ['host', 'median', 'range'],
  ...results.map((result) => [result.name, ms(result.ms), `${figure(result.leastMs)} to ${figure(result.mostMs)}`]),
];

export async function reopen(bench) {
  const chain = await paidChain(bench, 10_000);
  const entry = { contender: 'reopen', chain, store: await filledStore(bench, chain) };
  const results = Object.values(await bench.race(sharing(entry, HOSTS), COLD));
  return {
    title: `Reopening an inbox of ${count(chain.payments.length)} payments`,
    table: timeTable(results),
    note:
      'From `openInbox` to a snapshot of them all. Node is a fresh process. ' +
      'The page has just filled its store, so its code is warm.',
    targets: results.map((result) => under(result.name, result.ms, 200, ms)),
    summary: inBoth(
      `Reopening ${count(chain.payments.length)} payments`,
      results.map((result) => result.ms),
    ),
  };
}

export async function largeInboxes(bench) {
  const table = [['inbox', 'first sync', 'its peak memory', 'reopening', 'its peak memory']];
  const [targets, lines] = [[], []];
  for (const [what, chainOf, full, sizeOf] of [
    ['payments', paidChain, 100_000, (chain) => chain.payments.length],
    ['recipients', crowdedChain, 10_000, (chain) => chain.keys.length],
  ]) {
    const measure = async (size) => {
      const chain = await chainOf(bench, size);
      // Each reopening finds the store that the sync before it left.
      let store;
      const fill = (spec) => {
        store = newStore();
        return unprompted(inNode)({ ...spec, store });
      };
      const entries = {
        sync: { contender: 'sync', on: fill },
        reopen: { contender: 'reopen', on: (spec) => unprompted(inNode)({ ...spec, store }) },
      };
      const results = await bench.race(sharing({ name: 'the inbox', chain }, entries), COLD);
      const figures = Object.values(results).flatMap((result) => [ms(result.ms), megabytes(result.peakBytes)]);
      table.push([`${count(sizeOf(chain))} ${what}`, ...figures]);
      return results;
    };
    const [small, large] = [await measure(full / 10), await measure(full)];
    const peakBytes = Math.max(large.sync.peakBytes, large.reopen.peakBytes);
    lines.push([
      `${table.at(-1)[0]} in Node: sync; reopening; memory`,
      `${ms(large.sync.ms)}; ${ms(large.reopen.ms)}; ${megabytes(peakBytes)}`,
    ]);
    if (what === 'payments') targets.push(atMost(`peak memory, for ${table.at(-1)[0]}`, peakBytes, 200e6, megabytes));
    const growth = (field) => Math.max(...Object.keys(large).map((stage) => large[stage][field] / small[stage][field]));
    targets.push(
      atMost(`time, for ten times the ${what}`, growth('ms'), IN_PROPORTION, times),
      atMost(`peak memory, for ten times the ${what}`, growth('peakBytes'), IN_PROPORTION, times),
    );
  }
  return {
    title: 'Large inboxes against a tenth of each, in Node',
    table,
    note: "The store is a file, and the memory is the whole process's. Each target takes the worse of the two stages.",
    targets,
    summary: { inbox: lines },
  };
}

export async function manyKeys(bench) {
  const chain = await crowdedChain(bench, 10_000);
  const hosts = Object.entries(HOSTS).map(([key, { name, on }]) => [key, { name, on: withNewStore(on) }]);
  const results = Object.values(
    await bench.race(sharing({ contender: 'addKeys', chain }, Object.fromEntries(hosts)), COLD),
  );
  const middle = (result, field) => median(result.passes.map((pass) => pass[field]));
  return {
    title: `Adding ${count(chain.keys.length)} keys to an inbox`,
    table: [
      ['host', 'time', 'longest block', 'longest block in the sync that follows'],
      ...results.map((result) => [
        result.name,
        ...['ms', 'blockMs', 'syncBlockMs'].map((field) => ms(middle(result, field))),
      ]),
    ],
    note: 'A block is the wait between two ticks of a 1 ms timer on the same thread, with no workers.',
    targets: results.map((result) => under(`longest block: ${result.name}`, middle(result, 'blockMs'), 50, ms)),
    summary: inBoth(
      `Adding ${count(chain.keys.length)} keys`,
      results.map((result) => middle(result, 'ms')),
    ),
  };
}

/** Runs host's BenchmarkInbox, which has sizes of its own. A smoke run takes the smallest. */
export async function inboxInGo({ runs, scale }) {
  const sizes = scale === 1 ? '' : '/^payments=10,recipients=1000$';
  const flags = ['-run=^$', `-bench=^BenchmarkInbox$${sizes}`, `-benchtime=${runs}x`];
  const text = await output('go', ['test', './host', ...flags]);
  const timings = /payments=(\d+),recipients=(\d+)\/sync\S*\s+\d+\s+(\d+) ns.*?\/reopen\S*\s+\d+\s+(\d+) ns/gs;
  const lines = [...text.matchAll(timings)].map(([, payments, recipients, ...nanoseconds]) => [
    recipients === '1' ? `${count(payments)} payments` : `${count(recipients)} recipients`,
    ...nanoseconds.map((time) => ms(time / 1e6)),
  ]);
  if (lines.length === 0) throw new Error(`BenchmarkInbox printed no timings: ${text}`);
  // The sizes come in pairs, of which the second is ten times the first.
  const large = lines.filter((_, i) => i % 2 === 1);
  return {
    title: 'Large inboxes in Go, under wazero, with a store in memory',
    table: [['inbox', 'first sync', 'reopening'], ...lines],
    targets: [],
    summary: { inbox: large.map(([size, ...stages]) => [`${size} in Go: sync; reopening`, stages.join('; ')]) },
  };
}
