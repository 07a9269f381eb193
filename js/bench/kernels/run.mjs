// Times the generated kernels beside libsodium.js: node js/bench/kernels/run.mjs [PROCESSES]
// A kernel's speed varies with where V8's stack happens to lie, so this takes the median of several processes.
import { execFileSync } from 'node:child_process';
import { mkdtempSync, rmSync } from 'node:fs';
import { cpus, tmpdir } from 'node:os';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';

const TARGETS = { 'public tag': 2.5, X25519: 2 };

const processes = Number(process.argv[2] ?? 7);
if (!Number.isInteger(processes) || processes < 1) {
  console.error('usage: node js/bench/kernels/run.mjs [PROCESSES]');
  process.exit(2);
}

const runs = measure();
console.log(
  `Node ${process.versions.node} on ${cpus()[0]?.model}. Median of ${processes} processes, in µs for one record and one recipient.\n`,
);
printRow('', 'ours', 'libsodium.js', 'ratio', 'range', 'target');
for (const name of Object.keys(runs[0].results)) {
  const times = runs.map((run) => run.results[name]);
  const cells = [median(times.map((time) => time.ours)).toPrecision(3)];
  if (times[0].libsodium) {
    const ratios = times.map((time) => time.libsodium / time.ours);
    cells.push(
      median(times.map((time) => time.libsodium)).toPrecision(3),
      median(ratios).toFixed(2),
      `${Math.min(...ratios).toFixed(2)}-${Math.max(...ratios).toFixed(2)}`,
    );
    if (name in TARGETS) cells.push(`${TARGETS[name]} ${median(ratios) >= TARGETS[name] ? 'met' : 'MISSED'}`);
  }
  printRow(name, ...cells);
}
console.log(
  `\nA new instance's first key, with the table of multiples of G: ${median(runs.map((run) => run.firstKeyMs)).toFixed(1)} ms`,
);

function measure() {
  const path = (relative) => fileURLToPath(new URL(relative, import.meta.url));
  const directory = mkdtempSync(join(tmpdir(), 'stealthscan-kernels-'));
  const module = join(directory, 'bench.wasm');
  const options = { cwd: path('../../..'), stdio: ['ignore', 'pipe', 'inherit'] };
  try {
    execFileSync('go', ['run', './wasm/internal/kernelgen', '-o', module, './wasm/internal/kernelgen/bench'], options);
    return Array.from({ length: processes }, () =>
      JSON.parse(execFileSync(process.execPath, [path('measure.mjs'), module], options)),
    );
  } finally {
    rmSync(directory, { recursive: true });
  }
}

function median(values) {
  const sorted = values.toSorted((a, b) => a - b);
  return (sorted[(sorted.length - 1) >> 1] + sorted[sorted.length >> 1]) / 2;
}

function printRow(name, ...cells) {
  console.log(name.padEnd(32) + cells.map((cell) => cell.padStart(14)).join(''));
}
