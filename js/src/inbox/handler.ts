// Runs the caller's onPayment, for a limited time.
import { describe } from '../errors.js';
import type { InboxOptions, InboxPayment } from './types.js';

const DEFAULT_TIMEOUT_MS = 60_000;
/** A longer timer would fire at once. */
const LONGEST_TIMER_MS = 2 ** 31 - 1;

export class Handler {
  readonly #onPayment: InboxOptions['onPayment'];
  readonly #timeoutMs: number;
  /** That of the call which is under way. */
  #running: AbortController | undefined;

  constructor({ onPayment, handoverTimeoutMs }: InboxOptions) {
    this.#onPayment = onPayment;
    this.#timeoutMs = Math.min(handoverTimeoutMs || DEFAULT_TIMEOUT_MS, LONGEST_TIMER_MS);
  }

  /** Resolves to why the payment was not accepted, or to an empty string if it was. */
  async run(payment: InboxPayment): Promise<string> {
    const running = new AbortController();
    this.#running = running;
    const { signal } = running;
    const aborted = new Promise((_, reject) => signal.addEventListener('abort', () => reject(signal.reason)));
    const timedOut = `onPayment did not finish within ${this.#timeoutMs} ms (handoverTimeoutMs)`;
    const timer = setTimeout(() => running.abort(new DOMException(timedOut, 'TimeoutError')), this.#timeoutMs);
    const call = async (): Promise<unknown> => this.#onPayment?.call(undefined, payment, { signal });
    try {
      await Promise.race([aborted, call()]);
      return '';
    } catch (thrown) {
      return describe(thrown) || 'onPayment gave no reason';
    } finally {
      clearTimeout(timer);
      this.#running = undefined;
    }
  }

  /** Ends the call that is under way, if one is. Its payment stays owed. */
  abort(reason: unknown): void {
    this.#running?.abort(reason);
  }
}
