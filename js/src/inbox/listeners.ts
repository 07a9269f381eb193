import { InvalidArgumentError } from '../errors.js';

/** Tells subscribers of changes, never from inside the code that made one. */
export class Listeners {
  /** Each listener is wrapped, so that a function that subscribes twice has two subscriptions. */
  readonly #subscriptions = new Set<{ listener: () => unknown }>();
  /** Set while a notification is queued. Further changes meanwhile share it. */
  #due = false;

  subscribe(listener: () => unknown): () => void {
    if (typeof listener !== 'function') throw new InvalidArgumentError('subscribe takes a function');
    const subscription = { listener };
    this.#subscriptions.add(subscription);
    return () => void this.#subscriptions.delete(subscription);
  }

  notify(): void {
    if (this.#due) return;
    this.#due = true;
    queueMicrotask(() => {
      this.#due = false;
      // A listener may subscribe or unsubscribe others. Only those that were there before, and still are, get the call.
      for (const subscription of [...this.#subscriptions]) {
        if (this.#subscriptions.has(subscription)) void callSafely(subscription.listener);
      }
    });
  }
}

async function callSafely(listener: () => unknown): Promise<void> {
  try {
    await listener();
  } catch (thrown) {
    // Left uncaught, it would end a Node process.
    console.error("stealthscan: an inbox's listener threw", thrown);
  }
}
