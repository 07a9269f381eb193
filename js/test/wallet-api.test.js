import assert from 'node:assert/strict';
import { createHash } from 'node:crypto';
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

test('a checksum is the hash of the address, and catches every mistyped digit', () => {
  const checked = scanner.withChecksum(` ${keys.metaAddress.toUpperCase()} `);
  const bits = BigInt(`0x${createHash('sha256').update(keys.metaAddress).digest('hex')}`);
  const digits = [...keys.metaAddress.slice(7)].map((digit, at) =>
    (bits >> BigInt(255 - at)) & 1n ? digit.toUpperCase() : digit,
  );
  assert.equal(checked, `st:xlm:${digits.join('')}`);
  assert.ok(scanner.sign(keys, scanner.createPayment(checked), hash));
  for (let at = 7; at < checked.length; at++) {
    for (const digit of '07aF'.replace(checked[at], '')) {
      const mistyped = checked.slice(0, at) + digit + checked.slice(at + 1);
      assert.throws(() => scanner.createPayment(mistyped), { code: 'invalid_key', message: /has a mistake/ });
    }
  }
});

test('a key file may have the checksum, and its meta-address comes back in lower case', async () => {
  const fileOf = (metaAddress) => JSON.stringify({ metaAddress, viewingKey: keys.viewingKey });
  const [read] = await scanner.readKeyFile(fileOf(scanner.withChecksum(keys.metaAddress)));
  assert.equal(read.metaAddress, keys.metaAddress);
  const halfCapitals = keys.metaAddress.slice(0, 70) + keys.metaAddress.slice(70).toUpperCase();
  await assert.rejects(scanner.readKeyFile(fileOf(halfCapitals)), /checksum/);
});

test('no payment is made from random numbers that are not', (t) => {
  const { mock } = t.mock.method(crypto, 'getRandomValues');
  for (const broken of [(array) => array, (array) => array.fill(4), (array) => array.map((_, at) => at)]) {
    mock.mockImplementation(broken);
    assert.throws(() => scanner.createPayment(keys.metaAddress), { code: 'invalid_argument', message: /random/ });
  }
});
