// What the package's own stores add to a Store, so that several inboxes can share one. A spread copy of a store keeps these.
import type { Store } from './types.js';

/** On a store that other tabs can open: the name that they all know it by. */
export const SHARED_NAME = Symbol('shared name');

/** On a store that other processes can open: runs a task while no other inbox delivers a payment. */
export const DELIVER_ALONE = Symbol('deliver alone');

/**
 * On a store's `read`: gives the records as they arrive, so that reading and merging overlap. It may give some twice.
 * For an inbox that has the store in use, it rejects if that has been made anew since it was last read.
 * It is not on the store, so that a copy with another `read` loses it.
 */
export const IN_PAGES = Symbol('in pages');

/** On a store whose file keeps outdated records for a while: a write that leaves no trace of those. */
export const WRITE_AFRESH = Symbol('write afresh');

/** On a sealed store: the cipher for what its tabs tell each other of their writes. */
export const MESSAGES = Symbol('messages');

/** Begins the name of each sealed record, and each sealed message. No name of an inbox's own does. */
export const SEALED = 'sealed';

export type PageTaker = (records: [key: string, value: string][]) => void;

export type SharedStore = Store & {
  read: { [IN_PAGES]?: (take: PageTaker, isInUse: boolean) => Promise<void> };
  [SHARED_NAME]?: string;
  [WRITE_AFRESH]?: Store['write'];
  [MESSAGES]?: {
    encrypt(records: string): Promise<string>;
    /** Resolves to nothing for a message that is not sealed under this key. */
    decrypt(message: string): Promise<string | undefined>;
  };
  /** The task is told whether the store has any of the `receipts`. The signal ends the wait for a turn. */
  [DELIVER_ALONE]?: (
    receipts: string[],
    signal: AbortSignal,
    task: (delivered: boolean) => Promise<void>,
  ) => Promise<void>;
};
