// Folds the module's updates into snapshots.
import type { StealthscanError } from '../errors.js';
import { inboxError, inboxMessage } from '../reports.js';
import { deepFreeze, reuse } from './frozen.js';
import { PaymentList } from './payment-list.js';
import { extended, type ListedRecipient, lazyList } from './recipient-list.js';
import type { TabStatus } from './tabs.js';
import type { InboxPayment, InboxWarning, Recipient, Snapshot } from './types.js';
import type { PaymentUpdate, RecipientUpdate, Update } from './update.js';

/** The fields that name a recipient. Each of its payments carries them too. */
export type Label = Pick<Recipient, 'metaAddress' | 'name'>;

type Status = Omit<Snapshot, 'error' | 'recipients' | 'payments'>;

/** A snapshot with more recipients than this builds their list only when that is read, since each new ledger changes them all. */
const MANY_RECIPIENTS = 100;

/** All that the view holds of one recipient. */
interface Entry {
  label: Label;
  /** Absent from when its key is loaded until an update lists the recipient. */
  recipient?: ListedRecipient;
  /** Its payments, by stealth address. */
  payments: Map<string, InboxPayment>;
}

export const labelOf = (metaAddress: string, name?: string): Label => (name ? { metaAddress, name } : { metaAddress });

/** The status has members that are undefined, until it is copied by way of JSON. */
function statusOf(update: Update): Status {
  const { state, progress = 0, tip, transfersTip, owed = 0, transfersOwed } = update;
  const warnings = (update.warnings ?? []).map((report) => ({ code: report.code, message: inboxMessage(report) }));
  return { state, progress, tip, transfersTip, owed, transfersOwed, warnings } as Status;
}

/** Writes whose a payment is into it and its transfers. */
function applyLabel(payment: Omit<InboxPayment, keyof Label>, label: Label): InboxPayment {
  for (const transfer of payment.transfers ?? []) Object.assign(transfer, label);
  return Object.assign(payment, label);
}

/** Returns a tab's status, given its own and those of the tabs that fetch for it: for all its recipients, or for some. */
function mirrored(own: Status, others: TabStatus[], forAll: boolean): Status {
  if (others.length === 0 || own.state === 'failed') return own;
  const states = others.map(({ state }) => state);
  // A tab that fetches nothing does not need the sources itself.
  if (!forAll || own.state !== 'offline') states.push(own.state);
  const state = (['offline', 'syncing', 'incomplete'] as const).find((worst) => states.includes(worst)) ?? 'synced';
  const theirs = others.flatMap(({ warnings }) => warnings);
  const isCovered = ({ code }: InboxWarning): boolean =>
    theirs.some((warning) => warning.code === code) || (code === 'no_progress' && state !== 'offline');
  return { ...own, state, warnings: [...theirs, ...own.warnings.filter((warning) => !isCovered(warning))] };
}

export class View {
  /** An entry for each key that the module holds, by the key's number. */
  readonly #entries = new Map<number, Entry>();
  /** The payments of all the entries. */
  readonly #payments = new PaymentList();
  /** The last ledger of each followed span, by its first. */
  readonly #followedTo = new Map<number, number>();
  /** The module's status. `#status` also takes in those of the tabs that fetch for this one. */
  #own: Status = deepFreeze({ state: 'syncing', progress: 0, owed: 0, warnings: [] });
  #others: { statuses: TabStatus[]; forAll: boolean } = { statuses: [], forAll: false };
  #status: Status = this.#own;
  /** Why the inbox has failed. It stays the same object while its message is the same. */
  #error: StealthscanError | undefined;
  /** These three are caches. A change drops them, and `snapshot` builds them again. */
  #listed: readonly ListedRecipient[] | undefined;
  #recipients: (() => readonly Recipient[]) | undefined;
  #snapshot: Snapshot | undefined;
  /** Whether anything has changed since the latest `apply` began. */
  #changed = false;

  get failed(): boolean {
    return this.#status.state === 'failed';
  }

  /** The status that other tabs are told of. */
  get ownStatus(): TabStatus {
    return { state: this.#own.state, warnings: this.#own.warnings };
  }

  snapshot(): Snapshot {
    if (this.#snapshot) return this.#snapshot;
    this.#listed ??= [...this.#entries.values()].flatMap((entry) => entry.recipient ?? []);
    this.#recipients ??= lazyList(this.#listed, this.#followedTo);
    const recipients =
      this.#listed.length > MANY_RECIPIENTS ? { get: this.#recipients } : { value: this.#recipients() };
    const snapshot = {
      ...this.#status,
      ...(this.#error && { error: this.#error }),
      recipients: [],
      payments: this.#payments.read(),
    };
    this.#snapshot = Object.freeze(Object.defineProperty(snapshot, 'recipients', recipients));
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
    this.#touchRecipients();
  }

  /** Applies an update, and returns whether the snapshot changed. */
  apply(update: Update): boolean {
    this.#changed = false;
    for (const number of update.removed ?? []) this.forget(number);
    if (update.followed) this.#follow(...update.followed);
    for (const recipient of update.recipients ?? []) this.#putRecipient(recipient);
    for (const payment of update.payments ?? []) {
      this.#putPayment(this.#entry(payment.recipient), this.#labelled(payment));
    }
    const error = update.error ? inboxError(update.error) : undefined;
    this.#own = statusOf(update);
    this.#showStatus(error);
    return this.#changed;
  }

  /** Takes in the statuses of the tabs that fetch for this one, and returns whether the snapshot changed. */
  mirror(statuses: TabStatus[], forAll: boolean): boolean {
    this.#changed = false;
    this.#others = { statuses, forAll };
    this.#showStatus(this.#error);
    return this.#changed;
  }

  /** Shows a failure that the module could not report. */
  fail(error: StealthscanError): void {
    this.#own = { ...this.#own, state: 'failed' };
    this.#showStatus(error);
  }

  /** Returns a payment with its recipient's label in place of the recipient's number. */
  #labelled({ recipient, ...fields }: PaymentUpdate): InboxPayment {
    return applyLabel(fields, this.#entry(recipient).label);
  }

  #entry(number: number): Entry {
    return this.#entries.get(number) as Entry;
  }

  #touch(): void {
    this.#snapshot = undefined;
    this.#changed = true;
  }

  #touchRecipients(): void {
    this.#listed = undefined;
    this.#recipients = undefined;
    this.#touch();
  }

  #follow(from: number, to: number): void {
    const before = this.#followedTo.get(from);
    this.#followedTo.set(from, to);
    if (before === undefined || before === to) return;
    this.#recipients = undefined;
    this.#touch();
  }

  #showStatus(error: StealthscanError | undefined): void {
    const fresh = mirrored(this.#own, this.#others.statuses, this.#others.forAll);
    // `reuse` writes to the status that it is given, so it needs a copy with no frozen part.
    const status = reuse(this.#status, JSON.parse(JSON.stringify(fresh)) as Status);
    const sameError = error?.message === this.#error?.message;
    if (status === this.#status && sameError) return;
    this.#status = status;
    if (!sameError) this.#error = error;
    this.#touch();
  }

  #putRecipient({ number, follows, ...fields }: RecipientUpdate): void {
    const entry = this.#entry(number);
    if (fields.name !== entry.label.name) this.#rename(entry, fields.name);
    const before = entry.recipient && extended(entry.recipient, this.#followedTo);
    const given = reuse(before, fields as Recipient);
    if (given === before && follows === entry.recipient?.follows) return;
    entry.recipient = { given, follows, shown: given };
    // A recipient that only begins to follow looks the same, so the snapshot stays.
    this.#listed = undefined;
    if (given !== before) this.#touchRecipients();
  }

  #rename(entry: Entry, name: string | undefined): void {
    entry.label = labelOf(entry.label.metaAddress, name);
    for (const payment of entry.payments.values()) {
      // `reuse` writes to the payment that it is given, so it needs a copy with no frozen part.
      const copy = JSON.parse(JSON.stringify(payment));
      for (const named of [copy, ...(copy.transfers ?? [])]) delete named.name;
      this.#putPayment(entry, applyLabel(copy, entry.label));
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
