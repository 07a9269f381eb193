// Shares a store with other tabs. Only records pass between them, and those hold no key.
import { nextTurn } from '../turns.js';
import type { Store } from './types.js';

/** On a store that other tabs can open: the name that they all know it by. A spread copy of the store keeps it. */
export const SHARED_NAME = Symbol('shared name');

export type SharedStore = Store & { [SHARED_NAME]?: string };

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
  /** By recipient. Aborting one releases its lock, or stops waiting for it. */
  readonly #claims = new Map<number, AbortController>();
  #channel: BroadcastChannel | undefined;
  #granted: number[] = [];
  #tookOver = false;

  constructor(name: string, listener: TabListener) {
    this.#name = name;
    this.#listener = listener;
    if (typeof BroadcastChannel !== 'function') return;
    this.#channel = new BroadcastChannel(name);
    this.#channel.onmessage = ({ data }) => typeof data === 'string' && listener.wrote(data);
  }

  /** Without locks, every tab fetches for itself. */
  get hasLocks(): boolean {
    return Boolean(this.#locks);
  }

  announce(records: string): void {
    this.#channel?.postMessage(records);
  }

  /** Asks for a recipient's lock, unless it already has. */
  claim(number: number, metaAddress: string): void {
    if (!this.#locks || this.#claims.has(number)) return;
    const claim = new AbortController();
    this.#claims.set(number, claim);
    this.#hold(this.#locks, `${this.#name}:${metaAddress}`, number, claim.signal).catch(() => {
      // Some pages are denied locks, and fetching twice is better than never.
      if (!claim.signal.aborted) this.#grant(number, false);
    });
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
    this.#channel?.close();
    this.#channel = undefined;
  }

  async #hold(locks: LockManager, name: string, number: number, signal: AbortSignal): Promise<void> {
    const keep = async (tookOver: boolean): Promise<void> => {
      if (signal.aborted) return;
      this.#grant(number, tookOver);
      await new Promise((resolve) => signal.addEventListener('abort', resolve));
    };
    await locks.request(name, { ifAvailable: true }, (lock) => lock && keep(false));
    if (!signal.aborted) await locks.request(name, { signal }, () => keep(true));
  }

  /** Gathers a turn's grants, so that their recipients share one pass. */
  #grant(number: number, tookOver: boolean): void {
    this.#tookOver ||= tookOver;
    this.#granted.push(number);
    if (this.#granted.length > 1) return;
    void nextTurn().then(() => {
      this.#listener.lead(this.#granted, this.#tookOver);
      this.#granted = [];
      this.#tookOver = false;
    });
  }
}
