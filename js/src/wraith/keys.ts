import * as protocol from '../protocol.js';
import { shared } from './init.js';
import { scalarToBytes, takeScalar } from './scalars.js';
import type { GeneratedStealthAddress, StealthAddressCheck, StealthKeys, StealthMetaAddress } from './types.js';

/** Derives a recipient's keys from a wallet's 64-byte signature of `STEALTH_SIGNING_MESSAGE`. */
export function deriveStealthKeys(signature: Uint8Array): StealthKeys {
  const keys = protocol.deriveKeys(shared().get(), signature);
  return { ...keys, spendingScalar: takeScalar(keys.spendingScalar), viewingScalar: takeScalar(keys.viewingScalar) };
}

/** Returns the `st:xlm:…` address that a recipient publishes. */
export function encodeStealthMetaAddress(spendingPubKey: Uint8Array, viewingPubKey: Uint8Array): string {
  return protocol.encodeMetaAddress(shared().get(), spendingPubKey, viewingPubKey);
}

/** Reads a meta-address, and throws unless both of its keys are curve points. */
export function decodeStealthMetaAddress(metaAddress: string): StealthMetaAddress {
  return { prefix: 'st:xlm:', ...protocol.decodeMetaAddress(shared().get(), metaAddress) };
}

/** Makes a stealth address for a recipient. Leave the seed out, except in tests: it must be secret and used once. */
export function generateStealthAddress(
  spendingPubKey: Uint8Array,
  viewingPubKey: Uint8Array,
  ephemeralSeed?: Uint8Array,
): GeneratedStealthAddress {
  return protocol.send(shared().get(), spendingPubKey, viewingPubKey, ephemeralSeed ?? undefined);
}

/** Tests one announcement's public tag, and derives the address if it fits. */
export function checkStealthAddress(
  ephemeralPubKey: Uint8Array,
  viewingKey: Uint8Array,
  spendingPubKey: Uint8Array,
  viewTag: number,
): StealthAddressCheck {
  const found = protocol.check(shared().get(), ephemeralPubKey, viewingKey, spendingPubKey, viewTag);
  if (!found) return { isMatch: false, stealthAddress: null, hashScalar: null, stealthPubKeyBytes: null };
  return {
    isMatch: true,
    stealthAddress: found.stealthAddress,
    hashScalar: takeScalar(found.hashScalar),
    stealthPubKeyBytes: found.stealthKey,
  };
}

/** Returns the secret that spends from a stealth address. */
export function deriveStealthPrivateScalar(
  spendingScalar: bigint,
  viewingKey: Uint8Array,
  ephemeralPubKey: Uint8Array,
): bigint {
  const scalar = scalarToBytes('spendingScalar', spendingScalar);
  try {
    return takeScalar(protocol.privateScalar(shared().get(), scalar, viewingKey, ephemeralPubKey));
  } finally {
    scalar.fill(0);
  }
}

/** Signs a transaction's hash as a stealth account. It returns a 64-byte ed25519 signature. */
export function signStellarTransaction(hash: Uint8Array, stealthScalar: bigint, stealthPubKey: Uint8Array): Uint8Array {
  const scalar = scalarToBytes('stealthScalar', stealthScalar);
  try {
    return protocol.sign(shared().get(), scalar, stealthPubKey, hash);
  } finally {
    scalar.fill(0);
  }
}
