// What a server pays for its keys on each of Go's engines, beside the first release.
import { atLeast, count, ms, times } from '../harness/figures.js';
import { inFirstReleaseGo } from '../harness/first-release.js';
import { NATIVE, sharing, WAZERO } from './entries.js';

const WORKLOADS = [
  { scheme: 1, recipients: 1, announcements: 20_000, goal: 1.5 },
  { scheme: 1, recipients: 1000, announcements: 400, goal: 4 },
  { scheme: 2, recipients: 1, announcements: 200_000 },
  { scheme: 2, recipients: 1000, announcements: 4000 },
];

export async function keys(bench) {
  const table = [['scheme', 'keys', 'announcements', 'wazero', 'native', "the first release's native"]];
  const [lines, targets] = [[], []];
  for (const { scheme, recipients, announcements, goal } of WORKLOADS) {
    const senders = scheme === 1 ? 'legacy' : 'public';
    const chain = await bench.chain({ announcements, senders, recipients: bench.scaled(recipients, 1), payments: 10 });
    const native = { ...NATIVE, once: !goal };
    const entries = { wazero: WAZERO, native, first: { ...native, name: 'the first release', on: inFirstReleaseGo } };
    // Go's code needs no warming up.
    const results = await bench.race(sharing({ chain }, entries), { passes: 1 });
    const gain = results.first.ms / results.native.ms;
    const workload = [String(scheme), count(chain.keys.length)];
    table.push([...workload, count(chain.announcements), ...Object.values(results).map((result) => ms(result.ms))]);
    lines.push([...workload, count(results.wazero.rate), count(results.native.rate), times(gain)]);
    if (goal) targets.push(atLeast(`native against the first release, for ${count(recipients)}`, gain, goal, times));
  }
  return { title: 'One key and many, in Go, from RPC', table, targets, summary: { keys: lines } };
}
