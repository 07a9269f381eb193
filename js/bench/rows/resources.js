// The memory and the traffic of long scans.
import { command } from '../../examples/devnet.js';
import { atMost, count, figure, megabytes, ms, times, under } from '../harness/figures.js';
import { inGo } from '../harness/platforms.js';
import { OURS, sharing } from './entries.js';

const MODULE_LIMIT = 64e6;

export async function scaling(bench) {
  const chains = {
    small: await bench.chain({ announcements: 200_000 }),
    large: await bench.chain({ announcements: 2_000_000 }),
    flood: await bench.chain({ announcements: 20_000, 'metadata-size': 16 << 10 }),
  };
  const entries = Object.fromEntries(Object.entries(chains).map(([key, chain]) => [key, { chain }]));
  const commandLine = { name: 'the command line', contender: 'command', on: inGo, command };
  // The first run on a machine compiles the module, and later ones find it cached.
  await bench.race({ first: { ...commandLine, chain: chains.small, once: true } }, { passes: 1 });

  const table = [['host', 'announcements', 'time', 'peak memory', "the module's memory"]];
  const targets = [];
  for (const [host, entry] of [
    ['Node', { ...OURS, watchModule: true }],
    ['the command line', commandLine],
  ]) {
    const results = await bench.race(sharing(entry, entries), { passes: 1 });
    const { small, large, flood } = results;
    for (const result of Object.values(results)) {
      const size = count(result.chain.announcements) + (result === flood ? ' of 16 KB' : '');
      const module = entry.watchModule ? megabytes(result.moduleBytes) : 'not measured';
      table.push([host, size, ms(result.ms), megabytes(result.peakBytes), module]);
    }
    targets.push(
      atMost(`peak memory, in ${host}`, large.peakBytes / small.peakBytes, 1.2, times),
      atMost(`time, in ${host}`, large.ms / small.ms, 11, times),
    );
    if (entry.watchModule) {
      targets.push(
        under("the module's memory", Math.max(small.moduleBytes, large.moduleBytes), MODULE_LIMIT, megabytes),
        under("the module's memory in a flood of 16 KB announcements", flood.moduleBytes, MODULE_LIMIT, megabytes),
      );
    }
  }
  const title = `${count(chains.large.announcements)} announcements against ${count(chains.small.announcements)}`;
  return { title, table, targets };
}

export async function traffic(bench) {
  const chain = await bench.packedChain({ announcements: 1_000_000 });
  const entries = sharing({ ...OURS, chain, once: true }, { packs: { source: 'packs' }, RPC: { source: 'rpc' } });
  const results = await bench.race(entries, { passes: 1 });
  const each = ({ bytes }) => bytes / chain.announcements;
  return {
    title: `Bytes downloaded to scan ${count(chain.announcements)} announcements`,
    table: [
      ['source', 'in all', 'bytes an announcement'],
      ...Object.entries(results).map(([source, result]) => [source, megabytes(result.bytes), figure(each(result))]),
    ],
    targets: [atMost('bytes an announcement, from packs', each(results.packs), 48, figure)],
  };
}
