import { InvalidArgumentError, InvalidStoreError, StoreFailedError, UnsupportedError } from '../errors.js';
import type { Changes } from '../inbox/records.js';
import { SHARED_NAME, type SharedStore } from '../inbox/tabs.js';
import type { Store } from '../inbox/types.js';

const VERSION = 1;
const RECORDS = 'records';
/** How many records one request reads. They all arrive in one task. */
const RECORDS_PER_READ = 4096;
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
      const records = await withDatabase(databaseName, 'create', readAll);
      wasRead = true;
      return records;
    },
    write(changes) {
      // If a database is missing after a read, it was deleted. A new one with only these changes would be half a store.
      const ifMissing = wasRead ? 'fail' : 'create';
      return withDatabase(databaseName, ifMissing, (database) => writeAll(database, changes));
    },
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
async function withDatabase<T>(
  name: string,
  ifMissing: 'create' | 'fail',
  task: (database: IDBDatabase) => Promise<T>,
): Promise<T> {
  if (!globalThis.indexedDB) {
    throw new UnsupportedError('there is no IndexedDB here. Use fileStore(path) in Node, or memoryStore()');
  }
  const request = indexedDB.open(name, VERSION);
  let deleted = false;
  // There is only one version, so an upgrade means that the database is missing.
  request.onupgradeneeded = () => {
    if (ifMissing === 'create') {
      request.result.createObjectStore(RECORDS);
    } else {
      deleted = true;
      request.transaction?.abort();
    }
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
  /** The keys that are still to be read. At first it is undefined, which means all. */
  let rest: IDBKeyRange | undefined;
  for (;;) {
    const [keys, values] = await Promise.all([
      resultOf(table.getAllKeys(rest, RECORDS_PER_READ)),
      resultOf(table.getAll(rest, RECORDS_PER_READ)),
    ]);
    for (const [index, key] of keys.entries()) records.push([key as string, values[index]]);
    if (keys.length < RECORDS_PER_READ) return records;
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
        reject(thrown);
        // Without the abort, the changes before the one that failed would commit.
        transaction.abort();
      }
    };
    writeFrom(0);
  });
}
