// Carries records between the module, the store and the other tabs.
import { Serial } from '../async.js';
import { textOf, utf8 } from '../bytes.js';
import type { Driver } from '../driver/driver.js';
import { describe, StealthscanError, StoreFailedError } from '../errors.js';
import { shareThread } from '../turns.js';
import { changesOf, chunksOf } from './records.js';
import type { Store } from './types.js';

/** Tells `inbox_merge` that the whole store has been read. */
const WHOLE_STORE_MERGED = 1;

export class Replica {
  readonly #driver: Driver;
  readonly #store: Store;
  /** Merges keep their order, though each takes many turns. */
  readonly #merges = new Serial();
  /** Set while a reread is queued and has not begun. */
  #nextReread: Promise<void> | undefined;
  /** Set once the store is known to hold a record. An inbox never deletes its first, so a store never empties. */
  #hasRecords = false;

  constructor(driver: Driver, store: Store) {
    this.#driver = driver;
    this.#store = store;
  }

  /** Gives the module the whole store, and starts it. */
  start(): Promise<void> {
    return this.#merges.run(async () => {
      await this.#mergeStore();
      await shareThread();
      this.#driver.ask('inbox_start');
    });
  }

  /** Merges what another tab wrote. */
  merge(records: string): Promise<void> {
    return this.#merges.run(async () => {
      this.#hasRecords = true;
      const reply = textOf(this.#driver.ask('inbox_merge', 0, utf8(records)));
      if (reply === 'reread') await this.#mergeStore();
    });
  }

  /** Merges the whole store again. Calls that come before the read begins share it. */
  reread(): Promise<void> {
    this.#nextReread ??= this.#merges.run(() => {
      this.#nextReread = undefined;
      return this.#mergeStore();
    });
    return this.#nextReread;
  }

  /** Stores the module's records, and tells it how that went. */
  async write(records: string, onStored: () => void): Promise<void> {
    let failure = '';
    try {
      await this.#store.write(changesOf(records));
    } catch (thrown) {
      failure = describe(thrown) || 'the store gave no reason';
    }
    if (!failure) {
      this.#hasRecords = true;
      onStored();
    }
    await shareThread();
    this.#driver.tell('inbox_written', 0, utf8(failure));
  }

  async #mergeStore(): Promise<void> {
    try {
      const hadRecords = this.#hasRecords;
      const records = await this.#store.read();
      let isEmpty = true;
      for (const chunk of chunksOf(records)) {
        isEmpty = false;
        this.#hasRecords = true;
        await shareThread();
        this.#driver.ask('inbox_merge', 0, utf8(chunk));
      }
      // If the inbox went on, its later changes would make half a store, which could never be opened.
      if (hadRecords && isEmpty) {
        throw new StoreFailedError('the store was deleted while it was in use. Open the inbox again');
      }
      this.#driver.ask('inbox_merge', WHOLE_STORE_MERGED);
    } catch (thrown) {
      if (thrown instanceof StealthscanError) throw thrown;
      throw new StoreFailedError(`the store could not be read: ${describe(thrown)}`);
    }
  }
}
