// Shares a store with other tabs. Only records pass between them, and those hold no key.
import type { AddedKey } from '../keys.js';
import { shareThread } from '../turns.js';
import type { Store } from './types.js';

/** On a store that other tabs can open: the name that they all know it by. A spread copy of the store keeps it. */
export const SHARED_NAME = Symbol('shared name');

export type SharedStore = Store & { [SHARED_NAME]?: string };

/** A closing tab's locks come free one by one. A pause this long means that they all have. */
const TAKEOVER_PAUSE_MS = 50;

interface TabListener {
  /** Another tab has stored these records. */
  wrote(records: string): void;
  /** This tab now holds these recipients' locks. If it took them over, it may have missed the last holder's news. */
  lead(numbers: number[], tookOver: boolean): void;
}

export class Tabs {
  readonly #name: string;
  readonly #listener: TabListener;
  readonly #locks: LockManager | undefined = globalThis.navigator?.locks;
  /** The claim on each recipient's lock, by its number. Aborting a claim releases the lock, or ends the wait. */
  readonly #claims = new Map<number, AbortController>();
  /** Undefined once closed, and where the platform has no BroadcastChannel. */
  #channel: BroadcastChannel | undefined;
  /** The recipients whose locks came from another tab, and that the listener has not heard of. */
  readonly #takenOver: number[] = [];
  /** Reports `#takenOver` once no lock has come for TAKEOVER_PAUSE_MS. */
  #takeover: ReturnType<typeof setTimeout> | undefined;

  constructor(name: string, listener: TabListener) {
    this.#name = name;
    this.#listener = listener;
    if (typeof BroadcastChannel !== 'function') return;
    this.#channel = new BroadcastChannel(name);
    this.#channel.onmessage = ({ data }) => {
      if (typeof data === 'string') listener.wrote(data);
    };
  }

  /** Without locks, every tab fetches for itself. */
  get hasLocks(): boolean {
    return Boolean(this.#locks);
  }

  /** Tells the other tabs of records that this one has stored. */
  broadcast(records: string): void {
    this.#channel?.postMessage(records);
  }

  /** Asks for the locks that it has not asked for yet. Those that are free are granted together, to share one pass. */
  async claim(recipients: Iterable<AddedKey>): Promise<void> {
    if (!this.#locks) return;
    const granted: number[] = [];
    const answers: Promise<unknown>[] = [];
    for (const { number, metaAddress } of recipients) {
      if (!this.#claims.has(number)) {
        const claim = new AbortController();
        this.#claims.set(number, claim);
        const answer = this.#hold(this.#locks, `${this.#name}:${metaAddress}`, number, claim.signal);
        const noteAnswer = (isOurs: boolean): void => {
          if (isOurs) granted.push(number);
        };
        answers.push(answer.then(noteAnswer));
      }
      await shareThread();
    }
    await Promise.all(answers);
    if (granted.length > 0) this.#listener.lead(granted, false);
  }

  release(number: number): void {
    this.#claims.get(number)?.abort();
    this.#claims.delete(number);
  }

  releaseAll(): void {
    for (const number of this.#claims.keys()) this.release(number);
  }

  close(): void {
    this.releaseAll();
    clearTimeout(this.#takeover);
    this.#channel?.close();
    this.#channel = undefined;
  }

  /** Resolves to whether this tab is to fetch from now on. If another has the lock, it queues for it. */
  #hold(locks: LockManager, name: string, number: number, signal: AbortSignal): Promise<boolean> {
    // A lock is held until the promise that its callback returned has settled.
    const untilReleased = (): Promise<unknown> | undefined => {
      if (signal.aborted) return undefined;
      return new Promise((resolve) => signal.addEventListener('abort', resolve));
    };
    const takeOver = (): Promise<unknown> | undefined => {
      if (!signal.aborted) this.#noteTakeover(number);
      return untilReleased();
    };
    return new Promise((resolve) => {
      const onAnswer = (lock: Lock | null): Promise<unknown> | undefined => {
        resolve(lock !== null);
        if (lock) return untilReleased();
        // If the wait fails and the claim still stands, this tab fetches without the lock.
        return locks.request(name, { signal }, takeOver).catch(takeOver);
      };
      // Some pages are denied locks, and fetching twice is better than never.
      locks.request(name, { ifAvailable: true }, onAnswer).catch(() => resolve(true));
    });
  }

  #noteTakeover(number: number): void {
    this.#takenOver.push(number);
    clearTimeout(this.#takeover);
    this.#takeover = setTimeout(() => {
      const numbers = this.#takenOver.splice(0);
      this.#listener.lead(numbers, true);
    }, TAKEOVER_PAUSE_MS);
  }
}
