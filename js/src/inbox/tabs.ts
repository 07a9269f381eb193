// Shares a store with other tabs. Only records and statuses pass between them, and those hold no key.
import { type Claim, type LockListener, Locks } from './locks.js';
import type { Snapshot } from './types.js';

/**
 * A tab that waits for a lock asks the holder to answer this often. The holder needs no timer of its own for that,
 * which a browser would slow in a hidden tab.
 */
const ROLL_CALL_MS = 1000;
/** A holder that has not answered for this long is frozen, and loses its locks. */
const SILENCE_MS = 15_000;

/** How a tab that fetches is getting on. */
export type TabStatus = Pick<Snapshot, 'state' | 'warnings'>;

/** What a tab was opened with, and when. Tabs of two deployments of one site may list different contracts. */
interface Opening {
  /** Its contracts, and the word `transfers` if it reads those. */
  contracts: string[];
  at: number;
}

/** How an older tab shows a newer one that fetches in its place, and leaves out one of its contracts. */
const SUPERSEDED: TabStatus = {
  state: 'offline',
  warnings: [
    { code: 'no_progress', message: 'a newer tab fetches for this inbox, with other options. Reload this one' },
  ],
};

/** Text is a write. Recipients are named by the ends of their meta-addresses. */
type Message = string | { asks: string[] } | Answer;
type Answer = { holds: string[]; status: TabStatus; opening: Opening };

export interface TabListener extends LockListener {
  /** Another tab has stored these records. */
  wrote(records: string): void;
  /** Returns this tab's own status. */
  status(): TabStatus;
  /** These are the statuses of the tabs that fetch for this one. `all` means that it fetches for no recipient itself. */
  fetchedBy(statuses: TabStatus[], all: boolean): void;
}

/** What is known of the tab that holds a lock. */
interface Holder {
  status?: TabStatus;
  /** When it was first asked without having answered since. */
  askedAt?: number;
  /** It is an older tab, which does not read all of this one's contracts. */
  isOutdated?: boolean;
}

const shortName = ({ metaAddress }: Claim): string => metaAddress.slice(-16);

export class Tabs {
  /** Undefined where the platform has none. Every tab then fetches for itself. */
  readonly locks: Locks | undefined;
  readonly #listener: TabListener;
  readonly #opening: Opening;
  /** Undefined once closed, and where the platform has no BroadcastChannel. */
  #channel: BroadcastChannel | undefined;
  /** By the short name of each recipient whose lock this tab waits for. */
  #holders = new Map<string, Holder>();
  readonly #rollCall: ReturnType<typeof setInterval> | undefined;
  /** Aborted at `close`. */
  readonly #open = new AbortController();

  constructor(name: string, contracts: string[], listener: TabListener) {
    this.#opening = { contracts, at: Date.now() };
    this.#listener = listener;
    if (typeof BroadcastChannel !== 'function') return;
    this.#channel = new BroadcastChannel(name);
    this.#channel.onmessage = ({ data }) => this.#hear(data);

    const manager = globalThis.navigator?.locks;
    if (!manager) return;
    const locks = new Locks(manager, name, listener);
    this.locks = locks;
    this.#rollCall = setInterval(() => this.#callRoll(locks), ROLL_CALL_MS);
    // A page that is frozen, or kept for the back button, would otherwise keep its locks. A worker has no such events.
    const { signal } = this.#open;
    globalThis.addEventListener?.('pagehide', () => locks.suspend(), { signal });
    globalThis.addEventListener?.('pageshow', () => locks.resume(), { signal });
    globalThis.document?.addEventListener('freeze', () => locks.suspend(), { signal });
    globalThis.document?.addEventListener('resume', () => locks.resume(), { signal });
  }

  /** Tells the other tabs of records that this one has stored. */
  readonly broadcast = (records: string): void => this.#send(records);

  close(): void {
    this.locks?.releaseAll();
    clearInterval(this.#rollCall);
    this.#open.abort();
    this.#channel?.close();
    this.#channel = undefined;
  }

  #send(message: Message): void {
    this.#channel?.postMessage(message);
  }

  #hear(message: Message): void {
    if (typeof message === 'string') {
      this.#listener.wrote(message);
    } else if ('asks' in message) {
      this.#answer(new Set(message.asks));
    } else {
      for (const name of message.holds) {
        if (this.#holders.has(name)) this.#holders.set(name, this.#holderOf(message));
      }
      this.#reportHolders();
    }
  }

  #holderOf({ status, opening }: Answer): Holder {
    const readsAll = this.#opening.contracts.every((id) => opening.contracts.includes(id));
    if (readsAll) return { status };
    return opening.at < this.#opening.at ? { isOutdated: true } : { status: SUPERSEDED };
  }

  #answer(asked: Set<string>): void {
    const holds = (this.locks?.claims('held') ?? []).map(shortName).filter((name) => asked.has(name));
    if (holds.length > 0) this.#send({ holds, status: this.#listener.status(), opening: this.#opening });
  }

  #callRoll(locks: Locks): void {
    const now = performance.now();
    const earlier = this.#holders;
    this.#holders = new Map();
    for (const claim of locks.claims('waiting')) {
      const holder = earlier.get(shortName(claim)) ?? {};
      holder.askedAt ??= now;
      const isFrozen = now - holder.askedAt + ROLL_CALL_MS >= SILENCE_MS;
      if (isFrozen || holder.isOutdated) locks.steal(claim);
      else this.#holders.set(shortName(claim), holder);
    }
    if (this.#holders.size > 0) this.#send({ asks: [...this.#holders.keys()] });
    if (this.#holders.size < earlier.size) this.#reportHolders();
  }

  #reportHolders(): void {
    const statuses = new Set([...this.#holders.values()].flatMap(({ status }) => status ?? []));
    this.#listener.fetchedBy([...statuses], this.locks?.claims('held').length === 0);
  }
}
