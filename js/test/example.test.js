import assert from 'node:assert/strict';
import { test } from 'node:test';
import { chainFor, root, run, temporaryFolder } from './support/helpers.js';

test('the Node example prints the payments, and then resumes', async (t) => {
  const chain = await chainFor(t, { payments: 12, recipients: 2, 'page-limit': 200 });
  const args = [
    `${root}js/examples/scan.js`,
    chain.keyFile,
    chain.rpc,
    chain.contracts[0],
    `${temporaryFolder()}/state`,
  ];
  const expected = chain.payments.map((match) => `${match.ledger} ${match.stealthAddress}\n`).join('');
  assert.equal((await run(process.execPath, args)).stdout, expected);
  assert.equal((await run(process.execPath, args)).stdout, '');
});
