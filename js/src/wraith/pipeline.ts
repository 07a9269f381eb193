import { Queue, stoppable, Wakeup } from '../async.js';
import { InvalidArgumentError } from '../errors.js';

/** A generator cannot return while it is awaiting, so a source gets only this long to clean up before the loop ends. */
const RETURN_GRACE_MS = 100;

export type Source<T> = AsyncIterable<T> | Iterable<T>;

/** Yields the source's items, and keeps pulling up to `capacity` ahead while the consumer works. */
export function pipeline<T>(source: Source<T>, capacity: number): AsyncGenerator<T, void, undefined> {
  let running: ReadAhead<T> | undefined;
  async function* items(): AsyncGenerator<T, void, undefined> {
    const buffer = new ReadAhead(source, wholeSize('capacity', capacity));
    running = buffer;
    try {
      while (buffer.length > 0 || (await buffer.filled())) yield buffer.shift();
    } finally {
      await buffer.close();
    }
  }
  return stoppable(items(), () => running?.close());
}

/** Like the SDK, this takes a size below 1 as 1. */
export function wholeSize(name: string, size: number): number {
  if (typeof size !== 'number' || Number.isNaN(size)) throw new InvalidArgumentError(`${name} must be a number`);
  return Math.max(1, Math.floor(size));
}

/** The bounded queue behind `pipeline`. A batch can leave it at once, with no promise for each item. */
export class ReadAhead<T> {
  readonly #iterator: AsyncIterator<T> | Iterator<T>;
  readonly #capacity: number;
  readonly #eager: boolean;
  readonly #items = new Queue<T>();
  readonly #consumer = new Wakeup();
  readonly #producer = new Wakeup();
  #ended = false;
  #failure: { reason: unknown } | undefined;
  #closing: Promise<void> | undefined;

  /** `eager: false` pulls only while the consumer waits, and makes it wait until the queue is full. */
  constructor(source: Source<T>, capacity: number, eager = true) {
    const { [Symbol.asyncIterator]: iterateAsync, [Symbol.iterator]: iterate } = Object(source);
    if (!iterateAsync && !iterate) throw new InvalidArgumentError('the source must be an async iterable');
    this.#iterator = (iterateAsync ?? iterate).call(source);
    this.#capacity = capacity;
    this.#eager = eager;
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
    if (this.length === 0 && this.#failure && !this.closed) throw this.#failure.reason;
    return this.length > 0;
  }

  shift(): T {
    this.#producer.wake();
    return this.#items.shift() as T;
  }

  drain(): T[] {
    if (this.#eager) this.#producer.wake();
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

  #ready(): boolean {
    return this.#ended || this.length >= (this.#eager ? 1 : this.#capacity);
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
