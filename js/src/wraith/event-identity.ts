// The SDK's name for an event: its computeEventIdentity, as of commit e15fd33. (Its guide omits the event's index.)
// It is reproduced exactly, so that a set of ids that the SDK filled still serves.
import { toHex, utf8 } from '../bytes.js';
import { step } from '../protocol.js';
import type { Delivered } from './delivered.js';
import { shared } from './init.js';

const SCV_U32 = 3;
const SCV_ADDRESS = 18;
/** Symbol("announce"), as RPC gives it. */
const ANNOUNCE = 'AAAADwAAAAhhbm5vdW5jZQ==';
/** Layout 2's last topic. */
const METADATA_KIND = 1;
const BASE32 = 'ABCDEFGHIJKLMNOPQRSTUVWXYZ234567';

export function eventIdentity(event: Delivered): string {
  const { id, txHash, ledger, contractId } = event;
  if (!txHash) return id;
  return hash(
    ['stellar', txHash, ledger, contractId, id.split('-')[1], hash(JSON.stringify(topicsOf(event)))].join(':'),
  );
}

const hash = (text: string) => toHex(step(shared().get(), 'hash', utf8(text)));

/** The module keeps no topics, so they are encoded again from what they said. */
function topicsOf({ layout, schemeId, stealthAddress, viewTagBucket = 0 }: Delivered): string[] {
  const number = (value: number) => scVal([SCV_U32, value]);
  if (layout === 2) return [ANNOUNCE, number(schemeId), number(viewTagBucket), number(METADATA_KIND)];
  const arm = stealthAddress.startsWith('C') ? [1] : [0, 0];
  return [ANNOUNCE, number(schemeId), scVal([SCV_ADDRESS, ...arm], keyOf(stealthAddress))];
}

function scVal(words: number[], tail: number[] = []): string {
  const head = words.flatMap((word) => [24, 16, 8, 0].map((shift) => (word >>> shift) & 255));
  return btoa(String.fromCharCode(...head, ...tail));
}

/** Returns the 32 bytes between a strkey's version and its checksum. */
function keyOf(strkey: string): number[] {
  const bits = [...strkey].map((digit) => BASE32.indexOf(digit).toString(2).padStart(5, '0')).join('');
  return Array.from({ length: 32 }, (_, i) => Number.parseInt(bits.slice(8 * i + 8, 8 * i + 16), 2));
}
