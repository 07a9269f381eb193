import type { Progress } from '../types.js';

/** Accounts for a scan's time. Activities can overlap, and waiting is the time with none. */
export class Stopwatch {
  decodingMs = 0;
  matchingMs = 0;
  handlingMs = 0;
  /** The length of the waits that have ended. */
  #waitingMs = 0;
  /** How many activities have begun and not ended. */
  #activities = 0;
  /** When the last activity ended. While `#activities` is 0, that is when the open wait began. */
  #idleSince = 0;
  readonly #origin = performance.now();

  /** The time since the scan began. */
  now(): number {
    return performance.now() - this.#origin;
  }

  /** Starts an activity, and returns the time. */
  begin(): number {
    const now = this.now();
    if (this.#activities === 0) this.#waitingMs += now - this.#idleSince;
    this.#activities++;
    return now;
  }

  /** Ends an activity, and returns the time. */
  end(): number {
    this.#activities--;
    this.#idleSince = this.now();
    return this.#idleSince;
  }

  /** Adds the times and rates to the module's counts. Call it during an activity, when no wait is open. */
  progress(counts: Progress): Progress {
    const elapsedMs = this.now();
    const perSecond = (count: number) => (elapsedMs > 0 ? (count * 1000) / elapsedMs : 0);
    return {
      ...counts,
      ledgersPerSecond: perSecond(counts.ledgers),
      skippedLedgersPerSecond: perSecond(counts.skippedLedgers),
      elapsedMs,
      waitingMs: this.#waitingMs,
      decodingMs: this.decodingMs,
      matchingMs: this.matchingMs,
      handlingMs: this.handlingMs,
    };
  }
}
