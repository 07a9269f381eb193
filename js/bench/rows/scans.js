// Whole scans, beside the peers.
import { inChromium, inFirefox } from '../harness/browsers.js';
import { atLeast, atMost, count, figure, ms, raceTable, times } from '../harness/figures.js';
import { inNode } from '../harness/platforms.js';
import {
  BASELINE,
  DOWNLOAD,
  NATIVE,
  OURS,
  PARALLEL,
  PARALLEL_WORKERS,
  sharing,
  TUNED,
  TWO_WORKERS,
  WAZERO,
} from './entries.js';

const SCHEME_2 = { announcements: 200_000 };
const SCHEME_1 = { announcements: 20_000, senders: 'legacy' };
const ON_ONE_THREAD = { ours: OURS, tuned: TUNED, parallel: PARALLEL };
const WITH_WORKERS = { workers: TWO_WORKERS, parallelWorkers: PARALLEL_WORKERS };
const IN_GO = { wazero: WAZERO, native: NATIVE };
const PLATFORMS = { Node: inNode, Chromium: inChromium, Firefox: inFirefox };

/** For each of our entries, the parallel peer that has as many workers. */
const RIVALS = { ours: 'parallel', workers: 'parallelWorkers' };
const CHARTED = ['baseline', 'tuned', 'parallel', 'parallelWorkers', 'ours', 'workers'];

/** `share` shortens its chain. */
const baseline = async (bench, workload, share) => ({
  ...BASELINE,
  once: true,
  chain: await bench.chain({ ...workload, share }),
});

/** `goals` gives, for some entries, the least speed against the tuned peer. */
function againstPeers(title, results, goals, { charted = false } = {}) {
  const speed = (key, peer = 'tuned') => results[key].rate / results[peer].rate;
  const suffix = (key) => (key === 'workers' ? ', 2 workers' : '');
  const raced = (key) => key in results;
  const ourKeys = Object.keys(RIVALS).filter(raced);
  const rivalry = (key) => times(speed(key, RIVALS[key]));
  return {
    title,
    table: raceTable(results, results.tuned),
    note: `Against the parallel peer: ${ourKeys.map((key) => rivalry(key) + suffix(key)).join('; ')}.`,
    targets: [
      ...Object.entries(goals).map(([key, goal]) =>
        atLeast(`against the tuned peer${suffix(key)}`, speed(key), goal, times),
      ),
      ...(results.workers?.on === inChromium
        ? [atMost("the page's tasks over 50 ms, 2 workers", results.workers.longTasks.length, 0, count)]
        : []),
    ],
    summary: {
      scans: ourKeys.map((key) => [
        key === 'ours' ? title : '… with 2 workers',
        count(results[key].rate),
        times(speed(key)),
        rivalry(key),
      ]),
    },
    ...(charted && {
      bars: CHARTED.filter(raced).map((key) => ({ kind: key, speed: Number(speed(key).toPrecision(3)) })),
    }),
  };
}

export const rpcIn = (platform) => async (bench) => {
  const chain = await bench.chain(SCHEME_2);
  const others = {
    Node: async () => ({ baseline: await baseline(bench, SCHEME_2, 0.1), ...IN_GO, floor: DOWNLOAD }),
    Chromium: () => WITH_WORKERS,
  };
  const entries = { ...ON_ONE_THREAD, ...(await others[platform]?.()) };
  const results = await bench.race(sharing({ chain, on: PLATFORMS[platform] }, entries));
  const title = `${count(chain.announcements)} scheme 2, ${platform}`;
  return againstPeers(title, results, { ours: platform === 'Node' ? 3.5 : 2 }, { charted: platform === 'Node' });
};

export const legacyIn = (platform) => async (bench) => {
  const chain = await bench.chain(SCHEME_1);
  const isNode = platform === 'Node';
  const entries = { ...ON_ONE_THREAD, ...WITH_WORKERS };
  if (isNode) entries.baseline = await baseline(bench, SCHEME_1, 0.025);
  const results = await bench.race(sharing({ chain, on: PLATFORMS[platform] }, entries));
  const goals = isNode ? { ours: 2, workers: 3.4 } : { ours: 2.5, workers: 4.4 };
  return againstPeers(`${count(chain.announcements)} scheme 1, ${platform}`, results, goals, { charted: isNode });
};

export async function memory(bench) {
  const chain = await bench.chain(SCHEME_2);
  const results = await bench.race(sharing({ chain, source: 'memory' }, { ...ON_ONE_THREAD, ...IN_GO }));
  return againstPeers(`${count(chain.announcements)} scheme 2 from memory`, results, { ours: 4 });
}

export async function cold(bench) {
  const chain = await bench.chain({ announcements: 100_000, latency: '100ms', pageLimit: 1000 });
  // The tuned peer's time is nearly all waiting, which varies little.
  const entries = {
    ...ON_ONE_THREAD,
    tuned: { ...TUNED, once: true },
    oursAtEight: { ...OURS, name: 'stealthscan, 8 requests', concurrency: 8 },
    learnerAtEight: { ...PARALLEL, name: 'parallel peer, not told the range', learns: true },
    learnerAtMost: { ...PARALLEL, name: 'the same, 32 requests', learns: true, concurrency: 32 },
  };
  const results = await bench.race(sharing({ chain }, entries), { passes: 1 });
  const title = `${count(chain.announcements)} scheme 2, cold, 100 ms a page of 1,000`;
  const row = againstPeers(title, results, { ours: 10 }, { charted: true });
  const { ours, parallel, oursAtEight, learnerAtEight, learnerAtMost } = results;
  row.targets.push(
    atLeast('against the parallel peer', parallel.ms / ours.ms, 1.6, times),
    atLeast('at 8 requests, against a parallel peer that must learn', learnerAtEight.ms / oursAtEight.ms, 1, times),
  );
  row.summary.history = [
    ['The cold scan, at 8 requests', ms(oursAtEight.ms), `parallel peer, not told the range ${ms(learnerAtEight.ms)}`],
    ['… at up to 32', ms(ours.ms), `the same peer at 32 ${ms(learnerAtMost.ms)}`],
  ];
  return row;
}

export async function recipients(bench) {
  const chain = await bench.chain({ announcements: 10_000, recipients: 100 });
  const results = await bench.race(sharing({ chain }, ON_ONE_THREAD));
  return againstPeers(`${count(chain.announcements)} scheme 2, 100 keys`, results, { ours: 2 });
}

export async function packs(bench) {
  const chain = await bench.packedChain({ announcements: 1_000_000 });
  const fromRpc = { source: 'rpc', chain: await bench.chain(SCHEME_2) };
  const peers = sharing(fromRpc, { tuned: TUNED, parallel: PARALLEL, parallelWorkers: PARALLEL_WORKERS });
  const entries = { ours: OURS, workers: TWO_WORKERS, ...peers, ...IN_GO, rpc: { ...OURS, ...fromRpc, once: true } };
  entries.rpc.name += ', from RPC';
  const results = await bench.race(sharing({ chain, source: 'packs' }, entries));
  const title = `${count(chain.announcements)} scheme 2 from packs; peers from RPC`;
  const row = againstPeers(title, results, { workers: 14 }, { charted: true });

  const bytesEach = (result) => result.bytes / result.chain.announcements;
  const [packed, paged] = [bytesEach(results.ours), bytesEach(results.rpc)];
  row.targets.push(atMost('bytes an announcement', packed, 48, figure));
  row.summary.history = [['Bytes an announcement, from packs', figure(packed), `${figure(paged)} from RPC`]];
  return row;
}
