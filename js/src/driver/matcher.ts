import { Queue } from '../async.js';
import type { Instance, KeyCall } from '../engine/instance.js';
import { nextTurn, turnIsSpent } from '../turns.js';

/** Runs the jobs of one scan or inbox. */
export interface Matcher {
  /** How many jobs it accepts at once. */
  readonly capacity: number;
  /** Takes over the payload. The listener hears of the result in a later turn. */
  run(job: number, payload: Uint8Array<ArrayBuffer>): void;
  /** Repeats a call on its instances, if it has any of its own. */
  changeKeys?(name: KeyCall, arg: number, input: Uint8Array): void;
  close(): void;
}

export interface JobListener {
  done(job: number, result: Uint8Array, durationMs: number): void;
  failed(error: unknown): void;
}

/** Matches on this thread, on the driver's own instance. */
export class LocalMatcher implements Matcher {
  readonly capacity = 4;
  readonly #jobs = new Queue<[number, Uint8Array]>();
  readonly #instance: Instance;
  readonly #listener: JobListener;
  #running = false;

  constructor(instance: Instance, listener: JobListener) {
    this.#instance = instance;
    this.#listener = listener;
  }

  run(job: number, payload: Uint8Array): void {
    this.#jobs.push([job, payload]);
    if (!this.#running) void this.#work();
  }

  close(): void {
    this.#jobs.drain();
  }

  async #work(): Promise<void> {
    this.#running = true;
    // The request for the next page leaves in this turn, and travels while this page is matched.
    await nextTurn();
    for (;;) {
      while (turnIsSpent()) await nextTurn();
      const next = this.#jobs.shift();
      if (!next) break;
      try {
        const start = performance.now();
        const result = this.#instance.call('match_job', 0, next[1]);
        this.#listener.done(next[0], result, performance.now() - start);
      } catch (thrown) {
        // At once, or a reply could reach the wiped instance first, and its error would hide this one.
        return this.#listener.failed(thrown);
      }
    }
    this.#running = false;
  }
}
