import { Queue } from '../async.js';
import type { Instance, KeyCall } from '../engine/instance.js';
import { nextTurn, turnIsSpent } from '../turns.js';

/** Runs the jobs of one scan or inbox. */
export interface Matcher {
  /** How many jobs it accepts at once. */
  readonly capacity: number;
  /** Starts a job. The caller must not use the payload again. The listener hears of the result in a later turn. */
  run(job: number, payload: Uint8Array<ArrayBuffer>): void;
  /** Repeats a call on its instances, if it has any of its own. */
  changeKeys?(name: KeyCall, arg: number, input: Uint8Array): void;
  close(): void;
}

export interface JobListener {
  done(job: number, result: Uint8Array, durationMs: number): void;
  failed(error: unknown): void;
}

interface Job {
  job: number;
  payload: Uint8Array;
}

/** Matches on this thread, on the driver's own instance. */
export class LocalMatcher implements Matcher {
  readonly capacity = 4;
  readonly #jobs = new Queue<Job>();
  readonly #instance: Instance;
  readonly #listener: JobListener;
  /** Set while `#work` runs. It stays set after a failure, so that no job starts again. */
  #running = false;

  constructor(instance: Instance, listener: JobListener) {
    this.#instance = instance;
    this.#listener = listener;
  }

  run(job: number, payload: Uint8Array): void {
    this.#jobs.push({ job, payload });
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
        const result = this.#instance.call('match_job', 0, next.payload);
        this.#listener.done(next.job, result, performance.now() - start);
      } catch (thrown) {
        // The listener must hear at once. Otherwise a reply could reach the wiped instance first,
        // and its error would hide this one.
        this.#listener.failed(thrown);
        return;
      }
    }
    this.#running = false;
  }
}
