// Folds the module's updates into snapshots.
import type { StealthscanError } from '../errors.js';
import { inboxError, inboxMessage } from '../reports.js';
import { deepFreeze, reuse } from './frozen.js';
import { PaymentList } from './payment-list.js';
import type { InboxPayment, Recipient, Snapshot } from './types.js';
import type { PaymentUpdate, RecipientUpdate, Update } from './update.js';

/** The fields that name a recipient. Each of its payments carries them too. */
export type Label = Pick<Recipient, 'metaAddress' | 'name'>;

type Status = Omit<Snapshot, 'error' | 'recipients' | 'payments'>;

/** All that the view holds of one recipient. */
interface Entry {
  label: Label;
  /** Absent from when its key is loaded until an update lists the recipient. */
  recipient?: Recipient;
  /** Its payments, by stealth address. */
  payments: Map<string, InboxPayment>;
}

export const labelOf = (metaAddress: string, name?: string): Label => (name ? { metaAddress, name } : { metaAddress });

function statusOf({ state, tip, progress = 0, owed = 0, warnings: reports }: Update): Status {
  const warnings = (reports ?? []).map((report) => ({ code: report.code, message: inboxMessage(report) }));
  return { state, progress, ...(tip && { tip }), owed, warnings };
}

export class View {
  /** An entry for each key that the module holds, by the key's number. */
  readonly #entries = new Map<number, Entry>();
  /** The payments of all the entries. */
  readonly #payments = new PaymentList();
  #status: Status = deepFreeze({ state: 'syncing', progress: 0, owed: 0, warnings: [] });
  /** Why the inbox has failed. It stays the same object while its message is the same. */
  #error: StealthscanError | undefined;
  /** These two are caches. A change drops them, and `snapshot` builds them again. */
  #recipients: readonly Recipient[] | undefined;
  #snapshot: Snapshot | undefined;
  /** Whether anything has changed since the latest `apply` began. */
  #changed = false;

  get failed(): boolean {
    return this.#status.state === 'failed';
  }

  snapshot(): Snapshot {
    this.#recipients ??= Object.freeze([...this.#entries.values()].flatMap((entry) => entry.recipient ?? []));
    this.#snapshot ??= Object.freeze({
      ...this.#status,
      ...(this.#error && { error: this.#error }),
      recipients: this.#recipients,
      payments: this.#payments.read(),
    });
    return this.#snapshot;
  }

  has(number: number): boolean {
    return this.#entries.has(number);
  }

  /** Makes room for a recipient, whose payments may come before it does. */
  expect(number: number, label: Label): void {
    if (!this.has(number)) this.#entries.set(number, { label, payments: new Map() });
  }

  forget(number: number): void {
    const entry = this.#entries.get(number);
    this.#entries.delete(number);
    if (!entry) return;
    const wasShown = entry.recipient || entry.payments.size > 0;
    if (!wasShown) return;
    for (const payment of entry.payments.values()) this.#payments.delete(payment);
    this.#recipients = undefined;
    this.#touch();
  }

  /** Applies an update, and returns whether the snapshot changed. */
  apply(update: Update): boolean {
    this.#changed = false;
    for (const number of update.removed ?? []) this.forget(number);
    for (const recipient of update.recipients ?? []) this.#putRecipient(recipient);
    for (const payment of update.payments ?? []) {
      this.#putPayment(this.#entry(payment.recipient), this.labelled(payment));
    }
    const error = update.error ? inboxError(update.error) : undefined;
    this.#setStatus(statusOf(update), error);
    return this.#changed;
  }

  /** Shows a failure that the module could not report. */
  fail(error: StealthscanError): void {
    // `reuse` writes to the status that it is given, so it needs a copy with no frozen part.
    const thawed: Status = JSON.parse(JSON.stringify(this.#status));
    this.#setStatus({ ...thawed, state: 'failed' }, error);
  }

  /** Returns a payment with its recipient's label in place of the recipient's number. */
  labelled({ recipient, ...fields }: PaymentUpdate): InboxPayment {
    return Object.assign(fields, this.#entry(recipient).label);
  }

  #entry(number: number): Entry {
    return this.#entries.get(number) as Entry;
  }

  #touch(): void {
    this.#snapshot = undefined;
    this.#changed = true;
  }

  #setStatus(fresh: Status, error: StealthscanError | undefined): void {
    const status = reuse(this.#status, fresh);
    const sameError = error?.message === this.#error?.message;
    if (status === this.#status && sameError) return;
    this.#status = status;
    if (!sameError) this.#error = error;
    this.#touch();
  }

  #putRecipient({ number, name, covered = [], gaps = [] }: RecipientUpdate): void {
    const entry = this.#entry(number);
    if (name !== entry.label.name) this.#rename(entry, name);
    const recipient = reuse(entry.recipient, { ...entry.label, covered, gaps });
    if (recipient === entry.recipient) return;
    entry.recipient = recipient;
    this.#recipients = undefined;
    this.#touch();
  }

  #rename(entry: Entry, name: string | undefined): void {
    entry.label = labelOf(entry.label.metaAddress, name);
    for (const { name: _, announcements, ...fields } of entry.payments.values()) {
      // `reuse` writes to the payment that it is given, so the frozen list is copied.
      this.#putPayment(entry, { ...fields, announcements: [...announcements], ...entry.label });
    }
  }

  #putPayment(entry: Entry, fresh: InboxPayment): void {
    const old = entry.payments.get(fresh.stealthAddress);
    const payment = reuse(old, fresh);
    if (payment === old) return;
    if (old) this.#payments.delete(old);
    this.#payments.add(payment);
    entry.payments.set(payment.stealthAddress, payment);
    this.#touch();
  }
}
