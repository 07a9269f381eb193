// The ledger lake, whose benchmark is a Go module of its own.
import { root } from '../../examples/devnet.js';
import { atLeast, atMost, count } from '../harness/figures.js';
import { output } from '../harness/platforms.js';

const [OURS, PEER] = ['stealthscan, default', 'BufferedStorageBackend, 512 workers, raw stream and byte search'];
const INDEX = 'stealthscan index --transfers';
const cwd = `${root}host/bench/lake`;

/** Runs some of the program's contenders. `cell` reads a figure from its table. */
async function race(ledgers, contenders, ...more) {
  const flags = [`-ledgers=${ledgers}`, `-announcements=${Math.ceil(ledgers / 10)}`, `-only=${contenders.join('|')}`];
  const lines = (await output('go', ['run', '.', ...flags, ...more], { cwd })).trim().split('\n');
  const table = lines.filter((line) => /^\| [^-]/.test(line)).map((line) => line.slice(2, -2).split(' | '));
  const cell = (contender, heading) =>
    Number.parseFloat(table.find(([name]) => name === contender)[table[0].indexOf(heading)]);
  const rateAndMemory = (name) => `${count(cell(name, 'ledgers a second'))} in ${count(cell(name, 'peak memory'))} MB`;
  return { table, note: lines[0], cell, rateAndMemory };
}

/** The program has more contenders, which take minutes. This peer is its fastest. */
export async function lake({ scale }) {
  const ledgers = Math.max(Math.round(8000 * scale), 20);
  const { table, note, cell, rateAndMemory } = await race(ledgers, [OURS, PEER]);
  return {
    title: `${count(ledgers)} ledgers from a lake, on the command line`,
    table,
    note,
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

/** Returns the milliseconds that each contender takes for one of the six real ledgers, on one core. */
async function realLedgers(scale) {
  const flags = ['-run=^$', '-bench=RealLedgers', '-cpu=1', `-benchtime=${Math.max(Math.round(600 * scale), 6)}x`];
  const said = await output('go', ['test', ...flags, '.'], { cwd });
  const timeOf = (name) => Number(new RegExp(`/${name}\\s+\\d+\\s+(\\d+) ns`).exec(said)[1]) / 1e6;
  return { ours: timeOf('stealthscan'), theirs: timeOf('token_transfer') };
}

export async function transfers({ scale }) {
  const ledgers = 10 * Math.max(Math.round(4000 * scale), 20);
  const whole = await race(ledgers, [INDEX]);
  const tenth = await race(ledgers / 10, [INDEX]);
  const flooded = await race(ledgers / 10, [INDEX], '-flood');
  const memoryOf = ({ cell }) => cell(INDEX, 'peak memory');
  const { ours, theirs } = await realLedgers(scale);
  const named = (name, { table }) => [name, ...table[1].slice(1)];
  const ratio = (value) => `${value.toFixed(2)}×`;
  return {
    title: `The transfers of ${count(ledgers)} ledgers from a lake, on the command line`,
    table: [whole.table[0], named('all', whole), named('a tenth', tenth), named('a tenth, flooded', flooded)],
    note: whole.note,
    summary: {
      history: [
        [
          'Ledgers a second, with `index --transfers`',
          whole.rateAndMemory(INDEX),
          `${count(memoryOf(tenth))} MB for a tenth, and ${count(memoryOf(flooded))} with 1,000 busy accounts announced`,
        ],
        [
          "A real ledger's transfers, on one core",
          `${ours.toFixed(2)} ms`,
          `\`token_transfer\` ${theirs.toFixed(2)} ms`,
        ],
      ],
    },
    targets: [
      atLeast('ledgers a second', whole.cell(INDEX, 'ledgers a second'), 500, count),
      atLeast('against `token_transfer`', theirs / ours, 4, ratio),
      atMost('memory against a tenth', memoryOf(whole) / memoryOf(tenth), 1.25, ratio),
    ],
  };
}
