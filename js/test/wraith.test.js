import assert from 'node:assert/strict';
import { test } from 'node:test';
import * as wraith from 'stealthscan/wraith';
import { bytes, collect, hex, sharedData, until, watchInstances } from './support/helpers.js';

const { skip, data: vectors } = sharedData('vectors.json');
const scalar = ({ dec }) => BigInt(dec);
const keysOf = (index) => wraith.deriveStealthKeys(bytes(vectors.keys[index].signature));
const scanKeys = (keys) => [keys.viewingKey, keys.spendingPubKey, keys.spendingScalar];
const announce = ({ stealthAddress, ephemeralPubKey }, schemeId, tag) => ({
  schemeId,
  stealthAddress,
  caller: 'anyone',
  ephemeralPubKey,
  metadata: hex([tag]),
});

/** Runs the three scanners that trust every tag, checks that they agree, and returns the matches. */
async function scanEveryWay(announcements, keys) {
  const matches = wraith.scanAnnouncements(announcements, ...scanKeys(keys));
  for (const scanStream of [wraith.scanAnnouncementsStream, wraith.scanAnnouncementsStreamSequential]) {
    assert.deepEqual(await collect(scanStream(announcements, ...scanKeys(keys))), matches);
  }
  return matches;
}

test('nothing works before init(), and a failed init() can be tried again', async () => {
  await assert.rejects(wraith.init({ module: new Uint8Array(4) }), { code: 'module_load' });
  assert.throws(() => wraith.deriveStealthKeys(new Uint8Array(64).fill(1)), {
    code: 'not_initialized',
    message: /await init/,
  });
  await Promise.all([wraith.init(), wraith.init()]);
  assert.equal(wraith.deriveStealthKeys(new Uint8Array(64).fill(1)).viewingKey.length, 32);
});

test('the signing message is exact', () => {
  assert.deepEqual(wraith.STEALTH_SIGNING_MESSAGE.split('\n'), [
    'Sign this message to generate your Wraith stealth keys.',
    '',
    'Chain: Stellar',
    'Note: This signature is used for key derivation only and does not authorize any transaction.',
  ]);
});

test('keys and meta-addresses give the known answers', { skip }, () => {
  for (const known of vectors.keys) {
    const publicKeys = { spendingPubKey: bytes(known.spendingPubKey), viewingPubKey: bytes(known.viewingPubKey) };
    assert.deepEqual(wraith.deriveStealthKeys(bytes(known.signature)), {
      ...publicKeys,
      spendingKey: bytes(known.spendingKey),
      spendingScalar: scalar(known.spendingScalar),
      viewingKey: bytes(known.viewingKey),
      viewingScalar: scalar(known.viewingScalar),
    });
    assert.equal(
      wraith.encodeStealthMetaAddress(publicKeys.spendingPubKey, publicKeys.viewingPubKey),
      known.metaAddress,
    );
    assert.deepEqual(wraith.decodeStealthMetaAddress(known.metaAddress), { prefix: 'st:xlm:', ...publicKeys });
  }
});

test('sending, checking, scanning and signing give the known answers', { skip }, async () => {
  for (const send of vectors.sends) {
    const keys = keysOf(send.recipient);
    const { stealthAddress, publicTag, legacyTag } = send;
    const ephemeralPubKey = bytes(send.ephemeralPubKey);
    const stealthPubKeyBytes = bytes(send.stealthPubKey);
    const stealthPrivateScalar = scalar(send.stealthPrivateScalar);
    const generated = wraith.generateStealthAddress(keys.spendingPubKey, keys.viewingPubKey, bytes(send.ephemeralSeed));
    assert.deepEqual(generated, { stealthAddress, ephemeralPubKey, viewTag: publicTag });

    const check = (tag) => wraith.checkStealthAddress(ephemeralPubKey, keys.viewingKey, keys.spendingPubKey, tag);
    assert.deepEqual(check(publicTag), {
      isMatch: true,
      stealthAddress,
      hashScalar: scalar(send.hashScalar),
      stealthPubKeyBytes,
    });
    assert.deepEqual(check(publicTag ^ 1), {
      isMatch: false,
      stealthAddress: null,
      hashScalar: null,
      stealthPubKeyBytes: null,
    });
    assert.equal(
      wraith.deriveStealthPrivateScalar(keys.spendingScalar, keys.viewingKey, ephemeralPubKey),
      stealthPrivateScalar,
    );
    assert.equal(
      hex(wraith.signStellarTransaction(bytes(send.message), stealthPrivateScalar, stealthPubKeyBytes)),
      send.signature,
    );

    const legacy = announce(send, 1, legacyTag);
    const senders = [
      legacy,
      ...[1, 2].flatMap((scheme) => [publicTag, ephemeralPubKey[0]].map((tag) => announce(send, scheme, tag))),
    ];
    const matched = (announcement) => ({ ...announcement, stealthPrivateScalar, stealthPubKeyBytes });
    assert.deepEqual(await scanEveryWay(senders, keys), senders.map(matched));
    const withLegacyTag = senders.filter(({ metadata }) => metadata === legacy.metadata);
    assert.deepEqual(
      wraith.scanAnnouncementsLegacySharedSecretTag(senders, ...scanKeys(keys)),
      withLegacyTag.map(matched),
    );
  }
});

test('odd ephemeral keys match only where they should', { skip }, async () => {
  for (const edge of vectors.edges) {
    const keys = keysOf(edge.recipient);
    const expected = edge.expect === 'match' ? [scalar(edge.stealthPrivateScalar)] : [];
    const scalars = (matches) => matches.map((match) => match.stealthPrivateScalar);
    assert.deepEqual(scalars(await scanEveryWay([announce(edge, 2, edge.publicTag)], keys)), expected, edge.name);
    const legacy = wraith.scanAnnouncementsLegacySharedSecretTag(
      [announce(edge, 1, edge.legacyTag)],
      ...scanKeys(keys),
    );
    assert.deepEqual(scalars(legacy), expected, edge.name);
  }
});

test('malformed announcements are skipped, and hide none of their neighbours', async () => {
  const keys = wraith.deriveStealthKeys(new Uint8Array(64).fill(1));
  const sent = wraith.generateStealthAddress(keys.spendingPubKey, keys.viewingPubKey);
  const good = announce({ ...sent, ephemeralPubKey: hex(sent.ephemeralPubKey) }, 2, sent.viewTag);
  const prefixed = {
    ...good,
    ephemeralPubKey: `0x${good.ephemeralPubKey.toUpperCase()}`,
    metadata: `0x${good.metadata}ff`,
  };
  const changes = [
    ...[0, 3, 130, 258, 2.5, -254, undefined].map((schemeId) => ({ schemeId })),
    ...['', 'a', 'zz', 'é1', null].map((metadata) => ({ metadata })),
    ...['', 'z'.repeat(64), '€'.repeat(64), '😀'.repeat(32), `${good.ephemeralPubKey}00`].map((ephemeralPubKey) => ({
      ephemeralPubKey,
    })),
    ...['', 'G'.repeat(56), `C${good.stealthAddress.slice(1)}`, 7].map((stealthAddress) => ({ stealthAddress })),
  ];
  const bad = [null, {}, ...changes.map((change) => ({ ...good, ...change }))];
  // Enough copies to cross a few batches.
  const announcements = Array.from({ length: 12 }, () => bad.flatMap((item) => [item, prefixed])).flat();
  const matches = await scanEveryWay(announcements, keys);
  assert.equal(matches.length, announcements.length / 2);
  assert.ok(matches.every((match) => match.metadata === prefixed.metadata));
});

test('bad keys are errors, even with nothing to scan', async () => {
  const { viewingKey, spendingPubKey, spendingScalar } = wraith.deriveStealthKeys(new Uint8Array(64).fill(1));
  assert.throws(
    () => wraith.scanAnnouncements([], viewingKey.subarray(1), spendingPubKey, spendingScalar),
    /viewingKey must be 32 bytes/,
  );
  assert.throws(() => wraith.scanAnnouncements([], hex(viewingKey), spendingPubKey, spendingScalar), /Uint8Array/);
  await assert.rejects(collect(wraith.scanAnnouncementsStream([], viewingKey, spendingPubKey, -1n)), /spendingScalar/);
});

test('the synchronous functions wipe their instance soon after a call', async (t) => {
  const instances = watchInstances(t);
  let viewingKey;
  await until(() => {
    ({ viewingKey } = wraith.deriveStealthKeys(new Uint8Array(64).fill(1)));
    return instances.hold(viewingKey);
  }, 'a watched instance holds the key');
  await until(instances.allZero, 'it is wiped');
});
