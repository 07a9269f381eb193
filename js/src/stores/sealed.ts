// Encrypts the names and the values of another store's records.
import { requireBytes } from '../bytes.js';
import { InvalidArgumentError, InvalidStoreError } from '../errors.js';
import { type Changes, isStore, recordsIn } from '../inbox/records.js';
import { DELIVER_ALONE, MESSAGES, SEALED, SHARED_NAME, type SharedStore, WRITE_AFRESH } from '../inbox/sharing.js';
import type { Store } from '../inbox/types.js';
import { webCrypto } from '../platform.js';
import { shareThread } from '../turns.js';
import { SEALED_VERSION_1, Seal } from './seal.js';

const KEY_SIZE = 32;
/** Starting this many of WebCrypto's jobs holds the thread for a few milliseconds. */
const RECORDS_PER_TURN = 256;

/**
 * Makes a store that keeps its records in another, encrypted under 32 secret bytes.
 * A store that is still plain is sealed when it is first read. With a wrong key, that rejects and changes nothing.
 */
export function sealedStore(store: Store, key: Uint8Array): Store {
  if (!isStore(store)) throw new InvalidArgumentError('sealedStore takes a store, and then its key');
  const secret = Uint8Array.from(requireBytes('the key of sealedStore', key, KEY_SIZE));
  if (secret.reduce((bits, byte) => bits | byte) === 0) {
    throw new InvalidArgumentError('the key of sealedStore is all zeros, as if it was wiped or never filled in');
  }
  // A platform that lacks it is told here, and not by a promise that nobody awaits yet.
  webCrypto();
  const sealing = Seal.of(secret);
  const inner: SharedStore = store;
  let isKeyChecked = false;

  const sealed: SharedStore = {
    async read() {
      const records = await readAndSeal(inner, await sealing);
      isKeyChecked = true;
      return records;
    },
    async write(changes) {
      if (!isKeyChecked) await sealed.read();
      await inner.write(await sealChanges(await sealing, changes));
    },
    [MESSAGES]: {
      async encrypt(records) {
        const seal = await sealing;
        return seal.prefix + (await seal.encrypt(seal.prefix, '', records));
      },
      async decrypt(message) {
        const seal = await sealing;
        if (!message.startsWith(seal.prefix)) return undefined;
        const [, records] = await seal.decrypt(seal.prefix, message.slice(seal.prefix.length));
        return records;
      },
    },
  };
  if (inner[SHARED_NAME]) sealed[SHARED_NAME] = inner[SHARED_NAME];
  const deliverAlone = inner[DELIVER_ALONE];
  if (deliverAlone) {
    sealed[DELIVER_ALONE] = async (receipts, signal, task) => {
      const seal = await sealing;
      return deliverAlone(await Promise.all(receipts.map((name) => seal.hide(name))), signal, task);
    };
  }
  return sealed;
}

/** Returns all of a store's records, and seals any that are plain. */
async function readAndSeal(inner: SharedStore, seal: Seal, hasTurn = false): Promise<Map<string, string>> {
  const stored = [...recordsIn(await inner.read())];
  const sealed = stored.filter(([name]) => name.startsWith(SEALED));
  if (sealed.some(([name]) => !name.startsWith(SEALED_VERSION_1))) {
    throw new InvalidStoreError('the store was sealed by a newer release. Update stealthscan');
  }
  // Two tabs may begin an empty store at once, with different keys. Each then goes on with its own records.
  const own = sealed.filter(([name]) => name.startsWith(seal.prefix));
  if (own.length === 0 && sealed.length > 0) {
    throw new InvalidStoreError('the store is sealed with another key. Give the one that sealed it');
  }
  const plain = stored.filter(([name]) => !name.startsWith(SEALED));
  if (plain.length > 0 && !hasTurn) return inTurnWithTabs(inner, () => readAndSeal(inner, seal, true));
  // Anyone could have written a plain record beside sealed ones, so that is dropped. What a plain tab wrote there is read again.
  const adopted = own.length === 0 ? plain : [];
  const records = await inTurns(own, ([hidden, value]) => seal.decrypt(hidden, value));
  if (plain.length > 0) {
    const deletions: Changes = plain.map(([name]) => [name, null]);
    // This is one write, so a crash leaves the store wholly plain or wholly sealed.
    const changes = [...(await sealChanges(seal, adopted)), ...deletions];
    await (inner[WRITE_AFRESH]?.(changes) ?? inner.write(changes));
  }
  return new Map([...records, ...adopted]);
}

/** Two tabs that sealed one plain store at once would each write the records as they had read them. */
async function inTurnWithTabs<T>(inner: SharedStore, task: () => Promise<T>): Promise<T> {
  const locks = inner[SHARED_NAME] && globalThis.navigator?.locks;
  return locks ? locks.request(`${inner[SHARED_NAME]}:sealing`, task) : task();
}

function sealChanges(seal: Seal, changes: Changes): Promise<Changes> {
  return inTurns(changes, async ([name, value]): Promise<Changes[number]> => {
    const hidden = await seal.hide(name);
    return [hidden, value === null ? null : await seal.encrypt(hidden, name, value)];
  });
}

async function inTurns<Item, Result>(items: Item[], task: (item: Item) => Promise<Result>): Promise<Result[]> {
  const results: Result[] = [];
  for (let at = 0; at < items.length; at += RECORDS_PER_TURN) {
    await shareThread();
    results.push(...(await Promise.all(items.slice(at, at + RECORDS_PER_TURN).map(task))));
  }
  return results;
}
