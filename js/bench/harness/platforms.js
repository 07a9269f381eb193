// Runs trials in Node and in Go. Each takes a spec, starts a fresh process, and returns the outcome.
import { execFile } from 'node:child_process';
import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { root } from '../../examples/devnet.js';

export const scratch = mkdtempSync(join(tmpdir(), 'stealthscan-bench-'));
process.on('exit', () => rmSync(scratch, { recursive: true, force: true }));

/** Runs a program to its end, and returns its stdout. */
export async function output(program, args, { input = '', ...options } = {}) {
  const running = promisify(execFile)(program, args, { cwd: root, maxBuffer: 256 << 20, ...options });
  // A program that dies before it reads is reported by its exit code.
  running.child.stdin.on('error', () => {}).end(input);
  return (await running).stdout;
}

/** A spec's `env` is added to the program's environment. */
export const exchange = async (program, args, { env, ...spec }) =>
  JSON.parse(await output(program, args, { input: JSON.stringify(spec), env: { ...process.env, ...env } }));

export const inNode = (spec) => exchange(process.execPath, ['js/bench/trial/node.js'], spec);

let goBuild;

export async function inGo(spec) {
  const program = join(scratch, 'rows');
  goBuild ??= output('go', ['build', '-o', program, './host/bench/rows']);
  await goBuild;
  return exchange(program, [], spec);
}
