// Runs each JavaScript snippet of the manual, with the names that it takes for granted.
import assert from 'node:assert/strict';
import { createHash } from 'node:crypto';
import { readFileSync } from 'node:fs';
import { after, test } from 'node:test';
import { Account, Keypair, Networks, Operation, TransactionBuilder } from '@stellar/stellar-sdk';
import { createScanner } from 'stealthscan';
import { chainFor, root } from './support/helpers.js';

const chain = await chainFor({ after });
const scanner = await createScanner();
after(() => scanner.close());

const account = Keypair.fromRawEd25519Seed(Buffer.alloc(32, 1));
const transaction = new TransactionBuilder(new Account(account.publicKey(), '1'), {
  fee: '100',
  networkPassphrase: Networks.TESTNET,
})
  .addOperation(Operation.bumpSequence({ bumpTo: '2' }))
  .setTimeout(0)
  .build();
const storage = new Map();
Object.assign(globalThis, chain.options, chain.keys[0], {
  scanner,
  storage,
  transaction,
  wallet: { signMessage: async (text) => account.sign(Buffer.from(text)) },
  // The signature behind devnet's first key.
  signature: createHash('sha512').update('stealthscan demo recipient 0').digest(),
});

const addresses = chain.payments.map((match) => match.stealthAddress);
const checks = {
  'javascript.md': [
    (printed) => assert.deepEqual(printed, addresses),
    (printed) => assert.deepEqual([printed, storage.size], [addresses, addresses.length + 1]),
    // addSignature has verified it.
    () => assert.equal(transaction.signatures.length, 1),
    (printed) => assert.deepEqual(printed, [`This node has dropped ledgers 2 to ${chain.oldestLedger - 1}.`]),
  ],
  '../README.md': [(printed) => assert.deepEqual(printed, addresses)],
  'wraith-migration.md': [(printed) => assert.deepEqual([...new Set(printed)], addresses)],
};

for (const [page, pageChecks] of Object.entries(checks)) {
  const snippets = [...readFileSync(`${root}docs/${page}`, 'utf8').matchAll(/^```js\n(.*?)^```/gms)];
  for (const [index, [, snippet]] of snippets.entries()) {
    test(`${page}, snippet ${index + 1}`, async (t) => {
      const { mock } = t.mock.method(console, 'log', () => {});
      const source = snippet.replace(/from '(stealthscan[^']*)'/g, (_, name) => `from '${import.meta.resolve(name)}'`);
      await import(`data:text/javascript,${encodeURIComponent(source)}`);
      pageChecks[index](mock.calls.map((call) => call.arguments[0]));
    });
  }
}
