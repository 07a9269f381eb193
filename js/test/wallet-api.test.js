import assert from 'node:assert/strict';
import { after, test } from 'node:test';
import { Keypair } from '@stellar/stellar-sdk';
import { createScanner, SIGNING_MESSAGE } from 'stealthscan';
import { bytes, hex, sharedData } from './support/helpers.js';

const { skip, data: vectors } = sharedData('vectors.json');
const scanner = await createScanner();
after(() => scanner.close());

const keys = scanner.deriveIdentity(Keypair.fromRawEd25519Seed(Buffer.alloc(32, 1)).sign(Buffer.from(SIGNING_MESSAGE)));
const hash = Buffer.alloc(32, 7);

test('deriveIdentity and sign give the known answers', { skip }, () => {
  const recipients = vectors.keys.map(({ signature, metaAddress, viewingKey, spendingScalar }) => {
    const derived = scanner.deriveIdentity(bytes(signature));
    assert.deepEqual(derived, { metaAddress, viewingKey, spendingScalar: spendingScalar.le });
    return derived;
  });
  for (const send of vectors.sends) {
    assert.equal(hex(scanner.sign(recipients[send.recipient], send, bytes(send.message))), send.signature);
  }
});

test("a recipient's signature for a fresh payment verifies as that account's", () => {
  const payment = scanner.createPayment(keys.metaAddress);
  assert.notEqual(payment.stealthAddress, scanner.createPayment(keys.metaAddress).stealthAddress);
  assert.ok(Keypair.fromPublicKey(payment.stealthAddress).verify(hash, Buffer.from(scanner.sign(keys, payment, hash))));
});

test('sign refuses keys that cannot spend the payment', () => {
  const payment = scanner.createPayment(keys.metaAddress);
  const stranger = scanner.deriveIdentity(new Uint8Array(64).fill(1));
  assert.throws(() => scanner.sign(stranger, payment, hash), { code: 'invalid_key', message: /does not belong/ });
  assert.throws(() => scanner.sign({ ...keys, spendingScalar: undefined }, payment, hash), /view-only/);
  assert.throws(() => scanner.sign(keys, payment, 'text'), { code: 'invalid_argument' });
  assert.throws(() => scanner.deriveIdentity(new Uint8Array(65)), /signature must be 64 bytes/);
  assert.throws(() => scanner.createPayment('st:xlm:00'), /meta-address/);
});
