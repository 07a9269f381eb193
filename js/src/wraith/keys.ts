import { isBytes } from '../bytes.js';
import { checkOptions } from '../options.js';
import * as protocol from '../protocol.js';
import type { PaymentOptions } from '../types.js';
import { shared } from './init.js';
import { scalarToBytes, takeScalar } from './scalars.js';
import { BAD_POINT, withSdkWords } from './sdk-words.js';
import type { GeneratedStealthAddress, StealthAddressCheck, StealthKeys, StealthMetaAddress } from './types.js';

export const META_ADDRESS_PREFIX = 'st:xlm:';

/** A meta-address has two public keys in hex after its prefix. */
const META_ADDRESS_LENGTH = META_ADDRESS_PREFIX.length + 2 * 64;

/** The scheme of SDK 1.4.5. This package finds either tag under it. */
export const SCHEME_ID = 1;
export const SCHEME_ID_V1 = 1;
/** The scheme of the public tag. */
export const SCHEME_ID_V2 = 2;
/** The scheme to announce with the tag that `generateStealthAddress` gives by default. */
export const ACTIVE_SCHEME_ID = SCHEME_ID_V2;

/** Derives a recipient's keys from a wallet's 64-byte signature of `STEALTH_SIGNING_MESSAGE`. */
export function deriveStealthKeys(signature: Uint8Array): StealthKeys {
  const keys = withSdkWords('Expected 64-byte ed25519 signature', () => protocol.deriveKeys(shared().get(), signature));
  return { ...keys, spendingScalar: takeScalar(keys.spendingScalar), viewingScalar: takeScalar(keys.viewingScalar) };
}

/** Returns the `st:xlm:…` address that a recipient publishes. */
export function encodeStealthMetaAddress(spendingPubKey: Uint8Array, viewingPubKey: Uint8Array): string {
  return withSdkWords(sdkWordsForKeys(spendingPubKey, viewingPubKey), () =>
    protocol.encodeMetaAddress(shared().get(), spendingPubKey, viewingPubKey),
  );
}

/** Returns how the SDK would name the fault of two public keys, supposing that they have one. */
function sdkWordsForKeys(spendingPubKey: unknown, viewingPubKey: unknown): string {
  const hasKeySize = (key: unknown): boolean => isBytes(key) && key.length === 32;
  if (!hasKeySize(spendingPubKey)) return 'Spending public key must be 32 bytes';
  if (!hasKeySize(viewingPubKey)) return 'Viewing public key must be 32 bytes';
  return BAD_POINT;
}

/** Reads a meta-address, and throws unless both of its keys are curve points. */
export function decodeStealthMetaAddress(metaAddress: string): StealthMetaAddress {
  const keys = withSdkWords(sdkWordsForMetaAddress(metaAddress), () =>
    protocol.decodeMetaAddress(shared().get(), metaAddress),
  );
  return { prefix: META_ADDRESS_PREFIX, ...keys };
}

/** Returns how the SDK would name the fault of a meta-address, supposing that it has one. */
function sdkWordsForMetaAddress(text: unknown): string {
  if (typeof text !== 'string' || !text.startsWith(META_ADDRESS_PREFIX)) return 'Invalid stealth meta-address prefix';
  if (text.length !== META_ADDRESS_LENGTH) return 'Invalid stealth meta-address length';
  return `${BAD_POINT} in meta-address`;
}

/** Makes a stealth address for a recipient. Leave the seed out, except in tests: it must be secret and used once. */
export function generateStealthAddress(
  spendingPubKey: Uint8Array,
  viewingPubKey: Uint8Array,
  ephemeralSeed?: Uint8Array,
  options?: PaymentOptions,
): GeneratedStealthAddress {
  checkOptions('generateStealthAddress', options ?? {}, protocol.paymentRules);
  const sent = protocol.send(shared().get(), spendingPubKey, viewingPubKey, options?.tag, ephemeralSeed ?? undefined);
  return { stealthAddress: sent.stealthAddress, ephemeralPubKey: sent.ephemeralPubKey, viewTag: sent.viewTag };
}

/** Tests one announcement's tag, as a public and as a legacy one, and derives the address if it fits. */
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
