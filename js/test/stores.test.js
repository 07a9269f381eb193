import assert from 'node:assert/strict';
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import * as fs from 'node:fs';
import { dirname, join } from 'node:path';
import { test } from 'node:test';
import { pathToFileURL } from 'node:url';
import { fileStore, indexedDbStore, memoryStore } from 'stealthscan';
import { never, root, run, serve, sleep, temporaryFolder } from './support/helpers.js';
import { addresses, openInbox } from './support/inbox.js';

const folder = temporaryFolder();
const newPath = () => join(fs.mkdtempSync(join(folder, 'store-')), 'inbox');
const read = async (path) => Object.fromEntries(await fileStore(path).read());
const put = (store, records) => store.write(Object.entries(records));
const posixOnly = { skip: process.platform === 'win32' };

/** Node's arguments for a script that has the file open as `store`. */
const scriptOn = (path, body) => [
  '--input-type=module',
  '-e',
  `import { fileStore } from '${import.meta.resolve('stealthscan')}';
   const store = fileStore(${JSON.stringify(path)});
   ${body}`,
];

for (const [name, make] of Object.entries({ memoryStore, fileStore: () => fileStore(pathToFileURL(newPath())) })) {
  test(`${name} puts, replaces and deletes`, async () => {
    const store = make();
    const empty = await store.read();
    await Promise.all([put(store, { a: '1', b: '2', c: 'é "\\' }), put(store, { a: '3', b: null, d: null })]);
    assert.deepEqual(Object.fromEntries(await store.read()), { a: '3', c: 'é "\\' });
    assert.deepEqual([...empty], []);
  });
}

test('a store that cannot be had here says so', async (t) => {
  for (const make of [fileStore, indexedDbStore]) assert.throws(() => make(''), { code: 'invalid_argument' });
  const chain = { rpc: (await serve(t, never)).url, contracts: sample.matches[0].contractId };
  await assert.rejects(openInbox(t, chain, { store: indexedDbStore('wallet') }), { code: 'unsupported' });
  for (const path of [folder, join(folder, 'absent/inbox')]) {
    await assert.rejects(openInbox(t, chain, { store: fileStore(path) }), { code: 'store_failed' });
  }
});

const released = (name) => fs.readFileSync(`${root}internal/compat/testdata/bc44226/samples/${name}`, 'utf8');
const sample = {
  path: `${root}js/test/testdata/inbox-v1`,
  keys: released('keys.json'),
  matches: released('payments.jsonl')
    .trim()
    .split('\n')
    .map((line) => JSON.parse(line)),
};

test('the sample of version 1 opens whole, with no source', async (t) => {
  const path = newPath();
  fs.copyFileSync(sample.path, path);
  const chain = { rpc: (await serve(t, never)).url, contracts: sample.matches[0].contractId };
  const inbox = await openInbox(t, chain, { store: fileStore(path) });
  await inbox.add(sample.keys);
  assert.deepEqual(addresses(inbox.snapshot().payments), addresses(sample.matches).reverse());
  assert.deepEqual(inbox.snapshot().recipients[0].covered, [[1_000_000, 1_120_959]]);
  const balances = [{ asset: 'native', amount: '12.5000000' }];
  assert.deepEqual(inbox.snapshot().payments[0].funds, { account: 'open', ledger: 1_120_959, balances });
});

test('a damaged, newer or foreign file is refused and left alone', async () => {
  const text = fs.readFileSync(sample.path, 'utf8');
  const lines = text.split('\n');
  const cases = [
    [text.replace('ledger', 'ledgar'), /damaged/],
    [text.replace(/.\n$/, ' \n'), /damaged/],
    [lines.toSpliced(1, 1).join('\n'), /damaged/],
    [text.slice(0, lines[0].length + 10), /damaged/],
    [text.replace('inbox 1', 'inbox 2'), /newer version/],
    [sample.keys, /not a file that fileStore wrote/],
  ];
  for (const [content, message] of cases) {
    const path = newPath();
    fs.writeFileSync(path, content);
    await assert.rejects(read(path), { code: 'invalid_store', message });
    await assert.rejects(put(fileStore(path), { a: '1' }), { code: 'invalid_store', message });
    assert.equal(fs.readFileSync(path, 'utf8'), content);
    assert.deepEqual(fs.readdirSync(dirname(path)), ['inbox']);
  }
});

test('a file that an editor has saved reads the same, and takes more writes', async () => {
  const text = fs.readFileSync(sample.path, 'utf8');
  const records = await read(sample.path);
  for (const saved of [text.trimEnd(), text.replaceAll('\n', '\r\n'), text.replaceAll('\n', ' \n'), `${text}\n \n `]) {
    const path = newPath();
    fs.writeFileSync(path, saved);
    assert.deepEqual(await read(path), records);
    await put(fileStore(path), { a: '1' });
    assert.deepEqual(await read(path), { ...records, a: '1' });
  }
});

test('a write that was cut short at any byte never happened', async () => {
  const path = newPath();
  await put(fileStore(path), { a: '1' });
  const before = fs.statSync(path).size;
  await put(fileStore(path), { a: null, b: 'é' });
  const whole = fs.readFileSync(path);
  for (let size = before; size < whole.length - 1; size++) {
    fs.writeFileSync(path, whole.subarray(0, size));
    await put(fileStore(path), { c: '3' });
    assert.deepEqual(await read(path), { a: '1', c: '3' });
  }
});

test('a write appends only its change, and the file stays bounded and private', posixOnly, async () => {
  const path = newPath();
  const link = `${path}-link`;
  fs.symlinkSync(path, link);
  const store = fileStore(link);
  const large = 'x'.repeat(100_000);
  await put(store, { kept: large });
  const before = fs.statSync(path);
  await put(store, { small: '1' });
  assert.equal(fs.statSync(path).ino, before.ino);
  assert.ok(fs.statSync(path).size < before.size + 100);
  for (let round = 0; round < 30; round++) {
    await put(store, { replaced: large + round });
    assert.ok(fs.statSync(path).size < 5 * large.length);
  }
  assert.deepEqual(await read(path), { kept: large, small: '1', replaced: `${large}29` });
  assert.deepEqual([before.mode & 0o777, fs.statSync(path).mode & 0o777], [0o600, 0o600]);
  assert.ok(fs.lstatSync(link).isSymbolicLink());
});

test('kill -9 leaves every finished write, no half of one, and no lock in the way', async () => {
  const path = newPath();
  const writer = `
    for (let n = Number(new Map(await store.read()).get('a') ?? 0) + 1; ; n++) {
      await store.write([['a', String(n)], ['filler', 'x'.repeat(200_000)], ['b', String(n)]]);
      console.log(n);
    }`;
  for (let round = 0; round < 8; round++) {
    const child = spawn(process.execPath, scriptOn(path, writer), { stdio: ['ignore', 'pipe', 'inherit'] });
    let printed = '';
    await once(
      child.stdout.on('data', (text) => (printed += text)),
      'data',
    );
    await sleep(3 * round);
    child.kill('SIGKILL');
    await once(child, 'close');
    const { a, b } = await read(path);
    assert.equal(a, b);
    assert.ok(Number(a) >= Number(printed.trim().split('\n').at(-1)));
  }
  await put(fileStore(path), { a: null });
  assert.deepEqual(fs.readdirSync(dirname(path)), ['inbox']);
});

test('a file that is deleted while in use is not made again in part', async () => {
  const path = newPath();
  const store = fileStore(path);
  await put(store, { a: '1' });
  fs.rmSync(path);
  await assert.rejects(put(store, { b: '2' }), { code: 'store_failed', message: /deleted/ });
  assert.equal(fs.existsSync(path), false);
});

test('a file of many megabytes reads whole, with lines of any length', async () => {
  const path = newPath();
  const store = fileStore(path);
  const records = Object.fromEntries([10, 3e6, 4e5, 7e5, 1 << 20, 5].map((size, i) => [i, 'é'.repeat(size)]));
  for (const record of Object.entries(records)) await store.write([record]);
  assert.deepEqual(await read(path), records);
});

test("two processes on one file lose none of each other's writes", async () => {
  const path = newPath();
  const writer = (name) => `
    await store.read();
    for (let n = 0; n < 60; n++) await store.write([['${name}' + n, '1'], ['filler', 'x'.repeat(20_000)]]);`;
  await Promise.all(['a', 'b'].map((name) => run(process.execPath, scriptOn(path, writer(name)))));
  assert.equal(Object.keys(await read(path)).length, 121);
});

test("another machine's lock is waited for, until it is old", async () => {
  const path = newPath();
  const claim = `${path}.lock/elsewhere.1.claim`;
  fs.mkdirSync(dirname(claim));
  fs.writeFileSync(claim, '');
  const writing = put(fileStore(path), { a: '1' });
  await sleep(100);
  assert.deepEqual(await read(path), {});
  fs.utimesSync(claim, 1, 1);
  await writing;
  assert.deepEqual(await read(path), { a: '1' });
});

test('a write that does not fit fails, and loses nothing', posixOnly, async () => {
  const path = newPath();
  const writer = `
    await store.write([['a', '1']]);
    await store.write([['a', '2'], ['b', 'x'.repeat(100_000)]]).catch((error) => console.log(error.code));
    await store.write([['c', '3']]);`;
  const { stdout } = await run('sh', [
    '-c',
    'ulimit -f 16; exec "$@"',
    'sh',
    process.execPath,
    ...scriptOn(path, writer),
  ]);
  assert.equal(stdout, 'EFBIG\n');
  assert.deepEqual(await read(path), { a: '1', c: '3' });
});
