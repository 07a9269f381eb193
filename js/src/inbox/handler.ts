// Runs the caller's onPayment or onTransfer, for a limited time.
import { describe } from '../errors.js';
import type { InboxOptions, InboxPayment, Transfer } from './types.js';

const DEFAULT_TIMEOUT_MS = 60_000;
/** A longer timer would fire at once. */
const LONGEST_TIMER_MS = 2 ** 31 - 1;

export type HandlerName = 'onPayment' | 'onTransfer';

export class Handler {
  readonly #callbacks: Pick<InboxOptions, HandlerName>;
  readonly #timeoutMs: number;
  /** That of the call which is under way. */
  #running: AbortController | undefined;

  constructor({ onPayment, onTransfer, handoverTimeoutMs }: InboxOptions) {
    this.#callbacks = { onPayment, onTransfer };
    this.#timeoutMs = Math.min(handoverTimeoutMs || DEFAULT_TIMEOUT_MS, LONGEST_TIMER_MS);
  }

  /** Resolves to why the item was not accepted, or to an empty string if it was. */
  async run(name: HandlerName, item: InboxPayment | Transfer): Promise<string> {
    const running = new AbortController();
    this.#running = running;
    const { signal } = running;
    const aborted = new Promise((_, reject) => signal.addEventListener('abort', () => reject(signal.reason)));
    const timedOut = `${name} did not finish within ${this.#timeoutMs} ms (handoverTimeoutMs)`;
    const timer = setTimeout(() => running.abort(new DOMException(timedOut, 'TimeoutError')), this.#timeoutMs);
    const callback = this.#callbacks[name];
    const call = async (): Promise<unknown> => callback?.(item as InboxPayment & Transfer, { signal });
    try {
      await Promise.race([aborted, call()]);
      return '';
    } catch (thrown) {
      return describe(thrown) || `${name} gave no reason`;
    } finally {
      clearTimeout(timer);
      this.#running = undefined;
    }
  }

  /** Ends the call that is under way, if one is. Its item stays owed. */
  abort(reason: unknown): void {
    this.#running?.abort(reason);
  }
}
