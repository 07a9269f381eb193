import assert from 'node:assert/strict';
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { cpSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { Keypair } from '@stellar/stellar-sdk';
import { projectWithPackage } from '../test/support/browser.js';
import { chainFor } from '../test/support/helpers.js';
import { addresses } from '../test/support/inbox.js';

export const here = (path) => fileURLToPath(new URL(path, import.meta.url));

export const smallChain = (scope) => chainFor(scope, { announcements: 300, ledgers: 200 });

/** Returns a project that has the packed package, the scenario, and the files of a folder in `projects`. */
export async function project(name) {
  const folder = await projectWithPackage();
  writeFileSync(join(folder, 'package.json'), '{ "dependencies": { "stealthscan": "*" } }');
  cpSync(here('scenario.js'), join(folder, 'scenario.mjs'));
  cpSync(here(`projects/${name}`), folder, { recursive: true });
  return folder;
}

/** Checks what the scenario reported. */
export function expectReport({ signed, ...report }, chain, { workers }) {
  const paid = addresses(chain.payments);
  assert.deepEqual(report, {
    workers,
    scanned: paid,
    aborted: 'enough',
    refused: 'not_retained',
    handed: paid.toSorted(),
    stored: paid,
    foundByDropIn: [signed?.by],
  });
  assert.ok(Keypair.fromPublicKey(signed.by).verify(Buffer.of(1), Buffer.from(signed.signature)));
}

/** Starts a program that ends with the test, as do its children. `ended` rejects with its output. */
export function start(t, program, args, options) {
  const child = spawn(program, args, { ...options, detached: true, stdio: ['ignore', 'pipe', 'pipe'] });
  const started = { output: '' };
  for (const stream of [child.stdout, child.stderr]) stream.on('data', (text) => (started.output += text));
  started.ended = once(child, 'close').then(() => assert.fail(`${program} ended: ${started.output}`));
  const gone = started.ended.catch(() => {});
  t.after(async () => {
    if (child.pid && child.exitCode === null) process.kill(-child.pid, 'SIGTERM');
    await gone;
  });
  return started;
}
