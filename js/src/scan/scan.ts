// One scan: it queues the module's deliveries for the caller.
import { Queue, Wakeup } from '../async.js';
import { Driver, Kind } from '../driver/driver.js';
import type { Stopwatch } from '../driver/stopwatch.js';
import { nextTurn } from '../turns.js';
import type { WorkerPool } from '../workers/pool.js';
import type { Plan } from './plan.js';

interface Delivery {
  kind: number;
  text: string;
}

export class Scan {
  readonly options: Plan['options'];
  readonly stopwatch: Stopwatch;
  readonly deliveries = new Queue<Delivery>();
  /** Set if the host ended the scan, and not the module. The caller gets it after the queued deliveries. */
  failure: { reason: unknown } | undefined;

  readonly #module: WebAssembly.Module;
  readonly #driver: Driver;
  readonly #onClose: (() => void) | undefined;
  readonly #news = new Wakeup();
  #interrupt: ((value: undefined) => void) | undefined;

  constructor(module: WebAssembly.Module, plan: Plan, onClose?: () => void) {
    this.#module = module;
    this.#onClose = onClose;
    this.options = plan.options;
    this.#driver = new Driver(plan, {
      deliver: (kind, text) => this.#deliver(kind, text),
      failed: (reason) => this.#fail(reason),
      span: (span) => plan.options.onSpan?.(span),
    });
    this.stopwatch = this.#driver.stopwatch;
  }

  /** Starts the scan. It keeps no reference to the keys, and reports any failure through `failure`. */
  start(keys?: Uint8Array, pool?: WorkerPool): void {
    const { signal } = this.options;
    try {
      if (signal?.aborted) throw signal.reason;
      signal?.addEventListener('abort', this.#onAbort);
      const settings = this.#driver.open(this.#module, pool);
      if (keys) this.#driver.changeKeys('load_keys', 0, keys);
      // An engine compiles each function at its first call, so a cold start is too long for one task.
      void nextTurn().then(() => this.#driver.tell('scan_start', 0, settings));
    } catch (thrown) {
      this.#fail(thrown);
    }
  }

  /** Waits for a delivery. The scan's timer keeps a Node script alive only meanwhile, so an abandoned scan does not. */
  async nextDelivery(): Promise<void> {
    this.#driver.keepAlive(true);
    await this.#news.wait();
    this.#driver.keepAlive(false);
  }

  /** Waits for a callback's result, but not past the scan's end. */
  settled(result: unknown): Promise<unknown> {
    return new Promise((resolve, reject) => {
      this.#interrupt = resolve;
      Promise.resolve(result).then(resolve, reject);
    });
  }

  /** Tells the module that the caller has finished with some more deliveries. */
  taken(count: number): void {
    this.#driver.tell('taken', count);
  }

  /** Ends the scan at once, dropping what the caller has not taken. */
  abort(reason: unknown): void {
    this.failure ??= { reason };
    this.close();
  }

  /** Ends the scan because the caller has left it. */
  close(): void {
    this.deliveries.drain();
    this.options.signal?.removeEventListener('abort', this.#onAbort);
    this.#deliver(this.failure ? Kind.failed : Kind.done, '');
    this.#interrupt?.(undefined);
    this.#onClose?.();
  }

  readonly #onAbort = () => this.abort(this.options.signal?.reason);

  #fail(reason: unknown): void {
    this.failure ??= { reason };
    this.#deliver(Kind.failed, '');
  }

  #deliver(kind: number, text: string): void {
    this.deliveries.push({ kind, text });
    if (kind === Kind.done || kind === Kind.failed) this.#driver.stop();
    this.#news.wake();
  }
}
