// Keeps the keys of an inbox's instances in step with its view and its locks.
import type { Driver } from '../driver/driver.js';
import { encodeKeyRange, nameOf, parseAddedKeys, sinceOf } from '../keys.js';
import type { Tabs } from './tabs.js';
import { type Label, labelOf, type View } from './view.js';

/** Checking this many keys takes the module a few milliseconds. */
export const KEYS_PER_CALL = 32;

/** A key that the module holds, with the label and the start that the caller gave it. */
export type LoadedKey = Label & { number: number; since: string | undefined };

/** The keys of one call of `add`, on their way to becoming recipients. */
export interface Addition {
  /** The distinct keys that are loaded so far, by number. The first name that a key was given counts. */
  readonly keys: Map<number, LoadedKey>;
  /** The numbers of the keys that are new, and belong to no recipient yet. If the addition fails, they are dropped. */
  readonly spare: Set<number>;
}

/** Every change of an inbox's keys goes through here, so that a loaded key always gets an entry in the view. */
export class Keyring {
  readonly #driver: Driver;
  readonly #view: View;
  readonly #tabs: Tabs | undefined;

  constructor(driver: Driver, view: View, tabs: Tabs | undefined) {
    this.#driver = driver;
    this.#view = view;
    this.#tabs = tabs;
  }

  /** Loads up to KEYS_PER_CALL of the caller's keys, starting at index `from`, and notes them in the addition. */
  load(list: readonly unknown[], from: number, { keys, spare }: Addition): void {
    const encoded = encodeKeyRange(list, from, from + KEYS_PER_CALL);
    try {
      const given = list.slice(from, from + KEYS_PER_CALL);
      const names = given.map((_, index) => nameOf(list, from + index));
      const starts = given.map((_, index) => sinceOf(list, from + index));
      // The module's errors count keys from 1, and give no place for a lone key.
      const firstPlace = list.length > 1 ? from + 1 : 0;
      const added = parseAddedKeys(this.#driver.changeKeys('add_keys', firstPlace, encoded));
      for (const [index, { number, metaAddress }] of added.entries()) {
        const label = labelOf(metaAddress, names[index]);
        if (!this.#view.has(number)) spare.add(number);
        if (!keys.has(number)) keys.set(number, { number, since: starts[index], ...label });
        this.#view.expect(number, label);
      }
    } finally {
      encoded.fill(0);
    }
  }

  /** Wipes a key from every instance, and gives up its recipient's entry and lock. */
  drop(number: number): void {
    this.#view.forget(number);
    this.#tabs?.locks?.release(number);
    this.#driver.changeKeys('drop_key', number);
  }
}
