// One process's measurements of the module named on the command line, as JSON on stdout.
import assert from 'node:assert/strict';
import { readFileSync } from 'node:fs';
import sodium from 'libsodium-wrappers-sumo';
import { ladderImports } from '../../dist/engine/fused-ladder.js';

const RECORD_SIZE = 42;
const RECORDS = 10_000;
const POINTS = 256;
const RECIPIENTS = 100;

await sodium.ready;
const raw = sodium.libsodium;
const ours = await instantiate(process.argv[2]);
const memory = (address, size) => new Uint8Array(ours.memory.buffer, address, size);
const output = (size) => memory(ours.output(), size).slice();

ours.make_keys(RECIPIENTS);

const viewing = sodium.crypto_sign_seed_keypair(new Uint8Array(32));
const spending = sodium.crypto_sign_seed_keypair(Uint8Array.of(0, 1, ...new Uint8Array(30)));
const random = sodium.randombytes_buf_deterministic(RECORDS * RECORD_SIZE, new Uint8Array(32));
const ephemeralKeys = Array.from({ length: RECORDS }, (_, i) => random.subarray(i * RECORD_SIZE, i * RECORD_SIZE + 32));
for (const key of ephemeralKeys.slice(0, POINTS)) key.set(sodium.crypto_sign_seed_keypair(key).publicKey);

const results = {
  'public tag': publicTag(),
  X25519: x25519(),
  'K + h·G': addOffset(),
  'match, scheme 2': match({ scheme: 2, count: RECORDS, recipients: 1 }),
  'match, scheme 2, 100 recipients': match({ scheme: 2, count: 500, recipients: RECIPIENTS }),
  'match, scheme 1': match({ scheme: 1, count: POINTS, recipients: 1 }),
};
console.log(JSON.stringify(results));

async function instantiate(path) {
  const module = new WebAssembly.Module(readFileSync(path));
  // The Go runtime starts with no arguments, no variables and a clock that only has to be non-zero.
  const wasi = Object.fromEntries(WebAssembly.Module.imports(module).map(({ name }) => [name, () => 0]));
  wasi.clock_time_get = (_clock, _precision, address) => {
    new DataView(exports.memory.buffer).setBigUint64(address, process.hrtime.bigint(), true);
    return 0;
  };
  const stealthscan = ladderImports(module, () => exports.memory);
  const { exports } = await WebAssembly.instantiate(module, { wasi_snapshot_preview1: wasi, stealthscan });
  exports._initialize();
  return exports;
}

/** Copies bytes into libsodium's memory, for calls that go past its wrappers. */
function store(bytes) {
  const address = raw._malloc(bytes.length);
  raw.HEAPU8.set(bytes, address);
  return address;
}

function loadRecords(scheme) {
  const records = memory(ours.records(), random.length);
  records.set(random);
  for (let i = 1; i <= RECORDS; i++) records[i * RECORD_SIZE - 1] = scheme;
}

/** Runs the contenders in turn, so that noise hits them alike, and gives each one's best µs an item. */
function race(items, contenders) {
  const best = {};
  for (let round = 0; round < 25; round++) {
    for (const [name, run] of Object.entries(contenders)) {
      const start = performance.now();
      run();
      best[name] = Math.min(best[name] ?? Infinity, ((performance.now() - start) * 1000) / items);
    }
  }
  return best;
}

function publicTag() {
  loadRecords(2);
  const prefix = Buffer.from('wraith:stellar:view-tag:v2:');
  const message = Uint8Array.of(...prefix, ...new Uint8Array(32), ...viewing.publicKey);
  const tags = new Uint8Array(RECORDS);
  const rawTags = new Uint8Array(RECORDS);
  const [rawMessage, digest] = [store(message), raw._malloc(32)];
  const times = race(RECORDS, {
    ours: () => ours.public_tags(RECORDS),
    libsodium() {
      for (let i = 0; i < RECORDS; i++) {
        message.set(ephemeralKeys[i], prefix.length);
        tags[i] = sodium.crypto_hash_sha256(message)[0];
      }
    },
    raw() {
      const heap = raw.HEAPU8;
      for (let i = 0; i < RECORDS; i++) {
        heap.set(ephemeralKeys[i], rawMessage + prefix.length);
        raw._crypto_hash_sha256(digest, rawMessage, message.length, 0);
        rawTags[i] = heap[digest];
      }
    },
  });
  assert.deepEqual(rawTags, tags);
  assert.deepEqual(output(RECORDS), tags);
  return times;
}

// Our time includes mapping each Edwards key to the Montgomery curve. libsodium's does not.
function x25519() {
  const scalar = sodium.crypto_sign_ed25519_sk_to_curve25519(viewing.privateKey);
  const points = ephemeralKeys.slice(0, POINTS).map((key) => sodium.crypto_sign_ed25519_pk_to_curve25519(key));
  const secrets = new Uint8Array(32 * POINTS);
  const [rawScalar, rawPoints, rawSecrets] = [store(scalar), points.map(store), store(secrets)];
  const times = race(POINTS, {
    ours: () => ours.shared_secrets(POINTS),
    libsodium() {
      for (let i = 0; i < POINTS; i++) secrets.set(sodium.crypto_scalarmult(scalar, points[i]), 32 * i);
    },
    raw() {
      for (let i = 0; i < POINTS; i++) raw._crypto_scalarmult(rawSecrets + 32 * i, rawScalar, rawPoints[i]);
    },
  });
  assert.deepEqual(raw.HEAPU8.slice(rawSecrets, rawSecrets + secrets.length), secrets);
  assert.deepEqual(output(secrets.length), secrets);
  return times;
}

function addOffset() {
  const reduce = (bytes) => sodium.crypto_core_ed25519_scalar_reduce(Uint8Array.of(...bytes, ...new Uint8Array(32)));
  const offsets = ephemeralKeys.slice(0, POINTS).map(reduce);
  const keys = new Uint8Array(32 * POINTS);
  const add = (h) =>
    sodium.crypto_core_ed25519_add(spending.publicKey, sodium.crypto_scalarmult_ed25519_base_noclamp(h));
  const times = race(POINTS, {
    ours: () => ours.add_offsets(POINTS),
    libsodium() {
      for (let i = 0; i < POINTS; i++) keys.set(add(offsets[i]), 32 * i);
    },
  });
  assert.deepEqual(output(keys.length), keys);
  return times;
}

function match({ scheme, count, recipients }) {
  loadRecords(scheme);
  ours.plant(count - 1);
  return race(count * recipients, { ours: () => assert.equal(ours.run(count, recipients), 1) });
}
