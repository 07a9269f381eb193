// One scan: it does what its instance of the module asks, and queues the deliveries for the caller.
import { Queue, Wakeup } from '../async.js';
import { u32, utf8 } from '../bytes.js';
import { type Effects, type ExportName, Instance } from '../engine/instance.js';
import type { Source } from '../http/sources.js';
import { type Cancel, type Receiver, startRequest } from '../http/transport.js';
import { keepAlive } from '../platform.js';
import { nextTurn } from '../turns.js';
import type { WorkerPool } from '../workers/pool.js';
import { type JobListener, LocalMatcher, type Matcher } from './matcher.js';
import type { Plan } from './plan.js';
import { Stopwatch } from './stopwatch.js';

export const Kind = { match: 0, announcement: 1, checkpoint: 2, progress: 3, warning: 4, done: 5, failed: 6 } as const;

export interface Delivery {
  kind: number;
  text: string;
}

export class Scan {
  readonly options: Plan['options'];
  readonly stopwatch = new Stopwatch();
  readonly deliveries = new Queue<Delivery>();
  /** Set if the host ended the scan, and not the module. The caller gets it after the queued deliveries. */
  failure: { reason: unknown } | undefined;

  readonly #module: WebAssembly.Module;
  readonly #plan: Plan;
  readonly #onClose: (() => void) | undefined;
  readonly #requests = new Map<number, Cancel>();
  /** What the module asked for in the current call. Doing it there could re-enter the module. */
  readonly #actions = new Queue<() => void>();
  readonly #news = new Wakeup();
  #awaited = false;
  #interrupt: ((value: undefined) => void) | undefined;
  #instance: Instance | undefined;
  #matcher: Matcher | undefined;
  #timer: ReturnType<typeof setTimeout> | undefined;

  constructor(module: WebAssembly.Module, plan: Plan, onClose?: () => void) {
    this.#module = module;
    this.#plan = plan;
    this.#onClose = onClose;
    this.options = plan.options;
  }

  /** Starts the scan. It keeps no reference to the keys, and reports any failure through `failure`. */
  start(keys?: Uint8Array, pool?: WorkerPool): void {
    const { signal } = this.options;
    try {
      if (signal?.aborted) throw signal.reason;
      signal?.addEventListener('abort', this.#onAbort);
      const instance = new Instance(this.#module, this.#effects());
      this.#instance = instance;
      if (keys) instance.call('load_keys', 0, keys);
      const listener = this.#jobListener();
      this.#matcher = pool && keys ? pool.matcher(keys, listener) : new LocalMatcher(instance, listener);
      const settings = utf8(JSON.stringify({ ...this.#plan.settings, jobs: this.#matcher.capacity }));
      // An engine compiles each function at its first call, so a cold start is too long for one task.
      void nextTurn().then(() => this.#call('scan_start', 0, settings));
    } catch (thrown) {
      this.#fail(thrown);
    }
  }

  /** Waits for a delivery. The scan's timer keeps a Node script alive only meanwhile, so an abandoned scan does not. */
  async nextDelivery(): Promise<void> {
    this.#awaited = true;
    keepAlive(this.#timer, true);
    await this.#news.wait();
    this.#awaited = false;
    keepAlive(this.#timer, false);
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
    this.#call('taken', count);
  }

  /** Ends the scan at once, dropping what the caller has not taken. */
  abort(reason: unknown): void {
    this.failure ??= { reason };
    this.close();
  }

  /** Ends the scan because the caller has left it. */
  close(): void {
    this.deliveries.drain();
    this.deliveries.push({ kind: this.failure ? Kind.failed : Kind.done, text: '' });
    this.options.signal?.removeEventListener('abort', this.#onAbort);
    this.#release();
    this.#interrupt?.(undefined);
    this.#onClose?.();
  }

  readonly #onAbort = () => this.abort(this.options.signal?.reason);

  #fail(reason: unknown): void {
    this.failure ??= { reason };
    this.deliveries.push({ kind: Kind.failed, text: '' });
    this.#release();
  }

  #release(): void {
    this.#instance?.wipe();
    this.#instance = undefined;
    this.#actions.drain();
    clearTimeout(this.#timer);
    this.#matcher?.close();
    this.#matcher = undefined;
    const cancels = [...this.#requests.values()];
    this.#requests.clear();
    for (const cancel of cancels) cancel();
    this.#news.wake();
  }

  /** Calls the module, and then does what it asked for. */
  #call(name: ExportName, arg: number, ...parts: Uint8Array[]): void {
    if (!this.#instance) return;
    const start = this.stopwatch.begin();
    try {
      this.#instance.call(name, arg, ...parts);
      if (name === 'response_body' || name === 'response_end')
        this.stopwatch.decodingMs += this.stopwatch.now() - start;
      while (this.#actions.length > 0) this.#actions.shift()?.();
    } catch (thrown) {
      this.#fail(thrown);
    }
    this.stopwatch.end();
  }

  #effects(): Effects {
    const later = (action: () => void) => this.#actions.push(action);
    return {
      fetch: (request, source, method, payload) =>
        later(() => this.#fetch(request, this.#plan.sources[source] as Source, method, payload)),
      cancel: (request) => later(() => this.#forget(request)?.()),
      setTimer: (ms) => {
        clearTimeout(this.#timer);
        this.#timer = setTimeout(() => this.#call('tick', 0), ms);
        keepAlive(this.#timer, this.#awaited);
      },
      runJob: (job, payload) =>
        later(() => {
          this.stopwatch.begin();
          this.#matcher?.run(job, payload);
        }),
      deliver: (kind, text) => {
        this.deliveries.push({ kind, text });
        this.#news.wake();
        if (kind === Kind.done || kind === Kind.failed) later(() => this.#release());
      },
    };
  }

  #fetch(request: number, source: Source, method: number, payload: string): void {
    const startMs = this.stopwatch.now();
    const receiver: Receiver = {
      head: (status, retryAfter) => this.#call('response_head', request, u32(status), utf8(retryAfter ?? '')),
      body: (chunk) => this.#call('response_body', request, chunk),
      end: (failure) => {
        if (!this.#forget(request)) return;
        this.#span('request', startMs, this.stopwatch.now());
        this.#call('response_end', request, ...(failure ? [Uint8Array.of(failure.kind), utf8(failure.account)] : []));
      },
    };
    const cancel = startRequest(source.request(method, payload), receiver, this.options.fetch);
    // The caller's own fetch may have ended the scan.
    if (this.#instance) this.#requests.set(request, cancel);
    else cancel();
  }

  #forget(request: number): Cancel | undefined {
    const cancel = this.#requests.get(request);
    this.#requests.delete(request);
    return cancel;
  }

  #jobListener(): JobListener {
    return {
      done: (job, result, durationMs) => {
        const endMs = this.stopwatch.end();
        this.stopwatch.matchingMs += durationMs;
        this.#span('matching', endMs - durationMs, endMs);
        this.#call('job_done', job, result);
      },
      failed: (error) => this.#fail(error),
    };
  }

  #span(kind: 'request' | 'matching', startMs: number, endMs: number): void {
    try {
      this.options.onSpan?.({ kind, startMs, endMs });
    } catch (thrown) {
      this.#fail(thrown);
    }
  }
}
