// Scans of the caller's own announcements, from a source that waits.
import { atLeast, atMost, count, ms, percent, raceTable, times } from '../harness/figures.js';
import { WINDOW } from '../trial/paced.js';
import { BASELINE, NATIVE, OURS, sharing, TUNED, WAZERO } from './entries.js';

const PASSES = { passes: 2 };

const streaming = (entry) => ({ ...entry, contender: 'stream' });

export async function stream(bench) {
  const chain = await bench.decodedChain({ announcements: 10_000 });
  const entries = {
    ours: streaming(OURS),
    tuned: TUNED,
    baseline: BASELINE,
    wazero: streaming(WAZERO),
    native: streaming(NATIVE),
    drain: { name: 'draining the source', contender: 'drain', floor: true },
  };
  const results = await bench.race(sharing({ chain, source: 'stream', waitMs: 15 }, entries));
  return {
    title: `\`scanAnnouncementsStream\` over ${count(chain.announcements)}, with 15 ms before each 1,000`,
    table: raceTable(results, results.tuned),
    targets: [atMost('time against draining the source', results.ours.ms / results.drain.ms, 1.1, times)],
  };
}

export async function pipelined(bench) {
  const chain = await bench.decodedChain({ announcements: 20_000, senders: 'legacy' });
  const pages = Math.ceil(chain.announcements / WINDOW);
  const table = [['host', 'wait for a page', 'sequential', 'pipelined', 'time saved', 'floor: scanning alone']];
  const [targets, lines] = [[], []];
  for (const [host, entry, goal] of [
    ['Node', OURS, 0.4],
    ['Go, wazero', WAZERO, 0.4],
    ['Go, native', NATIVE],
  ]) {
    const common = { ...streaming(entry), chain };
    const { alone } = await bench.race({ alone: { ...common, sequential: true, once: true } }, PASSES);
    const waitMs = Math.round(alone.ms / pages);
    const { sequential, overlapped } = await bench.race(
      sharing({ ...common, waitMs }, { sequential: { sequential: true }, overlapped: {} }),
      PASSES,
    );
    const saved = 1 - overlapped.ms / sequential.ms;
    table.push([host, `${waitMs} ms`, ms(sequential.ms), ms(overlapped.ms), percent(saved), ms(alone.ms)]);
    if (entry === OURS)
      lines.push(['A stream that waits as long as it scans', ms(overlapped.ms), `sequential ${ms(sequential.ms)}`]);
    if (goal) targets.push(atLeast(`time saved in ${host}`, saved, goal, percent));
  }
  return {
    title: 'Pipelined against sequential, when a page takes as long to come as to scan',
    table,
    targets,
    summary: { history: lines },
    note: `${count(chain.announcements)} scheme 1 announcements in pages of 1,000. Perfect overlap would save ${percent(1 - (pages + 1) / (2 * pages))}.`,
  };
}
