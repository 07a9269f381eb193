// Matches the caller's own announcements, through the fixed-width records of `match_list`.
import { encoder } from '../bytes.js';
import type { Tags } from '../types.js';
import type { Instance } from './instance.js';

/** A mode's index here is its `arg` for `match_list`. */
export const TAGS: readonly Tags[] = ['auto', 'public', 'legacy', 'ignore'];

/** The most announcements in one call. If each needs an X25519, that is about 10 ms. */
export const BATCH_SIZE = 256;

// A record is the scheme and a state, a byte each, and then the tag, the ephemeral key and the address, as text.
const RECORD_SIZE = 124;
const TAG_LENGTH = 2;
const KEY_LENGTH = 64;
const ADDRESS_LENGTH = 56;
const STATE_TAGGED = 1;
const STATE_NO_METADATA = 2;
/** The record of a malformed announcement, whose state is 0. */
const UNUSABLE = '\0'.repeat(RECORD_SIZE);
/** The largest scheme that takes one byte in UTF-8. No sender uses it, so it also stands for any that does not fit. */
const MAX_SCHEME = 127;

// The reply is two counts, and then for each match its index in the batch, its recipient and its stealth key.
const COUNTS_SIZE = 8;
const MATCH_SIZE = 40;
const STEALTH_KEY_AT = 8;

/** What matching needs of an announcement. */
export interface ListedAnnouncement {
  schemeId: number;
  stealthAddress: string;
  ephemeralPubKey: string;
  metadata?: string | undefined;
}

export interface ListedMatch<T> {
  announcement: T;
  stealthKey: Uint8Array;
}

/** The buffer for a batch's records. Every call reuses it. */
let records: Uint8Array | undefined;

/** Returns those of at most BATCH_SIZE announcements that belong to the instance's keys. */
export function matchList<T extends ListedAnnouncement>(
  instance: Instance,
  tags: Tags,
  batch: readonly T[],
): ListedMatch<T>[] {
  const reply = instance.call('match_list', TAGS.indexOf(tags), encodeRecords(batch));
  const view = new DataView(reply.buffer);
  const matches: ListedMatch<T>[] = [];
  for (let at = COUNTS_SIZE; at < reply.length; at += MATCH_SIZE) {
    const index = view.getUint32(at, true);
    matches.push({ announcement: batch[index] as T, stealthKey: reply.slice(at + STEALTH_KEY_AT, at + MATCH_SIZE) });
  }
  return matches;
}

/** Returns the batch's records, which are valid until the next call. */
function encodeRecords(batch: readonly ListedAnnouncement[]): Uint8Array {
  // Records are ASCII, so one native pass over their joined text is the cheapest way to bytes.
  records ??= new Uint8Array(BATCH_SIZE * RECORD_SIZE);
  const input = records.subarray(0, batch.length * RECORD_SIZE);
  let text = '';
  for (const announcement of batch) text += recordOf(announcement);
  const { read } = encoder.encodeInto(text, input);
  if (read < text.length) {
    // A character of several bytes has shifted the records after it. With a '?' there, only its own record is refused.
    encoder.encodeInto(text.replace(/[\u0080-\uffff]/g, '?'), input);
  }
  return input;
}

function recordOf(announcement: ListedAnnouncement | null | undefined): string {
  if (!announcement) return UNUSABLE;
  const { schemeId, stealthAddress, ephemeralPubKey, metadata } = announcement;
  if (typeof stealthAddress !== 'string' || typeof ephemeralPubKey !== 'string' || typeof metadata !== 'string') {
    return UNUSABLE;
  }
  const key = without0x(ephemeralPubKey);
  const tag = without0x(metadata).slice(0, TAG_LENGTH);
  if (key.length !== KEY_LENGTH || stealthAddress.length !== ADDRESS_LENGTH) return UNUSABLE;
  const hasHalfATag = tag.length === 1;
  if (hasHalfATag) return UNUSABLE;

  const schemeFits = typeof schemeId === 'number' && schemeId === (schemeId & MAX_SCHEME);
  const scheme = schemeFits ? schemeId : MAX_SCHEME;
  const state = tag ? STATE_TAGGED : STATE_NO_METADATA;
  return String.fromCharCode(scheme, state) + (tag || '00') + key + stealthAddress;
}

function without0x(hex: string): string {
  const hasPrefix = hex[0] === '0' && (hex[1] === 'x' || hex[1] === 'X');
  return hasPrefix ? hex.slice(2) : hex;
}
