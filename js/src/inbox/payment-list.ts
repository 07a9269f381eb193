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
    const kept = this.#deleted.size > 0 ? this.#sorted.filter((payment) => !this.#deleted.has(payment)) : this.#sorted;
    // Engines merge runs that are already in order, so this sorts only what was added.
    this.#sorted = Object.freeze([...kept, ...this.#added].sort(newestFirst));
    this.#added.clear();
    this.#deleted.clear();
    return this.#sorted;
  }
}
