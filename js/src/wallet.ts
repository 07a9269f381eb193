// Deriving keys, sending and signing, in the forms that a scan takes and gives.
import { fromHex32, toHex } from './bytes.js';
import type { Instance } from './engine/instance.js';
import { matchList } from './engine/match-list.js';
import { InvalidKeyError } from './errors.js';
import { encodeKeyRange, parseAddedKeys } from './keys.js';
import { checkOptions } from './options.js';
import * as protocol from './protocol.js';
import { signatureBytes } from './signature.js';
import type { Identity, Key, Match, Payment, PaymentOptions, Signature } from './types.js';
import { unprinted } from './unprinted.js';

/** Matching that ignores tags needs a known scheme, and gives the same answer under either. */
const ANY_SCHEME = 2;

export function deriveIdentity(instance: Instance, signature: Signature): Identity {
  const bytes = signatureBytes(instance, signature);
  const keys = protocol.deriveKeys(instance, bytes);
  bytes.fill(0);
  const identity = {
    metaAddress: protocol.encodeMetaAddress(instance, keys.spendingPubKey, keys.viewingPubKey),
    viewingKey: toHex(keys.viewingKey),
    spendingScalar: toHex(keys.spendingScalar),
  };
  for (const key of Object.values(keys)) key.fill(0);
  return unprinted(identity);
}

/** Returns the keys with each meta-address spelt as matches spell it. It throws if one is invalid. */
export function checkedKeys(instance: Instance, keys: readonly Key[]): Key[] {
  const input = encodeKeyRange(keys, 0, keys.length);
  try {
    const added = parseAddedKeys(instance.call('add_keys', 0, input));
    return keys.map((key, index) => unprinted({ ...key, metaAddress: added[index]?.metaAddress ?? '' }));
  } finally {
    input.fill(0);
  }
}

export function createPayment(instance: Instance, metaAddress: string, options: PaymentOptions): Payment {
  checkOptions('createPayment', options, protocol.paymentRules);
  const { spendingPubKey, viewingPubKey } = protocol.decodeMetaAddress(instance, metaAddress);
  const { ephemeralPubKey, viewTag, ...sent } = protocol.send(instance, spendingPubKey, viewingPubKey, options.tag);
  return { ...sent, ephemeralPubKey: toHex(ephemeralPubKey), metadata: toHex(Uint8Array.of(viewTag)) };
}

export function sign(
  instance: Instance,
  identity: Identity,
  match: Pick<Match, 'stealthAddress' | 'ephemeralPubKey'>,
  message: Uint8Array,
): Uint8Array {
  if (!identity?.spendingScalar) {
    throw new InvalidKeyError('a view-only key cannot sign. Pass what deriveIdentity returned');
  }
  const ephemeralPubKey = fromHex32('match.ephemeralPubKey', match?.ephemeralPubKey);
  const secrets: Uint8Array[] = [];
  const wipeLater = (bytes: Uint8Array): Uint8Array => {
    secrets.push(bytes);
    return bytes;
  };
  try {
    // Matching again gives the account's public key, and proves that these keys own it.
    instance.call('load_keys', 0, wipeLater(encodeKeyRange([identity], 0, 1)));
    const announcement = {
      schemeId: ANY_SCHEME,
      stealthAddress: match.stealthAddress,
      ephemeralPubKey: toHex(ephemeralPubKey),
      metadata: '',
    };
    const [confirmed] = matchList(instance, 'ignore', [announcement]);
    if (!confirmed) throw new InvalidKeyError('this stealth address does not belong to these keys');

    const spendingScalar = wipeLater(fromHex32('identity.spendingScalar', identity.spendingScalar));
    const viewingKey = wipeLater(fromHex32('identity.viewingKey', identity.viewingKey));
    const scalar = wipeLater(protocol.privateScalar(instance, spendingScalar, viewingKey, ephemeralPubKey));
    return protocol.sign(instance, scalar, confirmed.stealthKey, message);
  } finally {
    for (const bytes of secrets) bytes.fill(0);
  }
}
