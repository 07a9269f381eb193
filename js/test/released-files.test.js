import assert from 'node:assert/strict';
import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { after, test } from 'node:test';
import { createScanner } from 'stealthscan';
import { collect, root } from './support/helpers.js';

const STATE_LEDGER = 1_060_000;

const releases = join(root, 'internal/compat/testdata');
const scanner = await createScanner();
after(() => scanner.close());

for (const release of readdirSync(releases)) {
  const path = (name) => join(releases, release, 'samples', name);
  const text = (name) => readFileSync(path(name), 'utf8');
  const lines = text('payments.jsonl').trim().split('\n');
  /** What the release found, less the fields that packs do not hold. */
  const payments = lines.map((line) => JSON.parse(line)).map(({ ledgerClosedAt, txHash, ...packed }) => packed);
  const options = { keys: text('keys.json'), contracts: payments[0].contractId, packs: path('packs') };

  test(`the key file and packs of ${release} give every payment`, async () => {
    assert.deepEqual(await collect(scanner.scan(options)), payments);
  });

  test(`the checkpoint of ${release} gives the payments after it`, async () => {
    const rest = payments.filter(({ ledger }) => ledger > STATE_LEDGER);
    assert.ok(rest.length > 0 && rest.length < payments.length);
    assert.deepEqual(await collect(scanner.scan({ ...options, checkpoint: text('scan.state') })), rest);
  });
}
