import { stoppable } from '../async.js';
import { fromHex32 } from '../bytes.js';
import { Instance } from '../engine/instance.js';
import { BATCH_SIZE, matchList } from '../engine/match-list.js';
import { InvalidArgumentError } from '../errors.js';
import { loadRawKey, privateScalar } from '../protocol.js';
import { scansAreWaiting } from '../scan/place.js';
import { nextTurn, turnIsSpent } from '../turns.js';
import type { Tags } from '../types.js';
import { shared } from './init.js';
import { type Items, type Pace, ReadAhead, wholeSize } from './read-ahead.js';
import { scalarToBytes, takeScalar } from './scalars.js';
import type { Announcement, MatchedAnnouncement } from './types.js';

const DEFAULT_WINDOW = 64;

export interface StreamOptions {
  /** How many announcements to read ahead of the scan. The default is 64. */
  window?: number | undefined;
}

type Keys = [viewingKey: Uint8Array, spendingPubKey: Uint8Array, spendingScalar: bigint];
type BatchScanner = (batch: readonly Announcement[]) => MatchedAnnouncement[];
type Matches = AsyncGenerator<MatchedAnnouncement, void, undefined>;

/** Returns the recipient's announcements, whichever known tag their senders used. */
export function scanAnnouncements(
  announcements: readonly Announcement[],
  viewingKey: Uint8Array,
  spendingPubKey: Uint8Array,
  spendingScalar: bigint,
): MatchedAnnouncement[] {
  return scanList(announcements, [viewingKey, spendingPubKey, spendingScalar], 'auto');
}

/** Returns the recipient's announcements that carry the legacy tag. */
export function scanAnnouncementsLegacySharedSecretTag(
  announcements: readonly Announcement[],
  viewingKey: Uint8Array,
  spendingPubKey: Uint8Array,
  spendingScalar: bigint,
): MatchedAnnouncement[] {
  return scanList(announcements, [viewingKey, spendingPubKey, spendingScalar], 'legacy');
}

/** Yields the recipient's announcements, and reads up to `window` ahead while it scans. */
export function scanAnnouncementsStream(
  source: Items<Announcement>,
  viewingKey: Uint8Array,
  spendingPubKey: Uint8Array,
  spendingScalar: bigint,
  options?: StreamOptions,
): Matches {
  return scanStream(source, [viewingKey, spendingPubKey, spendingScalar], options, 'eager');
}

/** The same, but it reads a window, scans it, and only then reads on. It is for benchmarks. */
export function scanAnnouncementsStreamSequential(
  source: Items<Announcement>,
  viewingKey: Uint8Array,
  spendingPubKey: Uint8Array,
  spendingScalar: bigint,
  options?: StreamOptions,
): Matches {
  return scanStream(source, [viewingKey, spendingPubKey, spendingScalar], options, 'sequential');
}

/** Loads the keys into the instance, and returns a function that scans one batch. */
function batchScanner(
  instance: Instance,
  [viewingKey, spendingPubKey, spendingScalar]: Keys,
  tags: Tags,
): BatchScanner {
  // A bad scalar is refused now, and not at the first match.
  scalarToBytes('spendingScalar', spendingScalar).fill(0);
  loadRawKey(instance, spendingPubKey, viewingKey);
  return (batch: readonly Announcement[]): MatchedAnnouncement[] =>
    matchList(instance, tags, batch).map(({ announcement, stealthKey }) => {
      const scalar = scalarToBytes('spendingScalar', spendingScalar);
      const ephemeralPubKey = fromHex32('ephemeralPubKey', announcement.ephemeralPubKey);
      const stealthPrivateScalar = takeScalar(privateScalar(instance, scalar, viewingKey, ephemeralPubKey));
      scalar.fill(0);
      return { ...announcement, stealthPrivateScalar, stealthPubKeyBytes: stealthKey };
    });
}

function scanList(announcements: readonly Announcement[], keys: Keys, tags: Tags): MatchedAnnouncement[] {
  if (!Array.isArray(announcements)) {
    throw new InvalidArgumentError('announcements must be an array. scanAnnouncementsStream takes an iterable');
  }
  const scanBatch = batchScanner(shared().get(), keys, tags);
  const matches: MatchedAnnouncement[] = [];
  for (let at = 0; at < announcements.length; at += BATCH_SIZE) {
    matches.push(...scanBatch(announcements.slice(at, at + BATCH_SIZE)));
  }
  return matches;
}

function scanStream(source: Items<Announcement>, keys: Keys, options: StreamOptions | undefined, pace: Pace): Matches {
  let running: ReadAhead<Announcement> | undefined;

  async function* matches(): Matches {
    const { module } = shared();
    const window = wholeSize('window', options?.window ?? DEFAULT_WINDOW);
    const buffer = new ReadAhead(source, window, pace);
    running = buffer;
    let instance: Instance | undefined;
    try {
      // The source's first read starts in this turn, and hides the cost of making an instance.
      await nextTurn();
      // The source may be a scan that is waiting for its place, and an instance made now would take that scan's room.
      if (scansAreWaiting()) await buffer.filled();
      instance = new Instance(module);
      const scanBatch = batchScanner(instance, keys, 'auto');
      while (await buffer.filled()) {
        // Items that the source already holds arrive one promise at a time. One turn lets them all in.
        if (buffer.length < window) await nextTurn();
        const announcements = buffer.drain();
        // The source starts its next read in this turn, so that its wait overlaps the scan.
        await nextTurn();
        for (let at = 0; at < announcements.length && !buffer.closed; at += BATCH_SIZE) {
          while (turnIsSpent()) await nextTurn();
          for (const match of scanBatch(announcements.slice(at, at + BATCH_SIZE))) yield match;
        }
      }
    } finally {
      instance?.wipe();
      await buffer.close();
    }
  }

  return stoppable(matches(), () => running?.close());
}
