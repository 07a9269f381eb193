// Carries records between the module, the store and the other tabs.
import { Serial } from '../async.js';
import { textOf, utf8 } from '../bytes.js';
import type { Driver } from '../driver/driver.js';
import { describe, StealthscanError, StoreFailedError } from '../errors.js';
import { shareThread } from '../turns.js';
import { changesOf, chunksOf } from './records.js';
import { IN_PAGES, MESSAGES, SEALED, type SharedStore } from './sharing.js';
import type { Store } from './types.js';

/** Tells `inbox_read` that the whole store has been read. */
const WHOLE_STORE_READ = 1;

/** Says whether a write failed for want of room, which harms nothing that the store holds. */
function isFull(thrown: unknown): boolean {
  const { name, code = '' } = Object(thrown) as { name?: string; code?: string };
  return name === 'QuotaExceededError' || ['ENOSPC', 'EDQUOT', 'EFBIG'].includes(code);
}

export class Replica {
  readonly #driver: Driver;
  readonly #store: SharedStore;
  /** Merges keep their order, though each takes many turns. */
  readonly #merges = new Serial();
  /** Set while a reread is queued and has not begun. */
  #nextReread: Promise<void> | undefined;
  /** Set once the store is known to hold a record. An inbox never deletes its first, so a store never empties. */
  #hasRecords = false;
  #phase: 'opening' | 'started' = 'opening';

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
      this.#phase = 'started';
    });
  }

  /** Merges what another tab wrote. */
  merge(message: string, onFailure: (reason: unknown) => void): void {
    const merged = this.#merges.run(async () => {
      this.#hasRecords = true;
      const records = await this.#recordsIn(message);
      // If only one of two tabs seals, reading the store shows the other that it is sealed, or drops what that wrote.
      const reply = records === undefined ? 'reread' : textOf(this.#driver.ask('inbox_hear', 0, utf8(records)));
      // Several writes may show the same loss, and one reading serves them all.
      if (reply === 'reread') this.reread().catch(onFailure);
    });
    merged.catch(onFailure);
  }

  /** Merges the whole store again. Calls that come before the read begins share it. */
  reread(): Promise<void> {
    this.#nextReread ??= this.#merges.run(() => {
      this.#nextReread = undefined;
      return this.#mergeStore();
    });
    return this.#nextReread;
  }

  /** Stores the module's records, and tells it how that went. `broadcast` gets the message for any other tabs. */
  async write(records: string, broadcast: ((message: string) => void) | undefined): Promise<void> {
    let failure = '';
    let lacksRoom = false;
    try {
      await this.#store.write(changesOf(records));
      this.#hasRecords = true;
      broadcast?.((await this.#store[MESSAGES]?.encrypt(records)) ?? records);
    } catch (thrown) {
      failure = describe(thrown) || 'the store gave no reason';
      lacksRoom = isFull(thrown);
    }
    await shareThread();
    this.#driver.tell('inbox_written', Number(lacksRoom), utf8(failure));
  }

  async #recordsIn(message: string): Promise<string | undefined> {
    const cipher = this.#store[MESSAGES];
    if (cipher) return cipher.decrypt(message);
    return message.startsWith(SEALED) ? undefined : message;
  }

  async #readChunks(take: (chunk: string) => void): Promise<void> {
    const readInPages = this.#store.read[IN_PAGES];
    if (readInPages) return readInPages((page) => [...chunksOf(page)].forEach(take), this.#phase === 'started');
    for (const chunk of chunksOf(await this.#store.read())) {
      await shareThread();
      take(chunk);
    }
  }

  async #mergeStore(): Promise<void> {
    try {
      const hadRecords = this.#hasRecords;
      let isEmpty = true;
      await this.#readChunks((chunk) => {
        isEmpty = false;
        this.#hasRecords = true;
        this.#driver.ask('inbox_read', 0, utf8(chunk));
      });
      // If the inbox went on, its later changes would make half a store.
      if (hadRecords && isEmpty) {
        throw new StoreFailedError('the store was deleted while it was in use. Open the inbox again');
      }
      this.#driver.ask('inbox_read', WHOLE_STORE_READ);
    } catch (thrown) {
      if (thrown instanceof StealthscanError) throw thrown;
      throw new StoreFailedError(`the store could not be read: ${describe(thrown)}`);
    }
  }
}
