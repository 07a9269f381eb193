// The steps of a payment, which SDK 1.4.5 exports one by one.
import { requireBytes, textOf } from '../bytes.js';
import { step } from '../protocol.js';
import { shared } from './init.js';
import { scalarToBytes, takeScalar } from './scalars.js';

/** The order of ed25519's group. */
export const L: bigint = 2n ** 252n + 27742317777372353535851937790883648493n;

/** Returns a seed's clamped scalar, not reduced. */
export function seedToScalar(seed: Uint8Array): bigint {
  return takeScalar(step(shared().get(), 'seedScalar', requireBytes('seed', seed, 32)));
}

/** Returns the X25519 secret of an ed25519 seed and the other side's ed25519 public key. */
export function computeSharedSecret(privateKey: Uint8Array, publicKey: Uint8Array): Uint8Array {
  const keys = [requireBytes('privateKey', privateKey, 32), requireBytes('publicKey', publicKey, 32)];
  return step(shared().get(), 'sharedSecret', ...keys);
}

function fromSecret(sharedSecret: Uint8Array): { hashScalar: bigint; legacyTag: number } {
  const reply = step(shared().get(), 'fromSecret', requireBytes('sharedSecret', sharedSecret, 32));
  // The tag follows the scalar. It is read first, because `takeScalar` wipes the whole reply.
  const legacyTag = reply[32] as number;
  return { legacyTag, hashScalar: takeScalar(reply) };
}

/** Returns the legacy tag. */
export const computeViewTag = (sharedSecret: Uint8Array): number => fromSecret(sharedSecret).legacyTag;

/** Returns the public tag. */
export function computeAnnouncementViewTag(ephemeralPubKey: Uint8Array, viewingPubKey: Uint8Array): number {
  const keys = [requireBytes('ephemeralPubKey', ephemeralPubKey, 32), requireBytes('viewingPubKey', viewingPubKey, 32)];
  return step(shared().get(), 'publicTag', ...keys)[0] as number;
}

/** Returns what a payment adds to the recipient's spending key, modulo `L`. */
export const hashToScalar = (sharedSecret: Uint8Array): bigint => fromSecret(sharedSecret).hashScalar;

/** Returns the stealth account's public key. */
export function deriveStealthPubKey(spendingPubKey: Uint8Array, hashScalar: bigint): Uint8Array {
  const scalar = scalarToBytes('hashScalar', hashScalar);
  try {
    return step(shared().get(), 'stealthKey', requireBytes('spendingPubKey', spendingPubKey, 32), scalar);
  } finally {
    scalar.fill(0);
  }
}

/** Returns a public key's `G…` address. */
export function pubKeyToStellarAddress(pubKeyBytes: Uint8Array): string {
  return textOf(step(shared().get(), 'address', requireBytes('pubKeyBytes', pubKeyBytes, 32)));
}
