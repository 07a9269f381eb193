// Whole scans, beside the peers.
import { inChromium } from '../harness/chromium.js';
import { atLeast, atMost, count, percent, raceTable, times } from '../harness/figures.js';
import { BASELINE, BY_CURSOR, DOWNLOAD, NATIVE, OURS, sharing, TUNED, TWO_WORKERS, WAZERO } from './entries.js';

const SCHEME_2 = { announcements: 200_000 };
const SCHEME_1 = { announcements: 20_000, senders: 'legacy' };
const IN_GO = { wazero: WAZERO, native: NATIVE };

const peers = async (bench, workload, share) => ({
  tuned: TUNED,
  baseline: { ...BASELINE, chain: await bench.chain({ ...workload, share }) },
});

/** `goals` gives, for some entries, the least speed against the tuned peer. */
function againstTuned(title, results, goals) {
  const speed = (key) => results[key].rate / results.tuned.rate;
  const charted = ['baseline', 'tuned', 'ours', 'workers'].filter((key) => key in results);
  return {
    title,
    table: raceTable(results, results.tuned),
    targets: [
      ...Object.entries(goals).map(([key, goal]) =>
        atLeast(`speed against the tuned peer${key === 'workers' ? ', with 2 workers' : ''}`, speed(key), goal, times),
      ),
      ...(results.workers?.on === inChromium
        ? [atMost("the page's tasks over 50 ms, with 2 workers", results.workers.longTasks.length, 0, count)]
        : []),
    ],
    bars: charted.map((key) => ({ kind: key, speed: Number(speed(key).toPrecision(3)) })),
  };
}

async function schemeTwo(bench, where, common, others) {
  const chain = await bench.chain(SCHEME_2);
  const entries = { ours: OURS, ...others, download: DOWNLOAD, byCursor: BY_CURSOR };
  const results = await bench.race(sharing({ chain, ...common }, entries));
  const share = (floor) => percent(floor.ms / results.tuned.ms);
  return {
    ...againstTuned(`${count(chain.announcements)} scheme 2 from RPC, in ${where}`, results, { ours: 2 }),
    note: `Downloading alone takes ${share(results.download)} of the tuned peer's time, or ${share(results.byCursor)} by cursor.`,
  };
}

async function schemeOne(bench, where, common, others) {
  const chain = await bench.chain(SCHEME_1);
  const entries = { ours: OURS, workers: TWO_WORKERS, ...others, download: DOWNLOAD };
  const results = await bench.race(sharing({ chain, ...common }, entries));
  const title = `${count(chain.announcements)} scheme 1 with legacy tags, in ${where}`;
  return againstTuned(title, results, { ours: 2, workers: 3.4 });
}

export const rpc = async (bench) => schemeTwo(bench, 'Node', {}, { ...(await peers(bench, SCHEME_2, 0.1)), ...IN_GO });

export const rpcInChromium = (bench) =>
  schemeTwo(bench, 'Chromium', { on: inChromium }, { workers: TWO_WORKERS, tuned: TUNED });

export const legacy = async (bench) =>
  schemeOne(bench, 'Node', {}, { ...(await peers(bench, SCHEME_1, 0.025)), ...IN_GO });

export const legacyInChromium = (bench) => schemeOne(bench, 'Chromium', { on: inChromium }, { tuned: TUNED });

export async function memory(bench) {
  const chain = await bench.chain(SCHEME_2);
  const floor = { ...DOWNLOAD, name: 'draining the responses' };
  const entries = { ours: OURS, ...(await peers(bench, SCHEME_2, 0.1)), ...IN_GO, floor };
  const results = await bench.race(sharing({ chain, source: 'memory' }, entries));
  return againstTuned(`${count(chain.announcements)} scheme 2 from memory`, results, { ours: 3 });
}

export async function cold(bench) {
  const workload = { announcements: 100_000, latency: '100ms', pageLimit: 1000 };
  const chain = await bench.chain(workload);
  // The others' time is nearly all waiting, which varies little.
  const others = sharing({ once: true }, { ...(await peers(bench, workload, 0.2)), ...IN_GO, download: DOWNLOAD });
  const results = await bench.race(sharing({ chain }, { ours: OURS, ...others }), { passes: 1 });
  const title = `A cold scan of ${count(chain.announcements)}: 100 ms a request, pages of 1,000`;
  return againstTuned(title, results, { ours: 5 });
}

export async function recipients(bench) {
  const workload = { announcements: 20_000, recipients: 100 };
  const chain = await bench.chain(workload);
  const told = { ...OURS, name: "stealthscan, `tags: 'public'`", tags: 'public' };
  const entries = { ours: OURS, told, ...(await peers(bench, workload, 0.025)), ...IN_GO };
  const results = await bench.race(sharing({ chain, source: 'memory' }, entries));
  return againstTuned(`100 recipients, ${count(chain.announcements)} scheme 2 from memory`, results, { ours: 2 });
}

export async function packs(bench) {
  const chain = await bench.packedChain({ announcements: 1_000_000 });
  const tuned = { ...TUNED, name: 'tuned peer, from RPC', source: 'rpc', chain: await bench.chain(SCHEME_2) };
  const entries = { workers: TWO_WORKERS, ours: OURS, tuned, ...IN_GO };
  const results = await bench.race(sharing({ chain, source: 'packs' }, entries));
  return againstTuned(`${count(chain.announcements)} scheme 2 from packs; the peer reads RPC`, results, { workers: 8 });
}
