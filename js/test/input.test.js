import assert from 'node:assert/strict';
import { readFileSync } from 'node:fs';
import { after, test } from 'node:test';
import { pathToFileURL } from 'node:url';
import { inspect } from 'node:util';
import { createScanner } from 'stealthscan';
import { chainFor, collect, command, failure, root, run, serve, watchInstances } from './support/helpers.js';

const chain = await chainFor({ after }, { announcements: 30, ledgers: 100, recipients: 2 });
const scanner = await createScanner();
after(() => scanner.close());

const scan = (options) => collect(scanner.scan({ ...chain.options, ...options }));
const [key, otherKey] = chain.keys;
const modulePath = `${root}wasm/stealthscan.wasm`;
const moduleBytes = readFileSync(modulePath);

test('keys work as people save and paste them', async () => {
  const file = `\ufeff${JSON.stringify(chain.keys, null, 2).replaceAll('\n', '\r\n')}\r\n`;
  const pasted = chain.keys.map(({ metaAddress, viewingKey }) => ({
    version: 1,
    metaAddress: ` ${metaAddress.toUpperCase()}\n`,
    viewingKey: `0x${viewingKey.toUpperCase()} `,
  }));
  const utf16 = (text) => Buffer.from(text, 'utf16le');
  for (const keys of [file, Buffer.from(file), utf16(file), utf16(file).swap16(), utf16(file.slice(1)), pasted]) {
    assert.deepEqual(await scan({ keys }), chain.payments);
  }
  assert.deepEqual(await scan({ contracts: ` ${chain.contracts[0].toLowerCase()}\n` }), chain.payments);
});

test('a bad key is an error that does not show it, before any request', async (t) => {
  const fetch = t.mock.fn();
  const cases = [
    undefined,
    [],
    [key, null],
    { metaAddress: key.metaAddress },
    { ...key, viewingKey: key.viewingKey.slice(2) },
    { ...key, viewingKey: otherKey.viewingKey },
    { metaAddress: key.viewingKey, viewingKey: key.metaAddress },
    { ...key, version: 2 },
    key.viewingKey,
    JSON.stringify(key).slice(0, -1),
    Buffer.from(JSON.stringify(key), 'utf16le').toString(),
    JSON.stringify(key) + ' '.repeat(8 << 20),
    { version: 1, kdf: 'argon2id', ciphertext: '00' },
    '['.repeat(100_000) + ']'.repeat(100_000),
  ];
  for (const keys of cases) {
    const error = await failure(scan({ keys, fetch }));
    assert.equal(error.code, 'invalid_key', error.message);
    assert.doesNotMatch(
      inspect(error),
      new RegExp(chain.keys.map(({ viewingKey }) => viewingKey.slice(2, 10)).join('|')),
    );
  }
  assert.equal(fetch.mock.callCount(), 0);
});

test('a bad option is an error that names it', async () => {
  const cases = [
    [{ startLedger: 5 }, /no option "startLedger"/],
    [{ fromLedger: '5' }, /fromLedger must be a whole number/],
    [{ toLedger: -1 }, /toLedger/],
    [{ concurrency: 1.5 }, /concurrency/],
    [{ fromTime: '2026-01-01' }, /fromTime must be a valid Date/],
    [{ toTime: new Date('soon') }, /toTime/],
    [{ tags: 'all' }, /tags must be "auto" or/],
    [{ network: 'mainnet' }, /network/],
    [{ follow: 'yes' }, /follow/],
    [{ signal: new AbortController() }, /AbortSignal/],
    [{ rpc: undefined }, /needs a source/],
    [{ rpc: 'rpc.invalid/hidden' }, /^rpc must be a URL that starts with https:\/\/ or http:\/\/$/],
    [{ contracts: [] }, /contract/],
    [{ contracts: ['CABC'] }, /contract/],
    [{ fromLedger: 9, toLedger: 8 }, /./],
    [{ headers: new Headers() }, /plain object/],
    [{ headers: { key: 'a\nb' } }, /printable/],
    [{ headers: { key: 'k' }, rpc: [chain.rpc, `${chain.rpc}/second`] }, /by URL/],
    [{ headers: { [`${chain.rpc}/other`]: { key: 'k' } } }, /not in rpc, packs, transfers or balances/],
  ];
  for (const [options, message] of cases) await assert.rejects(scan(options), { code: 'invalid_argument', message });
  await assert.rejects(collect(scanner.scan()), { code: 'invalid_argument' });
  await assert.rejects(createScanner({ workers: -1 }), { code: 'invalid_argument', message: /workers/ });
  await assert.rejects(createScanner({ module: 5 }), { code: 'invalid_argument', message: /module/ });
});

test('a contract with no announcements draws a warning', async () => {
  const warnings = [];
  const contracts = 'CCJLJ2QRBJAAKIG6ELNQVXLLWMKKWVN5O2FKWUETHZGMPAD4MHK7WVWL';
  assert.deepEqual(await scan({ contracts, onWarning: (text) => warnings.push(text) }), []);
  assert.match(warnings.join(), /contract/);
});

test('module takes a URL, a path, bytes or a compiled module', async (t) => {
  const site = await serve(t, (_, response) => response.end(moduleBytes));
  const compiled = await WebAssembly.compile(moduleBytes);
  for (const module of [
    site.url,
    modulePath,
    pathToFileURL(modulePath),
    moduleBytes,
    new Uint8Array(moduleBytes).buffer,
    compiled,
  ]) {
    const loaded = await createScanner({ module });
    assert.deepEqual(await collect(loaded.scan(chain.options)), chain.payments);
  }
});

test('a missing or wrong module says what it is', async (t) => {
  const site = await serve(t, ({ url }, response) =>
    response.writeHead(url === '/page' ? 200 : 404).end('<!doctype html>'),
  );
  const cases = [
    [`${site.url}/gone.wasm?token=hidden`, /gone\.wasm: HTTP 404/],
    [`${site.url}/page`, /an HTML page, not WebAssembly/],
    [`${root}absent.wasm`, /ENOENT/],
    [moduleBytes.subarray(0, 100_000), /cut short/],
    [moduleBytes.subarray(0, 8), /not stealthscan's module/],
  ];
  for (const [module, message] of cases) {
    await assert.rejects(createScanner({ module, workers: 1 }), {
      name: 'ModuleLoadError',
      code: 'module_load',
      message,
    });
  }
});

test('a module of another release is refused', async (t) => {
  watchInstances(t, () => ({ version: () => 99 }));
  await assert.rejects(createScanner(), { code: 'module_load', message: /another release/ });
});

test('the package, the command and the module have one version', async (t) => {
  const { version } = JSON.parse(readFileSync(`${root}package.json`));
  assert.equal((await run(command, ['--version'])).stdout.split(/\s/)[2], `v${version}`);
  let ofModule;
  watchInstances(t, (exports) => ({ version: () => (ofModule = exports.version()) }));
  await createScanner();
  const [major, minor, patch] = version.split('.').map(Number);
  assert.equal(ofModule, major * 1e6 + minor * 1e3 + patch);
});

test('an engine with no SIMD, or no WebAssembly, says so', async (t) => {
  t.mock.method(WebAssembly, 'validate', () => false);
  await assert.rejects(createScanner(), { code: 'unsupported', message: /no WebAssembly SIMD/ });
  const script = "import('stealthscan').then((api) => api.createScanner()).catch((error) => console.log(error.code))";
  const { stdout } = await run(process.execPath, ['--jitless', '-e', script], { cwd: `${root}js` });
  assert.equal(stdout, 'unsupported\n');
});

test('ledger 0 is refused, and does not pass for no bound', async () => {
  for (const bound of [{ fromLedger: 0 }, { toLedger: 0 }]) {
    await assert.rejects(scan(bound), { code: 'invalid_argument', message: /from 1 to/ });
  }
});

test("a URL's words are hidden only in a server's, and not in ours", async (t) => {
  const site = await serve(t, (_, response) => response.writeHead(404).end());
  await assert.rejects(scan({ rpc: undefined, packs: `${site.url}/manifest.json` }), {
    message: /has no manifest.json/,
  });
});

test('a signal ends a scan whose callback never settles', async () => {
  const controller = new AbortController();
  const onCheckpoint = () => new Promise(() => setImmediate(() => controller.abort(new Error('enough'))));
  await assert.rejects(scan({ signal: controller.signal, onCheckpoint }), { message: 'enough' });
});

test('the drop-in takes ledger 0 as the beginning, and skips a scheme that is no number', async () => {
  const wraith = await import('stealthscan/wraith');
  await wraith.init();
  const fetching = wraith.fetchAnnouncementsStream('stellar', chain.rpc, { contracts: chain.contracts, fromLedger: 0 });
  await assert.rejects(collect(fetching), wraith.RetentionExceededError);
  const { viewingKey, spendingPubKey, spendingScalar } = wraith.deriveStealthKeys(new Uint8Array(64).fill(1));
  assert.deepEqual(
    wraith.scanAnnouncements([{ ...chain.payments[0], schemeId: 2n }], viewingKey, spendingPubKey, spendingScalar),
    [],
  );
});
