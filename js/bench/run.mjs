// The side-by-side benchmark. docs/performance.md gives the method.
import { existsSync } from 'node:fs';
import { parseArgs } from 'node:util';
import { command, root } from '../examples/devnet.js';
import { Bench } from './harness/bench.js';
import { describeMachine } from './harness/machine.js';
import { rowText, write } from './harness/report.js';
import { rows } from './rows/index.js';

const NAMES = Object.keys(rows);
const USAGE = `usage: node js/bench/run.mjs [--only NAME,…] [--runs N] [--scale SHARE] [--write]
  --only   run these rows: ${NAMES.join(', ')}
  --runs   give each contender N processes (default: each row's own, from 1 to 7)
  --scale  shrink the workloads to this share, for a smoke run. Targets are then not judged
  --write  put each row's results in docs/performance.md as it ends`;

function readArguments() {
  const { values } = parseArgs({
    options: {
      only: { type: 'string', default: NAMES.join() },
      runs: { type: 'string' },
      scale: { type: 'string', default: '1' },
      write: { type: 'boolean' },
      help: { type: 'boolean', short: 'h' },
    },
  });
  const [only, runs, scale] = [
    values.only.split(','),
    values.runs === undefined ? undefined : Number(values.runs),
    Number(values.scale),
  ];
  for (const name of only) if (!NAMES.includes(name)) throw new Error(`no row is named "${name}"`);
  if (runs !== undefined && !(Number.isInteger(runs) && runs >= 1))
    throw new Error('--runs must be a whole number, from 1');
  if (!(scale > 0 && scale <= 1)) throw new Error('--scale must be above 0, and at most 1');
  return { ...values, only, runs, scale };
}

function refuse(message) {
  console.error(message);
  process.exit(2);
}

let options;
try {
  options = readArguments();
} catch (error) {
  refuse(`${error.message}\n${USAGE}`);
}
if (options.help) {
  console.log(USAGE);
  process.exit();
}
if (![command, `${root}js/dist`, `${root}js/node_modules`].every(existsSync)) {
  refuse('The benchmark needs the command, the package and its tools. `make bench` builds them.');
}
// Exiting is what stops the servers and removes the scratch folder.
process.on('SIGINT', () => process.exit(130)).on('SIGTERM', () => process.exit(143));

const { scale } = options;
const conditions = { machine: await describeMachine(), date: new Date().toISOString().slice(0, 10), scale };
console.log(conditions.machine);
const results = {};

async function runRow(name) {
  const runs = options.runs ?? rows[name].runs;
  const bench = new Bench({ runs, scale });
  const start = performance.now();
  try {
    results[name] = { ...(await rows[name].measure(bench)), ...conditions, runs, browser: bench.browser };
    console.log(`\n${rowText(name, results[name])}\n  (${Math.round((performance.now() - start) / 1000)} s)`);
    if (options.write) write(results, NAMES);
  } catch (error) {
    console.error(`\n${name} FAILED: ${error.message}`);
    process.exitCode = 1;
  } finally {
    bench.stop();
  }
}

for (const name of options.only.filter((name) => !rows[name].idle)) await runRow(name);
await Promise.all(options.only.filter((name) => rows[name].idle).map(runRow));

const missed = Object.keys(results).filter((name) => results[name].targets.some(({ met }) => !met));
const failed = options.only.filter((name) => !(name in results));
if (scale === 1) console.log(`\nRows that missed a target: ${missed.join(', ') || 'none'}.`);
if (failed.length > 0) console.error(`\nRows that failed, and have no new figures: ${failed.join(', ')}.`);
