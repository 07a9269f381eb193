// Runs `sync --webhook` on a growing chain.
import { spawn } from 'node:child_process';
import { randomBytes } from 'node:crypto';
import { once } from 'node:events';
import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { createServer } from 'node:http';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { json } from 'node:stream/consumers';
import { command } from '../../examples/devnet.js';

/** Calls `seen` with every transfer that is posted, until the signal. */
export async function runShop({ keys, rpc, contracts }, seen, signal) {
  const server = createServer(async (request, response) => {
    seen((await json(request)).data);
    response.end();
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  const folder = mkdtempSync(join(tmpdir(), 'shop-'));
  writeFileSync(join(folder, 'keys.json'), JSON.stringify(keys));
  writeFileSync(join(folder, 'secret'), `whsec_${randomBytes(32).toString('base64')}`);
  const flags = ['--keys=keys.json', '--inbox=inbox.db', `--rpc=${rpc}`, `--contract=${contracts[0]}`, '--from=now'];
  const hook = [`--webhook=http://127.0.0.1:${server.address().port}`, '--webhook-secret-file=secret'];
  const sync = spawn(command, ['sync', '--follow', ...flags, ...hook], { cwd: folder, stdio: 'ignore' });
  signal.addEventListener('abort', () => sync.kill());
  const [code] = await once(sync, 'exit');
  server.close();
  rmSync(folder, { recursive: true });
  if (!signal.aborted) throw new Error(`sync exited ${code}`);
}
