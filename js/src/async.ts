/** Parks one task until another has news for it. */
export class Wakeup {
  /** Set while a task waits. At most one task waits at a time. */
  #resolve: (() => void) | undefined;

  wait(): Promise<void> {
    return new Promise((resolve) => {
      this.#resolve = resolve;
    });
  }

  wake(): void {
    const resolve = this.#resolve;
    this.#resolve = undefined;
    resolve?.();
  }
}

/** A first-in, first-out queue. `Array.shift` copies the whole array once it is large. */
export class Queue<T> {
  /** The oldest items, in reverse, so that the next to leave is the last. */
  #front: T[] = [];
  /** The newer items, in the order that they came. */
  #back: T[] = [];

  get length(): number {
    return this.#front.length + this.#back.length;
  }

  push(item: T): void {
    this.#back.push(item);
  }

  shift(): T | undefined {
    if (this.#front.length === 0) this.#front = this.drain().reverse();
    return this.#front.pop();
  }

  /** Removes every item, and returns them in order. */
  drain(): T[] {
    const items = this.#front.length > 0 ? this.#front.reverse().concat(this.#back) : this.#back;
    this.#front = [];
    this.#back = [];
    return items;
  }
}

/** Runs tasks one at a time, in order. A task that fails does not stop the next. */
export class Serial {
  /** Resolves once the newest task has ended. It never rejects. */
  #last: Promise<unknown> = Promise.resolve();

  run<T>(task: () => T | Promise<T>): Promise<T> {
    const result = this.#last.then(task);
    this.#last = result.then(ignore, ignore);
    return result;
  }
}

function ignore(): void {}

/** Waits for a task, or throws the signal's reason. The task itself goes on. */
export function abortable(task: () => Promise<void>, signal: AbortSignal | undefined): Promise<void> {
  return new Promise((resolve, reject) => {
    const abort = () => reject(signal?.reason);
    if (signal?.aborted) {
      abort();
      return;
    }
    signal?.addEventListener('abort', abort);
    task()
      .finally(() => signal?.removeEventListener('abort', abort))
      .then(resolve, reject);
  });
}

/**
 * Calls `stop` as soon as the consumer leaves the generator. A generator alone would queue
 * `return()` behind a pending `next()`, which can wait for ever on a quiet source.
 */
export function stoppable<T>(
  generator: AsyncGenerator<T, void, undefined>,
  stop: () => void,
): AsyncGenerator<T, void, undefined> {
  for (const method of ['return', 'throw'] as const) {
    const original = generator[method];
    Object.defineProperty(generator, method, {
      configurable: true,
      writable: true,
      value(argument: never) {
        stop();
        return original.call(generator, argument);
      },
    });
  }
  return generator;
}
