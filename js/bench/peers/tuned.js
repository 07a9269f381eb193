// The tuned peer: fixed offsets in place of XDR, one inversion a page, and libsodium.js.
// It calls libsodium's exports on memory that it allocated once, since the wrappers allocate and copy on every call.
import sodium from 'libsodium-wrappers-sumo';
import { accountAddress, readers } from './fixed-offsets.js';
import { toMontgomery } from './montgomery.js';
import { PAGE_SIZE } from './paging.js';

await sodium.ready;
const raw = sodium.libsodium;

function store(bytes) {
  const address = raw._malloc(bytes.length);
  raw.HEAPU8.set(bytes, address);
  return address;
}

/** A message to hash: a fixed prefix, and `size` bytes to fill in at `body`. */
function message(prefix, size) {
  const start = store([...sodium.from_string(prefix), ...new Uint8Array(size)]);
  return { start, body: start + prefix.length, length: prefix.length + size };
}

const publicTag = message('wraith:stellar:view-tag:v2:', 64);
const legacyTag = message('wraith:tag:', 32);
const scalarHash = message('wraith:scalar:', 32);
// The upper half stays zero, for the reduction modulo the group's order.
const digest = store(new Uint8Array(64));
const offset = raw._malloc(32);
const point = raw._malloc(32);
const ephemeralKeys = raw._malloc(32 * PAGE_SIZE);

const hash = ({ start, length }) => raw._crypto_hash_sha256(digest, start, length, 0);

function recipientOf({ metaAddress, viewingKey }) {
  const publicKeys = store(sodium.from_hex(metaAddress.slice(-128)));
  const scalar = store(sodium.crypto_hash_sha512(sodium.from_hex(viewingKey)));
  return { metaAddress, spending: publicKeys, viewing: publicKeys + 32, scalar };
}

/** Returns a function that gives one page's matches. `tag` is public or legacy, and `form` is events or decoded. */
export function createMatcher(keys, tag, form) {
  const recipients = keys.map(recipientOf);
  const reader = readers[form];
  // Nothing is allocated from here on, so the memory stays where it is.
  const heap = raw.HEAPU8;
  const view = new DataView(heap.buffer);
  const loadViewingKey = ({ viewing }) => heap.copyWithin(publicTag.body + 32, viewing, viewing + 32);

  /** Keeps the items whose public tag fits a recipient. */
  function sift(page) {
    const candidates = [];
    loadViewingKey(recipients[0]);
    for (const item of page) {
      const announcedTag = reader.tag(item);
      reader.copyEphemeral(item, heap, publicTag.body);
      let hits;
      for (const recipient of recipients) {
        if (recipients.length > 1) loadViewingKey(recipient);
        hash(publicTag);
        if (heap[digest] !== announcedTag) continue;
        hits ??= [];
        hits.push(recipient);
      }
      if (hits) candidates.push({ item, hits });
    }
    return candidates;
  }

  function ownedKey(recipient, item, ephemeral) {
    if (raw._crypto_scalarmult(legacyTag.body, recipient.scalar, ephemeral) !== 0) return;
    if (tag === 'legacy') {
      hash(legacyTag);
      if (heap[digest] !== reader.tag(item)) return;
    }
    heap.copyWithin(scalarHash.body, legacyTag.body, legacyTag.body + 32);
    hash(scalarHash);
    raw._crypto_core_ed25519_scalar_reduce(offset, digest);
    raw._crypto_scalarmult_ed25519_base_noclamp(point, offset);
    raw._crypto_core_ed25519_add(point, recipient.spending, point);
    const key = heap.subarray(point, point + 32);
    return reader.pays(item, key) ? key : undefined;
  }

  return (page) => {
    const candidates = tag === 'public' ? sift(page) : page.map((item) => ({ item, hits: recipients }));
    for (const [i, { item }] of candidates.entries()) reader.copyEphemeral(item, heap, ephemeralKeys + 32 * i);
    toMontgomery(view, ephemeralKeys, candidates.length);
    const matches = [];
    for (const [i, { item, hits }] of candidates.entries()) {
      for (const recipient of hits) {
        const key = ownedKey(recipient, item, ephemeralKeys + 32 * i);
        if (key) matches.push({ metaAddress: recipient.metaAddress, stealthAddress: accountAddress(key) });
      }
    }
    return matches;
  };
}
