import { InvalidArgumentError, InvalidStoreError, StoreFailedError, UnsupportedError } from '../errors.js';
import type { Changes } from '../inbox/records.js';
import { SHARED_NAME, type SharedStore } from '../inbox/tabs.js';
import type { Store } from '../inbox/types.js';

const VERSION = 1;
const RECORDS = 'records';
/** A page of records arrives in one task. */
const PAGE_SIZE = 4096;
/** Asking for this many changes holds the thread for a few milliseconds. */
const CHANGES_PER_TASK = 256;

/** Makes a store in the IndexedDB database `stealthscan:NAME`. Tabs that open it share the work. */
export function indexedDbStore(name: string): Store {
  if (typeof name !== 'string' || name === '') throw new InvalidArgumentError('indexedDbStore takes a name');
  const databaseName = `stealthscan:${name}`;
  let wasRead = false;
  const store: SharedStore = {
    [SHARED_NAME]: databaseName,
    async read() {
      const records = await withDatabase(databaseName, true, readAll);
      wasRead = true;
      return records;
    },
    // Changes to a database that has since been deleted would be half a store.
    write: (changes) => withDatabase(databaseName, !wasRead, (database) => writeAll(database, changes)),
  };
  return store;
}

function resultOf<T>(request: IDBRequest<T>): Promise<T> {
  return new Promise((resolve, reject) => {
    request.onsuccess = () => resolve(request.result);
    request.onerror = () => reject(request.error);
  });
}

/** Connects for one task alone, since a store is never closed, and browsers drop idle connections. */
async function withDatabase<T>(name: string, create: boolean, task: (database: IDBDatabase) => Promise<T>): Promise<T> {
  if (!globalThis.indexedDB) {
    throw new UnsupportedError('there is no IndexedDB here. Use fileStore(path) in Node, or memoryStore()');
  }
  const request = indexedDB.open(name, VERSION);
  let deleted = false;
  request.onupgradeneeded = () => {
    deleted = !create;
    if (create) request.result.createObjectStore(RECORDS);
    else request.transaction?.abort();
  };
  const database = await resultOf(request).catch((error: DOMException) => {
    if (deleted) throw new StoreFailedError(`the database ${name} was deleted while it was in use`);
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

async function readAll(database: IDBDatabase): Promise<[string, string][]> {
  const table = database.transaction(RECORDS).objectStore(RECORDS);
  const records: [string, string][] = [];
  for (let rest: IDBKeyRange | undefined; ; ) {
    const [keys, values] = await Promise.all([
      resultOf(table.getAllKeys(rest, PAGE_SIZE)),
      resultOf(table.getAll(rest, PAGE_SIZE)),
    ]);
    for (const [index, key] of keys.entries()) records.push([key as string, values[index]]);
    if (keys.length < PAGE_SIZE) return records;
    rest = IDBKeyRange.lowerBound(keys.at(-1), true);
  }
}

function writeAll(database: IDBDatabase, changes: Changes): Promise<void> {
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
        // The changes before it would otherwise commit.
        reject(thrown);
        transaction.abort();
      }
    };
    writeFrom(0);
  });
}
