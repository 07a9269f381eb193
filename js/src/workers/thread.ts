// One worker, with the same interface in a browser and in Node.
import { describe } from '../errors.js';
import { newNodeWorker, newWebWorker } from '../locations.js';
import { node } from '../platform.js';
import type { FromWorker, ToWorker } from './messages.js';

/** A browser does not say when it kills a worker, so one that owes an answer for this many seconds is dead. */
const SILENCE_LIMIT = 20;

interface Port {
  post(message: ToWorker, transfer: ArrayBuffer[]): void;
  terminate(): void;
}

export class Thread {
  /** How many jobs it holds, over all sessions. Whoever changes this must then call `watch`. */
  jobs = 0;
  /** Why it died, once it has. */
  death: string | undefined;

  readonly #onMessage: (message: FromWorker) => void;
  readonly #onDeath: (reason: string) => void;
  /** Resolves each `ask` that is still open, by the type of its answer. */
  readonly #waiters = new Map<FromWorker['type'], () => void>();
  /** Set while the worker lives, which is exactly while `death` is not. */
  #port: Port | undefined;
  /** Ticks once a second while the worker owes an answer. */
  #watchdog: ReturnType<typeof setInterval> | undefined;
  /** The watchdog's ticks since the worker's last message. */
  #silentSeconds = 0;

  constructor(onMessage: (message: FromWorker) => void, onDeath: (reason: string) => void) {
    this.#onMessage = onMessage;
    this.#onDeath = onDeath;
    try {
      this.#port = node ? this.#startInNode(node) : this.#startOnWeb();
    } catch (thrown) {
      this.death = describe(thrown);
    }
  }

  post(message: ToWorker, ...transfer: ArrayBuffer[]): void {
    try {
      this.#port?.post(message, transfer);
    } catch (thrown) {
      this.terminate(describe(thrown));
    }
  }

  /** Posts a message, and resolves at its answer or at the worker's death. */
  async ask(message: ToWorker, answer: 'loaded' | 'exited'): Promise<void> {
    if (!this.#port) return;
    const answered = new Promise<void>((resolve) => this.#waiters.set(answer, resolve));
    this.watch();
    this.post(message);
    await answered;
  }

  /**
   * Runs the watchdog while the worker owes an answer. Its timer also keeps a Node script alive, which an idle
   * worker does not. It counts ticks and reads no clock, so a machine that slept does not look like a death.
   */
  watch(): void {
    const owesAnswer = this.jobs > 0 || this.#waiters.size > 0;
    if (this.#port && owesAnswer) {
      this.#watchdog ??= setInterval(() => {
        this.#silentSeconds++;
        if (this.#silentSeconds >= SILENCE_LIMIT) this.terminate(`it gave no answer for ${SILENCE_LIMIT} s`);
      }, 1000);
    } else {
      clearInterval(this.#watchdog);
      this.#watchdog = undefined;
    }
  }

  terminate(reason: string): void {
    if (!this.#port) return;
    this.#port.terminate();
    this.#port = undefined;
    this.death = reason;
    for (const resolve of this.#waiters.values()) resolve();
    this.watch();
    this.#onDeath(reason);
  }

  #receive(message: FromWorker): void {
    this.#silentSeconds = 0;
    this.#waiters.get(message.type)?.();
    this.#waiters.delete(message.type);
    this.#onMessage(message);
    this.watch();
  }

  #startInNode(process: NodeJS.Process): Port {
    const worker = newNodeWorker(process);
    worker.on('message', (message) => this.#receive(message));
    worker.on('error', (error) => this.terminate(describe(error)));
    worker.on('exit', (status) => this.terminate(`it exited with status ${status}`));
    worker.unref();
    return {
      post: (message, transfer) => worker.postMessage(message, transfer),
      terminate: () => void worker.terminate(),
    };
  }

  #startOnWeb(): Port {
    const worker = newWebWorker();
    worker.onmessage = (event) => this.#receive(event.data);
    worker.onerror = (event) => {
      event.preventDefault();
      this.terminate(event.message || 'its script could not be loaded');
    };
    return { post: (message, transfer) => worker.postMessage(message, transfer), terminate: () => worker.terminate() };
  }
}
