// What a wallet on SDK 1.4.5 needs. The other side of each payment is the protocol written out with noble.
import assert from 'node:assert/strict';
import { createHash } from 'node:crypto';
import { after, test } from 'node:test';
import { ed25519, edwardsToMontgomeryPriv, edwardsToMontgomeryPub, x25519 } from '@noble/curves/ed25519';
import { bytesToNumberLE } from '@noble/curves/utils';
import { StrKey } from '@stellar/stellar-sdk';
import { createScanner } from 'stealthscan';
import { generateStealthAddress } from 'stealthscan/wraith';
import * as wraith from 'stealthscan/wraith/legacy';
import { ask, chainFor, failure, hex, sharedData, bytes as unhex } from './support/helpers.js';

const scanner = await createScanner();
after(() => scanner.close());

const sha256 = (...parts) =>
  new Uint8Array(parts.reduce((hash, part) => hash.update(part), createHash('sha256')).digest());
const keys = wraith.deriveStealthKeys(new Uint8Array(64).fill(7));
const { spendingPubKey, viewingPubKey, viewingKey, spendingScalar } = keys;
const metaAddress = wraith.encodeStealthMetaAddress(spendingPubKey, viewingPubKey);
const seeds = Array.from({ length: 100 }, (_, n) => sha256(`seed ${n}`));

function reference(seed, peer) {
  const secret = x25519.getSharedSecret(edwardsToMontgomeryPriv(seed), edwardsToMontgomeryPub(peer));
  const h = bytesToNumberLE(sha256('wraith:scalar:', secret)) % ed25519.Point.Fn.ORDER;
  const key = ed25519.Point.fromHex(spendingPubKey).add(ed25519.Point.BASE.multiply(h)).toBytes();
  const address = StrKey.encodeEd25519PublicKey(Buffer.from(key));
  return { secret, h, key, address, tag: sha256('wraith:tag:', secret)[0] };
}

test('a scanner of scheme 1 and the legacy tag finds 100 legacy payments of 100', () => {
  for (const _ of seeds) {
    const payment = scanner.createPayment(metaAddress, { tag: 'legacy' });
    const { address, tag } = reference(viewingKey, unhex(payment.ephemeralPubKey));
    assert.deepEqual(payment, { ...payment, schemeId: 1, stealthAddress: address, metadata: hex([tag]) });
  }
});

test("the drop-in makes, checks and finds a legacy sender's 100 payments, whole and step by step", () => {
  for (const seed of seeds) {
    const ephemeralPubKey = ed25519.getPublicKey(seed);
    const { secret, h, key, address, tag } = reference(seed, viewingPubKey);
    assert.deepEqual(wraith.generateStealthAddress(spendingPubKey, viewingPubKey, seed), {
      stealthAddress: address,
      ephemeralPubKey,
      viewTag: tag,
    });
    assert.deepEqual(wraith.checkStealthAddress(ephemeralPubKey, viewingKey, spendingPubKey, tag), {
      isMatch: true,
      stealthAddress: address,
      hashScalar: h,
      stealthPubKeyBytes: key,
    });
    const announced = { stealthAddress: address, ephemeralPubKey: hex(ephemeralPubKey), metadata: hex([tag]) };
    const [match] = wraith.scanAnnouncements(
      [{ schemeId: wraith.SCHEME_ID, ...announced }],
      viewingKey,
      spendingPubKey,
      spendingScalar,
    );
    assert.equal(match.stealthPrivateScalar, (spendingScalar + h) % wraith.L);

    assert.deepEqual(wraith.computeSharedSecret(viewingKey, ephemeralPubKey), secret);
    assert.deepEqual([wraith.computeViewTag(secret), wraith.hashToScalar(secret)], [tag, h]);
    assert.deepEqual(wraith.deriveStealthPubKey(spendingPubKey, h), key);
    assert.equal(wraith.pubKeyToStellarAddress(key), address);
    assert.equal(wraith.seedToScalar(seed), bytesToNumberLE(edwardsToMontgomeryPriv(seed)));
    assert.ok(ed25519.verify(wraith.signWithScalar(seed, match.stealthPrivateScalar, key), seed, key));
  }
});

test('the tag is the public one, unless a call asks for the legacy one', () => {
  const [seed] = seeds;
  const publicTag = sha256('wraith:stellar:view-tag:v2:', ed25519.getPublicKey(seed), viewingPubKey)[0];
  const legacyTag = reference(seed, viewingPubKey).tag;
  const tagOf = (options) => generateStealthAddress(spendingPubKey, viewingPubKey, seed, options).viewTag;
  assert.notEqual(publicTag, legacyTag);
  assert.deepEqual([tagOf(), tagOf({ tag: 'public' }), tagOf({ tag: 'legacy' })], [publicTag, publicTag, legacyTag]);

  assert.equal([metaAddress].map(scanner.createPayment)[0].schemeId, 2);
  for (const options of ['legacy', { tag: 'auto' }, { tags: 'legacy' }]) {
    assert.throws(() => scanner.createPayment(metaAddress, options), { code: 'invalid_argument' });
    assert.throws(() => tagOf(options), { code: 'invalid_argument' });
  }
});

const { skip, data: vectors } = sharedData('vectors.json');

test("payments and their steps give the answers of the SDK's own code", { skip }, () => {
  for (const send of vectors.sends) {
    const to = wraith.deriveStealthKeys(unhex(vectors.keys[send.recipient].signature));
    const [ephemeralPubKey, secret] = [unhex(send.ephemeralPubKey), unhex(send.sharedSecret)];
    assert.deepEqual(wraith.generateStealthAddress(to.spendingPubKey, to.viewingPubKey, unhex(send.ephemeralSeed)), {
      stealthAddress: send.stealthAddress,
      ephemeralPubKey,
      viewTag: send.legacyTag,
    });
    const checked = wraith.checkStealthAddress(ephemeralPubKey, to.viewingKey, to.spendingPubKey, send.legacyTag);
    assert.equal(checked.stealthAddress, send.stealthAddress);
    assert.deepEqual(wraith.computeSharedSecret(to.viewingKey, ephemeralPubKey), secret);
    assert.equal(wraith.hashToScalar(secret), BigInt(send.hashScalar.dec));
  }
});

test('each export of 1.4.5 is there', () => {
  const names = `deriveStealthKeys STEALTH_SIGNING_MESSAGE SCHEME_ID META_ADDRESS_PREFIX encodeStealthMetaAddress
    decodeStealthMetaAddress generateStealthAddress computeSharedSecret computeViewTag checkStealthAddress
    scanAnnouncements deriveStealthPrivateScalar signStellarTransaction seedToScalar hashToScalar deriveStealthPubKey
    pubKeyToStellarAddress signWithScalar L bytesToHex hexToBytes fetchAnnouncements DEPLOYMENTS getDeployment`;
  const missing = names.split(/\s+/).filter((name) => !(name in wraith));
  assert.deepEqual(missing, []);
});

test('hex goes both ways', () => {
  const all = Uint8Array.from({ length: 256 }, (_, i) => i);
  assert.equal(wraith.bytesToHex(all), hex(all));
  assert.deepEqual([`0x${hex(all)}`, hex(all).toUpperCase(), ''].map(wraith.hexToBytes), [all, all, new Uint8Array(0)]);
});

test("errors start with the SDK's key words", () => {
  const noPoint = unhex('02'.padEnd(64, '0'));
  const { decodeStealthMetaAddress: decode, encodeStealthMetaAddress: encode } = wraith;
  for (const [call, message, code] of [
    [() => wraith.deriveStealthKeys(noPoint), /^Expected 64-byte ed25519 signature: .*not 32/, 'invalid_argument'],
    [() => decode(metaAddress.replace('xlm', 'eth')), /^Invalid stealth meta-address prefix: .*another chain/],
    [() => decode(metaAddress.slice(0, -2)), /^Invalid stealth meta-address length: .*126/],
    [() => decode(wraith.META_ADDRESS_PREFIX + hex(noPoint).repeat(2)), /^Invalid ed25519 public key in meta-address/],
    [() => encode(noPoint, viewingPubKey), /^Invalid ed25519 public key: /],
    [() => encode(noPoint.subarray(1), viewingPubKey), /^Spending public key must be 32 bytes/, 'invalid_argument'],
    [() => encode(spendingPubKey, noPoint.subarray(1)), /^Viewing public key must be 32 bytes/, 'invalid_argument'],
    [() => wraith.hexToBytes('abc'), /^Invalid hex string length/, 'invalid_argument'],
    [() => wraith.hexToBytes('zz'), /^Invalid hex string/, 'invalid_argument'],
    [() => wraith.getDeployment('constructor'), /^No Stellar deployment/, 'invalid_argument'],
    [() => wraith.computeSharedSecret(viewingKey, noPoint), /not a canonical curve point/],
    [() => wraith.computeSharedSecret(viewingKey, new Uint8Array(32)), /small order/],
    [() => wraith.deriveStealthPubKey(noPoint, 1n), /not a canonical curve point/],
  ]) {
    assert.throws(call, { message, code: code ?? 'invalid_key' });
  }
});

test('fetchAnnouncements reads a deployment, and shares ids with the SDK through seenEventIds', async (t) => {
  const chain = await chainFor(t, { announcements: 60, ledgers: 100, payments: 7 });
  const [announcer] = chain.contracts;
  wraith.DEPLOYMENTS.local = { ...wraith.getDeployment('stellar'), sorobanUrl: chain.rpc, contracts: { announcer } };
  const all = await wraith.fetchAnnouncements('local');
  assert.equal(all.length, 60);
  wraith.DEPLOYMENTS.moved = { ...wraith.DEPLOYMENTS.local, sorobanUrl: `${chain.rpc}/gone` };
  assert.deepEqual(await wraith.fetchAnnouncements('moved', chain.rpc), all);

  const params = { startLedger: chain.oldestLedger };
  const { result } = JSON.parse(await ask(chain, JSON.stringify({ id: 1, method: 'getEvents', params })));
  const ids = result.events.map(({ id, txHash, ledger, topic }) =>
    hex(sha256(`stellar:${txHash}:${ledger}:${announcer}:${id.slice(20)}:${hex(sha256(JSON.stringify(topic)))}`)),
  );
  const seenEventIds = new Set(ids.slice(0, 25));
  assert.deepEqual(await wraith.fetchAnnouncements('local', { seenEventIds }), all.slice(25));
  assert.deepEqual([...seenEventIds], ids);
  assert.match((await failure(wraith.fetchAnnouncements('local', { seenEventIds: ids }))).message, /must be a Set/);
});

test('the later exports name the public tag and its scheme', () => {
  assert.deepEqual([wraith.SCHEME_ID_V1, wraith.SCHEME_ID_V2, wraith.ACTIVE_SCHEME_ID], [1, 2, 2]);
  for (const seed of seeds) {
    const { ephemeralPubKey } = generateStealthAddress(spendingPubKey, viewingPubKey, seed);
    const [tag] = sha256('wraith:stellar:view-tag:v2:', ephemeralPubKey, viewingPubKey);
    assert.equal(wraith.computeAnnouncementViewTag(ephemeralPubKey, viewingPubKey), tag);
  }
  assert.throws(() => generateStealthAddress(spendingPubKey, viewingPubKey, new Uint8Array(32)), /all zeros/);
});
