// Folds the module's updates into snapshots.
import { inboxError, inboxMessage, type StealthscanError } from '../errors.js';
import { deepFreeze, reuse } from './frozen.js';
import { PaymentList } from './payment-list.js';
import type { InboxPayment, Recipient, Snapshot } from './types.js';
import type { PaymentUpdate, RecipientUpdate, Update } from './update.js';

/** What each of a recipient's payments says of it. */
export type Label = Pick<Recipient, 'metaAddress' | 'name'>;

type Status = Omit<Snapshot, 'error' | 'recipients' | 'payments'>;

interface Entry {
  label: Label;
  /** Absent until an update has it. */
  recipient?: Recipient;
  /** By stealth address. */
  payments: Map<string, InboxPayment>;
}

export const labelOf = (metaAddress: string, name?: string): Label => (name ? { metaAddress, name } : { metaAddress });

export class View {
  /** By the number of the recipient's key. */
  readonly #entries = new Map<number, Entry>();
  readonly #payments = new PaymentList();
  #status: Status = deepFreeze({ state: 'syncing', progress: 0, owed: 0, warnings: [] });
  #error: StealthscanError | undefined;
  /** These two are dropped at a change, and built again when they are read. */
  #recipients: readonly Recipient[] | undefined;
  #snapshot: Snapshot | undefined;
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
    if (!entry?.recipient && !entry?.payments.size) return;
    for (const payment of entry.payments.values()) this.#payments.delete(payment);
    this.#recipients = undefined;
    this.#touch();
  }

  /** Returns whether the snapshot changed. */
  apply(update: Update): boolean {
    this.#changed = false;
    for (const number of update.removed ?? []) this.forget(number);
    for (const recipient of update.recipients ?? []) this.#putRecipient(recipient);
    for (const payment of update.payments ?? [])
      this.#putPayment(this.#entry(payment.recipient), this.labelled(payment));
    const { state, tip, progress = 0, owed = 0 } = update;
    const warnings = (update.warnings ?? []).map((report) => ({ code: report.code, message: inboxMessage(report) }));
    this.#setStatus({ state, progress, ...(tip && { tip }), owed, warnings }, update.error && inboxError(update.error));
    return this.#changed;
  }

  /** Shows a failure that the module could not report. */
  fail(error: StealthscanError): void {
    this.#setStatus({ ...JSON.parse(JSON.stringify(this.#status)), state: 'failed' }, error);
  }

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
