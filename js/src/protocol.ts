// The module's protocol functions, with their byte layouts. Both public APIs are built on these.
import { requireBytes, textOf, utf8 } from './bytes.js';
import type { Instance } from './engine/instance.js';
import { InvalidArgumentError } from './errors.js';
import { oneOf, type Rule } from './options.js';
import type { PaymentOptions } from './types.js';

/** The text that a wallet signs to get its stealth keys. */
export const SIGNING_MESSAGE =
  'Sign this message to generate your Wraith stealth keys.\n\nChain: Stellar\nNote: This signature is used for key derivation only and does not authorize any transaction.';

/** Copies the index-th 32 bytes of a reply. */
const field = (reply: Uint8Array, index: number) => reply.slice(32 * index, 32 * (index + 1));

export function deriveKeys(instance: Instance, signature: Uint8Array) {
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

export function decodeMetaAddress(instance: Instance, metaAddress: string) {
  if (typeof metaAddress !== 'string') throw new InvalidArgumentError('metaAddress must be a string');
  const reply = instance.call('decode_meta_address', 0, utf8(metaAddress));
  return { spendingPubKey: field(reply, 0), viewingPubKey: field(reply, 1) };
}

export const paymentRules: Record<keyof PaymentOptions, Rule> = { tag: oneOf('public', 'legacy') };

export function send(
  instance: Instance,
  spendingPubKey: Uint8Array,
  viewingPubKey: Uint8Array,
  tag: PaymentOptions['tag'],
  seed?: Uint8Array,
) {
  const parts = publicKeys(spendingPubKey, viewingPubKey);
  if (seed !== undefined) parts.push(requireBytes('ephemeralSeed', seed, 32));
  const reply = instance.call('send', Number(tag === 'legacy'), ...parts);
  return {
    schemeId: reply[65] as number,
    stealthAddress: textOf(reply.subarray(66)),
    ephemeralPubKey: field(reply, 0),
    viewTag: reply[64] as number,
  };
}

/** Returns nothing unless the public or the legacy tag fits. */
export function check(
  instance: Instance,
  ephemeralPubKey: Uint8Array,
  viewingKey: Uint8Array,
  spendingPubKey: Uint8Array,
  viewTag: number,
) {
  const parts = [
    requireBytes('ephemeralPubKey', ephemeralPubKey, 32),
    requireBytes('viewingKey', viewingKey, 32),
    requireBytes('spendingPubKey', spendingPubKey, 32),
  ];
  if (viewTag !== (viewTag & 0xff)) return undefined;
  const reply = instance.call('check', viewTag, ...parts);
  if (reply.length === 0) return undefined;
  return { hashScalar: field(reply, 0), stealthKey: field(reply, 1), stealthAddress: textOf(reply.subarray(64)) };
}

export function loadRawKey(instance: Instance, spendingPubKey: Uint8Array, viewingKey: Uint8Array): void {
  instance.call(
    'load_raw_key',
    0,
    requireBytes('spendingPubKey', spendingPubKey, 32),
    requireBytes('viewingKey', viewingKey, 32),
  );
}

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

const steps = { seedScalar: 0, fromSecret: 1, address: 2, sharedSecret: 3, stealthKey: 4, hash: 5 };

export const step = (instance: Instance, name: keyof typeof steps, ...parts: Uint8Array[]): Uint8Array =>
  instance.call('step', steps[name], ...parts);
