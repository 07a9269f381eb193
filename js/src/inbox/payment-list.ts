import type { InboxPayment } from './types.js';

const descending = (a: string, b: string): number => (a === b ? 0 : a < b ? 1 : -1);

function newestFirst(a: InboxPayment, b: InboxPayment): number {
  return b.ledger - a.ledger || descending(a.id ?? '', b.id ?? '') || descending(a.stealthAddress, b.stealthAddress);
}

/** Payments, newest first. Changes wait until the list is read, and then cost one pass together. */
export class PaymentList {
  #sorted: readonly InboxPayment[] = Object.freeze([]);
  readonly #added = new Set<InboxPayment>();
  readonly #deleted = new Set<InboxPayment>();

  add(payment: InboxPayment): void {
    this.#added.add(payment);
  }

  delete(payment: InboxPayment): void {
    if (!this.#added.delete(payment)) this.#deleted.add(payment);
  }

  /** Returns the same array until there is a change. */
  read(): readonly InboxPayment[] {
    if (this.#added.size + this.#deleted.size === 0) return this.#sorted;
    let kept = [...this.#sorted];
    if (this.#deleted.size > 0) kept = kept.filter((payment) => !this.#deleted.has(payment));
    this.#sorted = Object.freeze(merge(kept, [...this.#added].sort(newestFirst)));
    this.#added.clear();
    this.#deleted.clear();
    return this.#sorted;
  }
}

/** Merges two sorted lists. It searches `many`, so that most of that is copied and never compared. */
function merge(many: InboxPayment[], few: InboxPayment[]): InboxPayment[] {
  const merged = many.concat(few);
  let end = many.length;
  for (let index = few.length - 1; index >= 0; index--) {
    const payment = few[index] as InboxPayment;
    const place = placeOf(payment, many, end);
    for (; end > place; end--) merged[end + index] = many[end - 1] as InboxPayment;
    merged[place + index] = payment;
  }
  return merged;
}

/** Returns how many of the first `end` payments come before this one. */
function placeOf(payment: InboxPayment, sorted: InboxPayment[], end: number): number {
  let [low, high] = [0, end];
  while (low < high) {
    const middle = (low + high) >>> 1;
    if (newestFirst(sorted[middle] as InboxPayment, payment) <= 0) low = middle + 1;
    else high = middle;
  }
  return low;
}
