// The module's protocol functions, with their byte layouts. Both public APIs are built on these.
import { isByte, requireBytes, textOf, utf8 } from './bytes.js';
import type { Instance } from './engine/instance.js';
import { InvalidArgumentError } from './errors.js';
import { oneOf, type Rule } from './options.js';
import type { PaymentOptions } from './types.js';

/** The text that a wallet signs to get its stealth keys. */
export const SIGNING_MESSAGE =
  'Sign this message to generate your Wraith stealth keys.\n\nChain: Stellar\nNote: This signature is used for key derivation only and does not authorize any transaction.';

/** The size of a seed, a scalar or a public key. */
const FIELD_SIZE = 32;

// The reply of `send` is the ephemeral key and the stealth key, and then these.
const SEND_TAG_AT = 64;
const SEND_SCHEME_AT = 65;
const SEND_ADDRESS_AT = 66;
/** The reply of `check` is the hash scalar and the stealth key, and then the address. */
const CHECK_ADDRESS_AT = 64;

interface PublicKeys {
  spendingPubKey: Uint8Array;
  viewingPubKey: Uint8Array;
}

interface DerivedKeys extends PublicKeys {
  spendingKey: Uint8Array;
  spendingScalar: Uint8Array;
  viewingKey: Uint8Array;
  viewingScalar: Uint8Array;
}

/** A stealth address to pay, with what its announcement needs. */
interface NewPayment {
  schemeId: number;
  stealthAddress: string;
  ephemeralPubKey: Uint8Array;
  viewTag: number;
}

/** The account that an announcement pays, if it is the recipient's. */
interface StealthAccount {
  hashScalar: Uint8Array;
  stealthKey: Uint8Array;
  stealthAddress: string;
}

/** Copies one field out of a reply that starts with fields. */
function field(reply: Uint8Array, index: number): Uint8Array {
  return reply.slice(FIELD_SIZE * index, FIELD_SIZE * (index + 1));
}

/** Derives a recipient's keys from a wallet's signature. The caller must wipe them. */
export function deriveKeys(instance: Instance, signature: Uint8Array): DerivedKeys {
  const reply = instance.call('derive_keys', 0, requireBytes('signature', signature, 64));
  const keys = {
    spendingKey: field(reply, 0),
    spendingScalar: field(reply, 1),
    spendingPubKey: field(reply, 2),
    viewingKey: field(reply, 3),
    viewingScalar: field(reply, 4),
    viewingPubKey: field(reply, 5),
  };
  reply.fill(0);
  return keys;
}

function publicKeys(spendingPubKey: Uint8Array, viewingPubKey: Uint8Array): Uint8Array[] {
  return [requireBytes('spendingPubKey', spendingPubKey, 32), requireBytes('viewingPubKey', viewingPubKey, 32)];
}

export function encodeMetaAddress(instance: Instance, spendingPubKey: Uint8Array, viewingPubKey: Uint8Array): string {
  return textOf(instance.call('encode_meta_address', 0, ...publicKeys(spendingPubKey, viewingPubKey)));
}

export function decodeMetaAddress(instance: Instance, metaAddress: string): PublicKeys {
  if (typeof metaAddress !== 'string') throw new InvalidArgumentError('metaAddress must be a string');
  const reply = instance.call('decode_meta_address', 0, utf8(metaAddress));
  return { spendingPubKey: field(reply, 0), viewingPubKey: field(reply, 1) };
}

export function withChecksum(instance: Instance, metaAddress: string): string {
  const WITH_CHECKSUM = 1;
  const { spendingPubKey, viewingPubKey } = decodeMetaAddress(instance, metaAddress);
  return textOf(instance.call('encode_meta_address', WITH_CHECKSUM, spendingPubKey, viewingPubKey));
}

export const paymentRules: Record<keyof PaymentOptions, Rule> = { tag: oneOf('public', 'legacy') };

/** Makes a stealth address for a recipient. With no seed, the module draws a random one. */
export function send(
  instance: Instance,
  spendingPubKey: Uint8Array,
  viewingPubKey: Uint8Array,
  tag: PaymentOptions['tag'],
  seed?: Uint8Array,
): NewPayment {
  const parts = publicKeys(spendingPubKey, viewingPubKey);
  if (seed !== undefined) parts.push(requireBytes('ephemeralSeed', seed, 32));
  const reply = instance.call('send', Number(tag === 'legacy'), ...parts);
  return {
    schemeId: reply[SEND_SCHEME_AT] as number,
    stealthAddress: textOf(reply.subarray(SEND_ADDRESS_AT)),
    ephemeralPubKey: field(reply, 0),
    viewTag: reply[SEND_TAG_AT] as number,
  };
}

/** Derives the account of an announcement. It returns nothing unless the public or the legacy tag fits. */
export function check(
  instance: Instance,
  ephemeralPubKey: Uint8Array,
  viewingKey: Uint8Array,
  spendingPubKey: Uint8Array,
  viewTag: number,
): StealthAccount | undefined {
  const parts = [
    requireBytes('ephemeralPubKey', ephemeralPubKey, 32),
    requireBytes('viewingKey', viewingKey, 32),
    requireBytes('spendingPubKey', spendingPubKey, 32),
  ];
  if (!isByte(viewTag)) return undefined;
  const reply = instance.call('check', viewTag, ...parts);
  if (reply.length === 0) return undefined;
  return {
    hashScalar: field(reply, 0),
    stealthKey: field(reply, 1),
    stealthAddress: textOf(reply.subarray(CHECK_ADDRESS_AT)),
  };
}

export function loadRawKey(instance: Instance, spendingPubKey: Uint8Array, viewingKey: Uint8Array): void {
  instance.call(
    'load_raw_key',
    0,
    requireBytes('spendingPubKey', spendingPubKey, 32),
    requireBytes('viewingKey', viewingKey, 32),
  );
}

/** Returns the secret that spends from a stealth address. The caller must wipe it. */
export function privateScalar(
  instance: Instance,
  spendingScalar: Uint8Array,
  viewingKey: Uint8Array,
  ephemeralPubKey: Uint8Array,
): Uint8Array {
  return instance.call(
    'private_scalar',
    0,
    spendingScalar,
    requireBytes('viewingKey', viewingKey, 32),
    requireBytes('ephemeralPubKey', ephemeralPubKey, 32),
  );
}

export function sign(instance: Instance, scalar: Uint8Array, stealthKey: Uint8Array, message: Uint8Array): Uint8Array {
  return instance.call(
    'sign',
    0,
    scalar,
    requireBytes('stealthPubKey', stealthKey, 32),
    requireBytes('the message', message),
  );
}

/** The `arg` of the `step` export, for each step of a payment that it can take alone. */
const Step = {
  seedScalar: 0,
  fromSecret: 1,
  address: 2,
  sharedSecret: 3,
  stealthKey: 4,
  hash: 5,
  publicTag: 6,
} as const;

export function step(instance: Instance, name: keyof typeof Step, ...parts: Uint8Array[]): Uint8Array {
  return instance.call('step', Step[name], ...parts);
}
