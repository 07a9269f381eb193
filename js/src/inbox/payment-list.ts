import type { InboxPayment } from './types.js';

function descending(a: string, b: string): number {
  if (a === b) return 0;
  return a < b ? 1 : -1;
}

function newestFirst(a: InboxPayment, b: InboxPayment): number {
  return b.ledger - a.ledger || descending(a.id ?? '', b.id ?? '') || descending(a.stealthAddress, b.stealthAddress);
}

/** Payments, newest first. Changes wait until the list is read, and then cost one pass together. */
export class PaymentList {
  /** The list as it was last read. It is frozen, since snapshots share it. */
  #sorted: readonly InboxPayment[] = Object.freeze([]);
  /** The payments that are not in `#sorted` yet. */
  readonly #added = new Set<InboxPayment>();
  /** The payments of `#sorted` that are to leave it. */
  readonly #deleted = new Set<InboxPayment>();

  add(payment: InboxPayment): void {
    this.#added.add(payment);
  }

  delete(payment: InboxPayment): void {
    const wasUnread = this.#added.delete(payment);
    if (!wasUnread) this.#deleted.add(payment);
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
  // `merged` is filled from its back. The first `end` payments of `many` have not been moved yet.
  let end = many.length;
  for (let index = few.length - 1; index >= 0; index--) {
    const payment = few[index] as InboxPayment;
    const place = placeOf(payment, many, end);
    while (end > place) {
      merged[end + index] = many[end - 1] as InboxPayment;
      end--;
    }
    merged[place + index] = payment;
  }
  return merged;
}

/** Returns how many of the first `end` payments come before this one. */
function placeOf(payment: InboxPayment, sorted: InboxPayment[], end: number): number {
  let low = 0;
  let high = end;
  while (low < high) {
    const middle = (low + high) >>> 1;
    if (newestFirst(sorted[middle] as InboxPayment, payment) <= 0) low = middle + 1;
    else high = middle;
  }
  return low;
}
