// One scan: it queues the module's deliveries for the caller.
import { Queue, Wakeup } from '../async.js';
import { type Delivery, DeliveryKind } from '../driver/delivery.js';
import { Driver } from '../driver/driver.js';
import type { Stopwatch } from '../driver/stopwatch.js';
import { node } from '../platform.js';
import { nextTurn } from '../turns.js';
import type { WorkerPool } from '../workers/pool.js';
import { leavePlace, noteStep, type Place, takePlace } from './place.js';
import type { Plan } from './plan.js';

export class Scan {
  readonly options: Plan['options'];
  readonly stopwatch: Stopwatch;
  /** What the caller has yet to take. The caller reads no further than the first `done` or `failed`. */
  readonly deliveries = new Queue<Delivery>();
  /** Set if the host ended the scan, and not the module. The caller gets it after the queued deliveries. */
  failure: { reason: unknown } | undefined;
  /** Set while the caller's loop or callback has a delivery. */
  paused = false;

  readonly #module: WebAssembly.Module;
  readonly #driver: Driver;
  readonly #onClose: (() => void) | undefined;
  /** Wakes the caller when a delivery is queued. */
  readonly #news = new Wakeup();
  /** The encoded keys. They are zeroed once the module has them, or when the scan ends before that. */
  #keys: Uint8Array | undefined;
  /** Set if the scan had to queue for its instances. */
  #place: Place | undefined;
  /** Ends the latest wait of `awaitCallback`. */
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

  /** Starts the scan in its turn. It takes over the keys and wipes them, and reports any failure through `failure`. */
  start(keys?: Uint8Array, pool?: WorkerPool): void {
    const { signal, follow } = this.options;
    this.#keys = keys;
    signal?.addEventListener('abort', this.#onAbort);
    const start = () => this.#open(pool);
    if (signal?.aborted) {
      this.#fail(signal.reason);
    } else if (node || follow) {
      // Node has room for thousands, and a scan that follows would never give up its place.
      start();
    } else {
      this.#place = { instances: 1 + (pool?.size ?? 0), isPaused: () => this.paused, start };
      takePlace(this.#place);
    }
  }

  #open(pool: WorkerPool | undefined): void {
    try {
      const settings = this.#driver.open(this.#module, pool);
      if (this.#keys) this.#driver.changeKeys('load_keys', 0, this.#keys);
      // An engine compiles each function at its first call. That is too slow for one task, so the start has its own.
      void nextTurn().then(() => this.#driver.tell('scan_start', 0, settings));
    } catch (thrown) {
      this.#fail(thrown);
    }
    this.#keys?.fill(0);
  }

  /** Waits for a delivery. The scan's timer keeps a Node script alive only meanwhile, so an abandoned scan does not. */
  async nextDelivery(): Promise<void> {
    this.#driver.keepAlive(true);
    await this.#news.wait();
    this.#driver.keepAlive(false);
  }

  /** Waits for a callback's result, but not past the scan's end. */
  awaitCallback(result: unknown): Promise<unknown> {
    return new Promise((resolve, reject) => {
      this.#interrupt = resolve;
      Promise.resolve(result).then(resolve, reject);
    });
  }

  /** Tells the module that the caller has finished with some more deliveries. */
  taken(count: number): void {
    this.#driver.tell('taken', count);
    if (this.#place) noteStep(this.#place);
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
    this.#deliver(this.failure ? DeliveryKind.failed : DeliveryKind.done, '');
    this.#interrupt?.(undefined);
    if (this.#place) leavePlace(this.#place);
    this.#onClose?.();
  }

  readonly #onAbort = () => this.abort(this.options.signal?.reason);

  #fail(reason: unknown): void {
    this.failure ??= { reason };
    this.#deliver(DeliveryKind.failed, '');
  }

  #deliver(kind: number, text: string): void {
    this.deliveries.push({ kind, text });
    if (kind === DeliveryKind.done || kind === DeliveryKind.failed) {
      this.#driver.stop();
      this.#keys?.fill(0);
    }
    this.#news.wake();
  }
}
