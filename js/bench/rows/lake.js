// The ledger lake, whose benchmark is a Go module of its own.
import { root } from '../../examples/devnet.js';
import { atLeast, atMost, count } from '../harness/figures.js';
import { output } from '../harness/platforms.js';

const [OURS, PEER] = ['stealthscan, default', 'BufferedStorageBackend, 512 workers, raw stream and byte search'];

/** The program has more contenders, which take minutes. This peer is its fastest. */
export async function lake({ scale }) {
  const ledgers = Math.max(Math.round(8000 * scale), 20);
  const flags = [`-ledgers=${ledgers}`, `-announcements=${Math.ceil(ledgers / 10)}`, `-only=${OURS}|${PEER}`];
  const lines = (await output('go', ['run', '.', ...flags], { cwd: `${root}host/bench/lake` })).trim().split('\n');
  const table = lines.filter((line) => /^\| [^-]/.test(line)).map((line) => line.slice(2, -2).split(' | '));
  const cell = (contender, heading) =>
    Number.parseFloat(table.find(([name]) => name === contender)[table[0].indexOf(heading)]);
  const rateAndMemory = (name) => `${count(cell(name, 'ledgers a second'))} in ${count(cell(name, 'peak memory'))} MB`;
  return {
    title: `${count(ledgers)} ledgers from a lake, on the command line`,
    table,
    note: lines[0],
    summary: {
      history: [
        ['Ledgers a second from a lake', rateAndMemory(OURS), `Stellar's reader, tuned: ${rateAndMemory(PEER)}`],
      ],
    },
    targets: [
      atLeast('ledgers a second', cell(OURS, 'ledgers a second'), 700, count),
      atMost('peak memory', cell(OURS, 'peak memory'), 256, (size) => `${size} MB`),
    ],
  };
}
