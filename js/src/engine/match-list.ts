// Matches the caller's own announcements, through the fixed-width records of `match_list`.
import { encoder } from '../bytes.js';
import type { Tags } from '../types.js';
import type { Instance } from './instance.js';

export const TAGS: readonly Tags[] = ['auto', 'public', 'legacy', 'ignore'];

/** The most announcements in one call. If each needs an X25519, that is about 10 ms. */
export const BATCH_SIZE = 256;

const RECORD_SIZE = 124;
const HIT_SIZE = 40;
const COUNTS_SIZE = 8;
const UNUSABLE = '\0'.repeat(RECORD_SIZE);
/** The largest that is one byte in UTF-8. It stands for any other number too. */
const MAX_SCHEME = 127;

export interface Candidate {
  schemeId: number;
  stealthAddress: string;
  ephemeralPubKey: string;
  metadata?: string | undefined;
}

export interface Hit<T> {
  announcement: T;
  stealthKey: Uint8Array;
}

let records: Uint8Array | undefined;

/** Returns those of at most BATCH_SIZE announcements that belong to the instance's keys. */
export function matchList<T extends Candidate>(instance: Instance, tags: Tags, batch: readonly T[]): Hit<T>[] {
  // Records are ASCII, so one native pass over their joined text is the cheapest way to bytes.
  records ??= new Uint8Array(BATCH_SIZE * RECORD_SIZE);
  const input = records.subarray(0, batch.length * RECORD_SIZE);
  let text = '';
  for (const announcement of batch) text += recordOf(announcement);
  if (encoder.encodeInto(text, input).read < text.length) {
    // A wider character would shift the records after it. The module refuses its stand-in.
    encoder.encodeInto(text.replace(/[\u0080-\uffff]/g, '?'), input);
  }

  const reply = instance.call('match_list', TAGS.indexOf(tags), input);
  const view = new DataView(reply.buffer);
  const hits: Hit<T>[] = [];
  for (let at = COUNTS_SIZE; at < reply.length; at += HIT_SIZE) {
    hits.push({ announcement: batch[view.getUint32(at, true)] as T, stealthKey: reply.slice(at + 8, at + HIT_SIZE) });
  }
  return hits;
}

function recordOf(announcement: Candidate | null | undefined): string {
  if (!announcement) return UNUSABLE;
  const { schemeId, stealthAddress, ephemeralPubKey, metadata } = announcement;
  if (typeof stealthAddress !== 'string' || typeof ephemeralPubKey !== 'string' || typeof metadata !== 'string') {
    return UNUSABLE;
  }
  const key = without0x(ephemeralPubKey);
  const tag = without0x(metadata).slice(0, 2);
  if (key.length !== 64 || stealthAddress.length !== 56 || tag.length === 1) return UNUSABLE;
  const scheme = typeof schemeId === 'number' && schemeId === (schemeId & MAX_SCHEME) ? schemeId : MAX_SCHEME;
  return String.fromCharCode(scheme, tag ? 1 : 2) + (tag || '00') + key + stealthAddress;
}

function without0x(hex: string): string {
  return hex[0] === '0' && (hex[1] === 'x' || hex[1] === 'X') ? hex.slice(2) : hex;
}
