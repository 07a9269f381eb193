// The generated kernels beside libsodium.js, in a module with nothing around them.
import { join } from 'node:path';
import { median } from '../harness/bench.js';
import { atLeast, figure, times } from '../harness/figures.js';
import { output, scratch } from '../harness/platforms.js';

const GOALS = { 'public tag': 2.5, X25519: 2 };

export async function kernels(bench) {
  const module = join(scratch, 'kernels.wasm');
  await output('go', ['run', './wasm/build', '-o', module, './wasm/build/internal/kernelbench']);
  const runs = [];
  while (runs.length < bench.runs) {
    runs.push(JSON.parse(await output(process.execPath, ['js/bench/trial/kernels.js', module])));
  }
  const table = [
    ['kernel', 'stealthscan', 'libsodium.js', 'speed against it', 'its raw exports', 'speed against them'],
  ];
  const targets = [];
  for (const name of Object.keys(runs[0])) {
    const time = (contender) => `${figure(median(runs.map((run) => run[name][contender])))} µs`;
    const speed = (peer) => median(runs.map((run) => run[name][peer] / run[name].ours));
    const against = (peer) => (runs[0][name][peer] ? [time(peer), times(speed(peer))] : ['', '']);
    table.push([name, time('ours'), ...against('libsodium'), ...against('raw')]);
    if (name in GOALS)
      targets.push(atLeast(`${name}, against libsodium.js's raw exports`, speed('raw'), GOALS[name], times));
  }
  const x25519 = table.find(([name]) => name === 'X25519');
  const summary = { history: [['One X25519, in Node', x25519[1], `libsodium.js ${x25519[4]}`]] };
  return {
    title: 'The kernels, in Node',
    table,
    targets,
    summary,
    note: 'Times are for one announcement and one recipient.',
  };
}
