// The ledger lake, whose benchmark is a Go module of its own.
import { root } from '../../examples/devnet.js';
import { atLeast, atMost, count } from '../harness/figures.js';
import { output } from '../harness/platforms.js';

export async function lake({ scale }) {
  const ledgers = Math.max(Math.round(8000 * scale), 20);
  const flags = [`-ledgers=${ledgers}`, `-announcements=${Math.ceil(ledgers / 10)}`];
  const lines = (await output('go', ['run', '.', ...flags], { cwd: `${root}host/bench/lake` })).trim().split('\n');
  const table = lines.filter((line) => /^\| [^-]/.test(line)).map((line) => line.slice(2, -2).split(' | '));
  const ours = table.find(([name]) => name === 'stealthscan, default');
  const cell = (heading) => Number.parseFloat(ours[table[0].indexOf(heading)]);
  return {
    title: `${count(ledgers)} ledgers from a lake, on the command line`,
    table,
    note: lines[0],
    targets: [
      atLeast('ledgers a second', cell('ledgers a second'), 700, count),
      atMost('peak memory', cell('peak memory'), 256, (size) => `${size} MB`),
    ],
  };
}
