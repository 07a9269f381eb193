import { stoppable } from '../async.js';
import { type Items, ReadAhead, wholeSize } from './read-ahead.js';

/** Yields the source's items, and keeps pulling up to `capacity` ahead while the consumer works. */
export function pipeline<T>(source: Items<T>, capacity: number): AsyncGenerator<T, void, undefined> {
  let running: ReadAhead<T> | undefined;
  async function* items(): AsyncGenerator<T, void, undefined> {
    const buffer = new ReadAhead(source, wholeSize('capacity', capacity));
    running = buffer;
    try {
      // `filled` costs a promise, so it is called only when the buffer is empty.
      while (buffer.length > 0 || (await buffer.filled())) yield buffer.shift();
    } finally {
      await buffer.close();
    }
  }
  return stoppable(items(), () => running?.close());
}
