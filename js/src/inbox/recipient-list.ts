import { deepFreeze } from './frozen.js';
import type { Recipient } from './types.js';

/** A recipient as an update last gave it. */
export interface ListedRecipient {
  readonly given: Recipient;
  /** The first ledger of the followed span with which its coverage ends, if it does. */
  readonly follows: number | undefined;
  /** It as it was last read. This is reused until its coverage grows. */
  shown: Recipient;
}

/** Returns a recipient with its coverage up to date. `followedTo` has the last ledger of each followed span, by its first. */
export function extended(listed: ListedRecipient, followedTo: ReadonlyMap<number | undefined, number>): Recipient {
  const end = followedTo.get(listed.follows);
  const { covered } = listed.given;
  const [from] = covered.at(-1) ?? [];
  if (end !== undefined && from !== undefined && listed.shown.covered.at(-1)?.[1] !== end) {
    listed.shown = Object.freeze({
      ...listed.given,
      covered: deepFreeze([...covered.slice(0, -1), [from, end] as const]),
    });
  }
  return listed.shown;
}

/** Returns a function that gives the list as it is now, and builds it only when it is first called. */
export function lazyList(
  all: readonly ListedRecipient[],
  followedTo: ReadonlyMap<number, number>,
): () => readonly Recipient[] {
  const ends = new Map(followedTo);
  let list: readonly Recipient[] | undefined;
  return () => {
    list ??= Object.freeze(all.map((listed) => extended(listed, ends)));
    return list;
  };
}
