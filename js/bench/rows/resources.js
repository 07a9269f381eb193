// The memory of long scans.
import { command } from '../../examples/devnet.js';
import { atMost, count, megabytes, ms, times, under } from '../harness/figures.js';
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
  const [targets, lines] = [[], []];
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
    lines.push([
      `Peak memory for ${count(large.chain.announcements)}, in ${host}`,
      megabytes(large.peakBytes),
      `${megabytes(small.peakBytes)} for a tenth`,
    ]);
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
  return { title, table, targets, summary: { history: lines } };
}
