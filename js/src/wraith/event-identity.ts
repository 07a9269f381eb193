// The SDK's name for an event: its computeEventIdentity, as of commit e15fd33. (Its guide omits the event's index.)
// It is reproduced exactly, so that a set of ids that the SDK filled still serves.
import { toHex, utf8 } from '../bytes.js';
import { step } from '../protocol.js';
import type { Delivered } from './delivered.js';
import { shared } from './init.js';

// These are the numbers that XDR gives to the arms of its unions.
const SCV_U32 = 3;
const SCV_ADDRESS = 18;
const ADDRESS_ACCOUNT = 0;
const ADDRESS_CONTRACT = 1;
const KEY_ED25519 = 0;

/** Symbol("announce"), as RPC gives it. */
const ANNOUNCE = 'AAAADwAAAAhhbm5vdW5jZQ==';
/** Layout 2's last topic. */
const METADATA_KIND = 1;
const BASE32 = 'ABCDEFGHIJKLMNOPQRSTUVWXYZ234567';

export function eventIdentity(event: Delivered): string {
  const { id, txHash, ledger, contractId } = event;
  if (!txHash) return id;
  const eventIndex = id.split('-')[1];
  const topicsHash = hash(JSON.stringify(topicsOf(event)));
  return hash(['stellar', txHash, ledger, contractId, eventIndex, topicsHash].join(':'));
}

/** Returns the SHA-256 of some text, in hex. */
function hash(text: string): string {
  return toHex(step(shared().get(), 'hash', utf8(text)));
}

/** The module keeps no topics, so they are encoded again from what they said. */
function topicsOf({ layout, schemeId, stealthAddress, viewTagBucket = 0 }: Delivered): string[] {
  const number = (value: number) => scVal([SCV_U32, value]);
  if (layout === 2) return [ANNOUNCE, number(schemeId), number(viewTagBucket), number(METADATA_KIND)];
  const arm = stealthAddress.startsWith('C') ? [ADDRESS_CONTRACT] : [ADDRESS_ACCOUNT, KEY_ED25519];
  return [ANNOUNCE, number(schemeId), scVal([SCV_ADDRESS, ...arm], keyOf(stealthAddress))];
}

/** Returns an XDR value in base64: big-endian 32-bit words, and then raw bytes. */
function scVal(words: number[], tail: number[] = []): string {
  const head = words.flatMap((word) => [24, 16, 8, 0].map((shift) => (word >>> shift) & 255));
  return btoa(String.fromCharCode(...head, ...tail));
}

/** Returns the 32 bytes between a strkey's version and its checksum. */
function keyOf(strkey: string): number[] {
  const bits = [...strkey].map((digit) => BASE32.indexOf(digit).toString(2).padStart(5, '0')).join('');
  const keyBits = bits.slice(8);
  return Array.from({ length: 32 }, (_, index) => Number.parseInt(keyBits.slice(8 * index, 8 * (index + 1)), 2));
}
