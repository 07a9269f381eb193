import {
  InvalidArgumentError,
  InvalidStoreError,
  StealthscanError,
  StoreFailedError,
  UnsupportedError,
} from '../errors.js';
import type { Changes } from '../inbox/records.js';
import { IN_PAGES, type PageTaker, SHARED_NAME, type SharedStore } from '../inbox/sharing.js';
import type { Store } from '../inbox/types.js';
import { applyChanges } from './memory.js';

const VERSION = 1;
const RECORDS = 'records';
/** The key of a random value that a database gets when it is made. It shows that one was deleted, though another tab has made it again. */
const IDENTITY = 0;
/** A passing failure, such as Safari's lost connection, is tried again after each of these pauses. */
const RETRY_PAUSES_MS = [0, 100, 400, 1500, 4000];
/** How many records one request reads. They all arrive in one task. */
const RECORDS_PER_READ = 1024;
/** Asking for this many changes holds the thread for a few milliseconds. */
const CHANGES_PER_TASK = 256;

/** Makes a store in the IndexedDB database `stealthscan:NAME`. Tabs that open it share the work. */
export function indexedDbStore(name: string): Store {
  if (typeof name !== 'string' || name === '') throw new InvalidArgumentError('indexedDbStore takes a name');
  const databaseName = `stealthscan:${name}`;
  /** Undefined until the store has been read. A database of version 0.2 has no identity. */
  let read: { identity: unknown } | undefined;
  const readInPages = async (take: PageTaker, isInUse = false): Promise<void> => {
    const identity = await withRetries(() => withDatabase(databaseName, (database) => readAll(database, take)));
    if (isInUse && identity !== read?.identity) throw deletedInUse(databaseName);
    read = { identity };
  };
  const readWhole = async (): Promise<Map<string, string>> => {
    const records = new Map<string, string>();
    await readInPages((page) => applyChanges(records, page));
    return records;
  };
  const store: SharedStore = {
    [SHARED_NAME]: databaseName,
    read: Object.assign(readWhole, { [IN_PAGES]: readInPages }),
    write: (changes) => withRetries(() => withDatabase(databaseName, (database) => writeAll(database, changes, read))),
  };
  return store;
}

const deletedInUse = (name: string): StoreFailedError =>
  new StoreFailedError(`the database ${name} was deleted while it was in use`);

/** A write can be repeated, since it only sets and deletes. */
async function withRetries<T>(task: () => Promise<T>): Promise<T> {
  for (const pause of RETRY_PAUSES_MS) {
    try {
      return await task();
    } catch (thrown) {
      const mayPass = !(thrown instanceof StealthscanError) && (thrown as Error | null)?.name !== 'QuotaExceededError';
      if (!mayPass) throw thrown;
    }
    await new Promise((resolve) => setTimeout(resolve, pause));
  }
  return task();
}

function resultOf<T>(request: IDBRequest<T>): Promise<T> {
  return new Promise((resolve, reject) => {
    request.onsuccess = () => resolve(request.result);
    request.onerror = () => reject(request.error);
  });
}

/** Connects for one task alone, since a store is never closed, and browsers drop idle connections. */
async function withDatabase<T>(name: string, task: (database: IDBDatabase) => Promise<T>): Promise<T> {
  if (!globalThis.indexedDB) {
    throw new UnsupportedError('there is no IndexedDB here. Use fileStore(path) in Node, or memoryStore()');
  }
  const request = indexedDB.open(name, VERSION);
  // There is only one version, so an upgrade means that the database is missing.
  request.onupgradeneeded = () => request.result.createObjectStore(RECORDS).put(Math.random(), IDENTITY);
  const database = await resultOf(request).catch((error: DOMException) => {
    if (error.name !== 'VersionError') throw error;
    throw new InvalidStoreError(`the database ${name} is of a newer version. Update stealthscan`);
  });
  try {
    if (!database.objectStoreNames.contains(RECORDS)) {
      throw new InvalidStoreError(`the database ${name} is not an inbox's. Use another name`);
    }
    return await task(database);
  } finally {
    database.close();
  }
}

/** Returns the database's identity. */
async function readAll(database: IDBDatabase, take: PageTaker): Promise<unknown> {
  const table = database.transaction(RECORDS).objectStore(RECORDS);
  const identity = table.get(IDENTITY);
  const pageAfter = (key: unknown): Promise<[IDBValidKey[], string[]]> => {
    const rest = IDBKeyRange.lowerBound(key, true);
    return Promise.all([
      resultOf(table.getAllKeys(rest, RECORDS_PER_READ)),
      resultOf(table.getAll(rest, RECORDS_PER_READ)),
    ]);
  };
  for (let next: ReturnType<typeof pageAfter> | undefined = pageAfter(IDENTITY); next; ) {
    const [keys, values]: Awaited<ReturnType<typeof pageAfter>> = await next;
    // The browser reads the next page while this one is taken.
    next = keys.length < RECORDS_PER_READ ? undefined : pageAfter(keys.at(-1));
    take(keys.map((key, index) => [key as string, values[index] as string]));
  }
  return identity.result;
}

function writeAll(database: IDBDatabase, changes: Changes, read: { identity: unknown } | undefined): Promise<void> {
  return new Promise((resolve, reject) => {
    // A payment is handed over once it is stored, so that must mean on the disk.
    const transaction = database.transaction(RECORDS, 'readwrite', { durability: 'strict' });
    transaction.oncomplete = () => resolve();
    transaction.onabort = () => reject(transaction.error ?? new Error('the transaction was aborted'));
    const table = transaction.objectStore(RECORDS);
    const writeFrom = (start: number): void => {
      try {
        const end = start + CHANGES_PER_TASK;
        const requests = changes
          .slice(start, end)
          .map(([key, value]) => (value === null ? table.delete(key) : table.put(value, key)));
        // A transaction takes more requests only in the callback of an earlier one.
        if (end < changes.length) requests[0]?.addEventListener('success', () => writeFrom(end));
      } catch (thrown) {
        reject(thrown);
        // Without the abort, the changes before the one that failed would commit.
        transaction.abort();
      }
    };
    const identity = table.get(IDENTITY);
    identity.onsuccess = () => {
      if (!read || identity.result === read.identity) return writeFrom(0);
      // These changes alone would be half a store.
      reject(deletedInUse(database.name));
    };
  });
}
