// Runs the command line on 64-bit ARM under qemu-user, where wazero has another compiler and the core other kernels.
import assert from 'node:assert/strict';
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { after, test } from 'node:test';
import { command, root, run, temporaryFolder } from '../test/support/helpers.js';
import { addresses, paidTo } from '../test/support/inbox.js';
import { smallChain } from './support.js';

const cwd = temporaryFolder();
const program = join(cwd, 'stealthscan');
await run('go', ['build', '-o', program, './cmd/stealthscan'], {
  cwd: root,
  env: { ...process.env, GOOS: 'linux', GOARCH: 'arm64', CGO_ENABLED: '0' },
});
const chain = await smallChain({ after });
writeFileSync(join(cwd, 'keys.json'), JSON.stringify(chain.keys), { mode: 0o600 });

const options = { cwd, env: { ...process.env, XDG_CACHE_HOME: cwd }, timeout: 480_000 };
const onArm = (...args) => run('qemu-aarch64', [program, ...args], options);
const records = ({ stdout }) => stdout.trim().split('\n').map(JSON.parse);
const source = ['--keys', 'keys.json', '--rpc', chain.rpc, '--contract', chain.contracts[0]];

for (const engine of ['wasm', 'native']) {
  test(`on ARM, with the ${engine} engine, scan finds every payment and sync stores it`, async () => {
    assert.deepEqual(records(await onArm('scan', ...source, '--engine', engine, '--json')), chain.payments);
    const inbox = ['--inbox', `${engine}.db`];
    await onArm('sync', ...source, ...inbox, '--engine', engine);
    // This machine's build reads what ARM wrote.
    const stored = records(await run(command, ['payments', ...inbox, '--engine', 'native', '--json'], options));
    assert.deepEqual(addresses(stored), paidTo(chain));
  });
}
