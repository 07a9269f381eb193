// Builds a Next.js route handler with webpack, and serves it far from the package's files, as a deployment does.
import { cpSync, rmSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { run, sleep, temporaryFolder } from '../test/support/helpers.js';
import { expectReport, here, project, smallChain, start } from './support.js';

test('a Next.js route handler needs no configuration', { timeout: 480_000 }, async (t) => {
  const [chain, built] = await Promise.all([smallChain(t), project('next')]);
  const next = here('node_modules/next/dist/bin/next');
  const env = { ...process.env, NEXT_TELEMETRY_DISABLED: '1' };
  const deployed = temporaryFolder();
  symlinkSync(here('node_modules'), join(deployed, 'node_modules'));
  for (const name of ['next', 'react', 'react-dom']) {
    symlinkSync(here(`node_modules/${name}`), join(built, 'node_modules', name));
  }
  await run(process.execPath, [next, 'build', '--webpack'], { cwd: built, env });
  cpSync(join(built, '.next'), join(deployed, '.next'), { recursive: true, filter: (path) => !path.endsWith('.wasm') });
  rmSync(built, { recursive: true });

  const server = start(t, process.execPath, [next, 'start', '-H', '127.0.0.1', '-p', '0'], { cwd: deployed, env });
  while (!server.output.includes('Ready')) await Promise.race([sleep(50), server.ended]);
  const [url] = /http:\/\/127\.0\.0\.1:\d+/.exec(server.output);
  for (const workers of [0, 2]) {
    await t.test(`with ${workers} workers`, async () => {
      const job = { options: chain.options, workers, store: join(deployed, `${workers}.inbox`) };
      const response = await fetch(`${url}/scan`, { method: 'POST', body: JSON.stringify(job) });
      expectReport(await response.json(), chain, job);
    });
  }
});
