// Runs the packed package in Bun, Deno and the current release of Node.
import assert from 'node:assert/strict';
import { join } from 'node:path';
import { after, test } from 'node:test';
import { run, temporaryFolder } from '../test/support/helpers.js';
import { expectReport, here, project, smallChain } from './support.js';

const [chain, cwd] = await Promise.all([smallChain({ after }), project('script')]);
const env = { ...process.env, DENO_DIR: temporaryFolder(), DENO_NO_UPDATE_CHECK: '1', DO_NOT_TRACK: '1' };

const runtimes = {
  Bun: [here('node_modules/.bin/bun'), '--no-install'],
  Deno: [here('node_modules/.bin/deno'), 'run', '--allow-all'],
  'the current Node': [process.env.CURRENT_NODE],
};

for (const [name, [program, ...args]] of Object.entries(runtimes)) {
  for (const workers of [0, 2]) {
    test(`${name}, with ${workers} workers`, async () => {
      assert.ok(program, 'set CURRENT_NODE to the path of the current release of node');
      const job = { options: chain.options, workers, store: join(temporaryFolder(), 'wallet.inbox') };
      // It must end by itself.
      const { stdout } = await run(program, [...args, 'main.mjs', JSON.stringify(job)], { cwd, env, timeout: 120_000 });
      expectReport(JSON.parse(stdout), chain, job);
    });
  }
}
