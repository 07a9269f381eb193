// One Web Lock for each recipient. The tab that holds it fetches and delivers for that recipient.
import type { AddedKey } from '../keys.js';
import { shareThread } from '../turns.js';

/** A closing tab's locks come free one by one. A pause this long means that they all have. */
const TAKEOVER_PAUSE_MS = 50;

export interface LockListener {
  /** This tab now holds these recipients' locks. If it took them over, it may have missed the last holder's news. */
  won(numbers: number[], tookOver: boolean): void;
  /** This tab no longer holds these recipients' locks. */
  lost(numbers: number[]): void;
  /** This tab is running again after a stop, during which it may have missed other tabs' writes. */
  woke(): void;
}

/** This tab's wish for one recipient's lock. */
export interface Claim extends AddedKey {
  /** `asking` lasts until it is known whether another tab has the lock. A `suspended` claim neither holds it nor waits. */
  state: 'asking' | 'waiting' | 'held' | 'suspended';
  /** Aborting it releases the lock, or ends the wait. Each request has its own. */
  request: AbortController;
}

export class Locks {
  readonly #manager: LockManager;
  readonly #name: string;
  readonly #listener: LockListener;
  /** By the number of the recipient's key. */
  readonly #claims = new Map<number, Claim>();
  /** The latest number of each meta-address. */
  readonly #numbers = new Map<string, number>();
  /** The recipients whose locks came from another tab, and that the listener has not heard of. */
  readonly #takenOver: number[] = [];
  /** Reports `#takenOver` once no lock has come for TAKEOVER_PAUSE_MS. */
  #takeover: ReturnType<typeof setTimeout> | undefined;

  constructor(manager: LockManager, name: string, listener: LockListener) {
    this.#manager = manager;
    this.#name = name;
    this.#listener = listener;
  }

  /** Returns the claims that are in a state. */
  claims(state: Claim['state']): Claim[] {
    return [...this.#claims.values()].filter((claim) => claim.state === state);
  }

  holds(number: number): boolean {
    return this.#claims.get(number)?.state === 'held';
  }

  holdsFor(metaAddress: string): boolean {
    return this.holds(this.#numbers.get(metaAddress) ?? -1);
  }

  /** Resolves once this tab has heard of any lock that was taken from it while it was frozen. */
  async catchUp(): Promise<void> {
    await this.#manager.request(`${this.#name}:any`, { mode: 'shared' }, () => {}).catch(() => {});
  }

  /** Asks for the locks that it has not asked for yet. Those that are free are granted together, to share one pass. */
  async claim(recipients: Iterable<AddedKey>): Promise<void> {
    const answers: Promise<void>[] = [];
    const fresh: Claim[] = [];
    for (const { number, metaAddress } of recipients) {
      if (!this.#claims.has(number)) {
        const claim: Claim = { number, metaAddress, state: 'asking', request: new AbortController() };
        this.#claims.set(number, claim);
        this.#numbers.set(metaAddress, number);
        fresh.push(claim);
        answers.push(new Promise((answered) => this.#ask(claim, answered)));
      }
      await shareThread();
    }
    await Promise.all(answers);
    const granted = fresh.filter(({ number, state }) => state === 'held' && !this.#takenOver.includes(number));
    if (granted.length > 0) this.#listener.won(numbersOf(granted), false);
  }

  /** Takes a lock from a holder that has stopped. That holder finds out when it next runs. */
  steal(claim: Claim): void {
    this.#queue(claim, true);
  }

  /** Gives up every lock and every wait, until `resume`. */
  suspend(): void {
    const held = this.claims('held');
    for (const claim of this.#claims.values()) {
      claim.state = 'suspended';
      claim.request.abort();
    }
    this.#listener.lost(numbersOf(held));
  }

  resume(): void {
    const suspended = this.claims('suspended');
    for (const claim of suspended) this.#queue(claim, false);
    if (suspended.length > 0) this.#listener.woke();
  }

  release(number: number): void {
    this.#claims.get(number)?.request.abort();
    this.#claims.delete(number);
  }

  releaseAll(): void {
    for (const number of this.#claims.keys()) this.release(number);
    clearTimeout(this.#takeover);
  }

  /** Takes a lock if it is free, and otherwise queues for it. */
  #ask(claim: Claim, answered: () => void): void {
    const { signal } = claim.request;
    const onAnswer = (lock: Lock | null): Promise<unknown> | undefined => {
      answered();
      if (lock) return this.#hold(claim, signal);
      if (!signal.aborted) this.#queue(claim, false);
      return undefined;
    };
    this.#manager.request(this.#nameOf(claim), { ifAvailable: true }, onAnswer).catch(() => {
      this.#recover(claim, signal);
      answered();
    });
  }

  #queue(claim: Claim, steal: boolean): void {
    claim.request.abort();
    claim.request = new AbortController();
    claim.state = 'waiting';
    const { signal } = claim.request;
    const takeOver = (): Promise<unknown> | undefined => {
      if (!signal.aborted) this.#noteTakeover(claim.number);
      return this.#hold(claim, signal);
    };
    this.#manager
      .request(this.#nameOf(claim), steal ? { steal } : { signal }, takeOver)
      .catch(() => this.#recover(claim, signal));
  }

  /** A lock is held until the promise that this returns has settled. */
  #hold(claim: Claim, signal: AbortSignal): Promise<unknown> | undefined {
    if (signal.aborted) return undefined;
    claim.state = 'held';
    return new Promise((resolve) => signal.addEventListener('abort', resolve));
  }

  /** Deals with a request that has failed. */
  #recover(claim: Claim, signal: AbortSignal): void {
    if (signal.aborted) return;
    if (claim.state === 'held') {
      // Another tab has stolen the lock.
      this.#queue(claim, false);
      this.#listener.lost([claim.number]);
      this.#listener.woke();
      return;
    }
    // Some pages are denied locks, and fetching twice is better than never.
    if (claim.state === 'waiting') this.#noteTakeover(claim.number);
    claim.state = 'held';
  }

  #nameOf(claim: Claim): string {
    return `${this.#name}:${claim.metaAddress}`;
  }

  #noteTakeover(number: number): void {
    this.#takenOver.push(number);
    clearTimeout(this.#takeover);
    this.#takeover = setTimeout(() => this.#listener.won(this.#takenOver.splice(0), true), TAKEOVER_PAUSE_MS);
  }
}

const numbersOf = (claims: Claim[]): number[] => claims.map(({ number }) => number);
