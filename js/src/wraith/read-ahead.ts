import { Queue, Wakeup } from '../async.js';
import { InvalidArgumentError } from '../errors.js';

/** A generator cannot return while it is awaiting, so a source gets only this long to clean up before the loop ends. */
const RETURN_GRACE_MS = 100;

export type Items<T> = AsyncIterable<T> | Iterable<T>;

/**
 * When a `ReadAhead` pulls from its source.
 *
 * - `eager`: whenever it has room. The consumer gets items as soon as there are any.
 * - `sequential`: only while the consumer waits. The consumer waits until the queue is full or the source has ended.
 */
export type Pace = 'eager' | 'sequential';

/** Checks a capacity, and rounds it down. Like the SDK, it takes a size below 1 as 1. */
export function wholeSize(name: string, size: number): number {
  if (typeof size !== 'number' || Number.isNaN(size)) throw new InvalidArgumentError(`${name} must be a number`);
  return Math.max(1, Math.floor(size));
}

/** The bounded queue behind `pipeline`. A batch can leave it at once, with no promise for each item. */
export class ReadAhead<T> {
  readonly #iterator: AsyncIterator<T> | Iterator<T>;
  readonly #capacity: number;
  readonly #pace: Pace;
  /** The items that were pulled and not taken. There are at most `#capacity`, and none once it is closed. */
  readonly #items = new Queue<T>();
  /** The consumer waits here for items. */
  readonly #consumer = new Wakeup();
  /** `#pull` waits here for room. */
  readonly #producer = new Wakeup();
  /** Set once `#pull` has stopped, because the source ended or threw, or the queue was closed. */
  #ended = false;
  /** What the source threw. It is wrapped, since a source can throw `undefined`. */
  #failure: { reason: unknown } | undefined;
  /** Set by the first call of `close`. Later calls share it. */
  #closing: Promise<void> | undefined;

  constructor(source: Items<T>, capacity: number, pace: Pace = 'eager') {
    const { [Symbol.asyncIterator]: iterateAsync, [Symbol.iterator]: iterate } = Object(source);
    if (!iterateAsync && !iterate) throw new InvalidArgumentError('the source must be an async iterable');
    this.#iterator = (iterateAsync ?? iterate).call(source);
    this.#capacity = capacity;
    this.#pace = pace;
    void this.#pull();
  }

  get length(): number {
    return this.#items.length;
  }

  get closed(): boolean {
    return this.#closing !== undefined;
  }

  /** Waits for items, and says whether there are any. It throws the source's error once there are none. */
  async filled(): Promise<boolean> {
    this.#producer.wake();
    while (!this.#ready() && !this.closed) await this.#consumer.wait();
    if (this.length > 0) return true;
    if (this.#failure && !this.closed) throw this.#failure.reason;
    return false;
  }

  shift(): T {
    this.#producer.wake();
    return this.#items.shift() as T;
  }

  drain(): T[] {
    if (this.#pace === 'eager') this.#producer.wake();
    return this.#items.drain();
  }

  /** Stops pulling, and calls the source's `return()` unless it has ended. */
  close(): Promise<void> {
    this.#closing ??= this.#ended ? Promise.resolve() : this.#returnSource();
    this.#items.drain();
    this.#consumer.wake();
    this.#producer.wake();
    return this.#closing;
  }

  /** Says whether the consumer's wait is over. */
  #ready(): boolean {
    const enough = this.#pace === 'eager' ? 1 : this.#capacity;
    return this.#ended || this.length >= enough;
  }

  async #pull(): Promise<void> {
    try {
      while (!this.closed) {
        if (this.length >= this.#capacity) {
          await this.#producer.wait();
          continue;
        }
        const next = await this.#iterator.next();
        if (next.done || this.closed) break;
        this.#items.push(next.value);
        if (this.#ready()) this.#consumer.wake();
      }
    } catch (reason) {
      this.#failure = { reason };
    }
    this.#ended = true;
    this.#consumer.wake();
  }

  async #returnSource(): Promise<void> {
    let timer: ReturnType<typeof setTimeout> | undefined;
    const grace = new Promise((resolve) => {
      timer = setTimeout(resolve, RETURN_GRACE_MS);
    });
    try {
      await Promise.race([this.#iterator.return?.(), grace]);
    } catch {
      // The consumer has left, and may be carrying an error of its own that this one must not replace.
    }
    clearTimeout(timer);
  }
}
