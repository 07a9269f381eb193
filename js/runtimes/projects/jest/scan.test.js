const { readFileSync, writeFileSync } = require('node:fs');
const api = require('stealthscan');
const wraith = require('stealthscan/wraith');
const { exercise } = require('./scenario.js');

const jobs = JSON.parse(process.env.JOBS);

test('wraith/legacy is ready once it is required', () => {
  const { deriveStealthKeys } = require('stealthscan/wraith/legacy');
  expect(deriveStealthKeys(Uint8Array.from({ length: 64 }, (_, i) => i)).viewingKey).toHaveLength(32);
});

test('the scenario runs', async () => {
  const reports = [];
  for (const job of jobs) reports.push(await exercise({ api, wraith, store: () => api.fileStore(job.store) }, job));
  writeFileSync(process.env.REPORTS, JSON.stringify(reports));
}, 120_000);

test('a sealed recovery kit opens', async () => {
  const scanner = await api.createScanner();
  const keys = await scanner.readKeyFile(readFileSync(process.env.SEALED_KIT), { passphrase: 'cafe\u0301' });
  expect(keys).toEqual(jobs[0].options.keys);
  await scanner.close();
}, 120_000);

test("the package sees the test's mocks, and its errors are the test's own", async () => {
  globalThis.fetch = jest.fn(async () => ({ status: 401, headers: new Map(), arrayBuffer: () => new ArrayBuffer(0) }));
  const scanner = await api.createScanner();
  // A key file's bytes need a TextDecoder.
  const keys = Buffer.from(JSON.stringify(jobs[0].options.keys), 'utf16le');
  const error = await scanner
    .scan({ ...jobs[0].options, keys })
    .next()
    .catch((thrown) => thrown);
  expect(error).toBeInstanceOf(Error);
  expect(error.code).toBe('refused');
  await scanner.close();
}, 120_000);
