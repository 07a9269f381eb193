// One open inbox. The module holds every rule, and this carries the caller's requests in and the results out.
import { abortable, Serial } from '../async.js';
import { utf8 } from '../bytes.js';
import { DeliveryKind } from '../driver/delivery.js';
import { Driver } from '../driver/driver.js';
import type { ExportName } from '../engine/instance.js';
import { ClosedError, describe, EngineError, InvalidArgumentError, StealthscanError } from '../errors.js';
import { keyList } from '../keys.js';
import { checkOptions, rules } from '../options.js';
import { holdProcess } from '../platform.js';
import { inboxError } from '../reports.js';
import { nextTurn, shareThread } from '../turns.js';
import type { ScanOptions } from '../types.js';
import type { WorkerPool } from '../workers/pool.js';
import { deepFreeze } from './frozen.js';
import { type Addition, KEYS_PER_CALL, Keyring, type LoadedKey } from './keyring.js';
import { Listeners } from './listeners.js';
import { addSettings, inboxSetup } from './options.js';
import { Replica } from './replica.js';
import { SHARED_NAME, type SharedStore, Tabs } from './tabs.js';
import { Tickets } from './tickets.js';
import type { AddOptions, Inbox, InboxOptions, InboxPayment } from './types.js';
import type { Update } from './update.js';
import { View } from './view.js';

/** The most recipients that `inbox_add` takes without a checkpoint. */
const RECIPIENTS_PER_CALL = 256;

/**
 * Where the module's inbox is in its life. A phase only moves down this list, and any of them can skip to `ended`.
 *
 * - `opening`: the store is being merged, and the caller does not have the inbox yet.
 * - `running`: the module has started.
 * - `finishing`: the module was told to close, and is storing what is left.
 * - `ended`: the driver has stopped, and the keys are wiped.
 */
type Phase = 'opening' | 'running' | 'finishing' | 'ended';

const json = (value: unknown): Uint8Array => utf8(JSON.stringify(value));

export class OpenInbox {
  readonly #driver: Driver;
  readonly #replica: Replica;
  /** Set if other tabs can open the same store. */
  readonly #tabs: Tabs | undefined;
  readonly #keyring: Keyring;
  readonly #onPayment: InboxOptions['onPayment'];
  readonly #onEnd: () => void;
  readonly #view = new View();
  readonly #listeners = new Listeners();
  readonly #tickets = new Tickets();
  /** The caller's requests reach the module in the order that they were made. */
  readonly #requests = new Serial();
  readonly #releaseProcess: () => void;
  #phase: Phase = 'opening';
  /** What new requests are refused with. It is set at `close` or at a failure of the host, so always before `ended`. */
  #refusal: StealthscanError | undefined;
  /** Set by the first call of `close`. Later calls share it. */
  #closing: Promise<void> | undefined;
  /** Ends the wait of `close`. It is set as the phase becomes `finishing`. */
  #resolveClosing: (() => void) | undefined;

  constructor(options: InboxOptions, onEnd: () => void) {
    this.#driver = new Driver(
      inboxSetup(options),
      { deliver: (kind, text) => this.#deliver(kind, text), failed: this.#fail },
      inboxError,
    );
    this.#replica = new Replica(this.#driver, options.store);
    this.#onPayment = options.onPayment;
    this.#onEnd = onEnd;
    const sharedName = (options.store as SharedStore)[SHARED_NAME];
    if (sharedName) {
      this.#tabs = new Tabs(sharedName, {
        wrote: (records) => void this.#replica.merge(records).catch(this.#fail),
        lead: (numbers, tookOver) => void this.#lead(numbers, tookOver).catch(this.#fail),
      });
    }
    this.#keyring = new Keyring(this.#driver, this.#view, this.#tabs);
    this.#releaseProcess = holdProcess();
  }

  async open(module: WebAssembly.Module, pool: WorkerPool | undefined): Promise<Inbox> {
    try {
      const settings = this.#driver.open(module, pool);
      this.#driver.ask('inbox_open', 0, settings);
      await this.#replica.start();
      this.#requireOpen();
    } catch (thrown) {
      this.#fail(thrown);
      throw this.#refusal;
    }
    this.#phase = 'running';
    return {
      add: async (keys, options) => this.#add([...keyList(module, keys)], options ?? {}),
      remove: (metaAddress) => this.#remove(metaAddress),
      snapshot: () => this.#view.snapshot(),
      subscribe: (listener) => this.#listeners.subscribe(listener),
      synced: (options) => this.#synced(options ?? {}),
      refreshBalances: () => this.#submitAndWait('inbox_refresh'),
      close: () => this.close(),
    };
  }

  close(): Promise<void> {
    this.#closing ??= this.#close();
    return this.#closing;
  }

  async #close(): Promise<void> {
    this.#refusal = new ClosedError('the inbox is closed. Open another with openInbox()');
    // A handler that has just returned is acknowledged in this turn.
    if (this.#phase === 'running') await nextTurn();
    // The module may never have started, or may have failed during that turn.
    if (this.#phase !== 'running') {
      this.#end();
      return;
    }
    this.#phase = 'finishing';
    await new Promise<void>((resolve) => {
      this.#resolveClosing = resolve;
      this.#driver.tell('inbox_close');
    });
  }

  async #add(list: readonly unknown[], options: AddOptions): Promise<void> {
    const settings = addSettings(options);
    const stored = await this.#requests.run(async () => {
      const addition: Addition = { keys: new Map(), spare: new Set() };
      try {
        await this.#loadKeys(list, addition);
        return await this.#addRecipients(addition, settings);
      } finally {
        for (const number of addition.spare) this.#keyring.drop(number);
      }
    });
    // Later requests need not wait for the store, so this wait is outside the queue.
    await Promise.all(stored);
  }

  async #loadKeys(list: readonly unknown[], addition: Addition): Promise<void> {
    for (let from = 0; from < list.length; from += KEYS_PER_CALL) {
      await shareThread();
      this.#requireOpen();
      this.#keyring.load(list, from, addition);
    }
  }

  /** Makes recipients of the loaded keys, in batches. Each promise returned resolves once its batch is stored. */
  async #addRecipients(addition: Addition, settings: Record<string, unknown>): Promise<Promise<void>[]> {
    const keys = [...addition.keys.values()];
    // A checkpoint belongs to all of its keys together, so they cannot be split.
    const perCall = settings.checkpoint ? keys.length : RECIPIENTS_PER_CALL;
    // Nothing is fetched for a passive recipient. They wait for their locks or the last batch, and then share one pass.
    const passive = this.#tabs?.hasLocks || keys.length > perCall;
    const stored: Promise<void>[] = [];
    for (let at = 0; at < keys.length; at += perCall) {
      await shareThread();
      const batch = keys.slice(at, at + perCall);
      stored.push(this.#addBatch(batch, { ...settings, passive }));
      for (const { number } of batch) addition.spare.delete(number);
    }
    if (this.#tabs?.hasLocks) {
      await this.#tabs.claim(this.#stillWanted(keys));
    } else if (passive) {
      await this.#lead([...addition.keys.keys()], false);
    }
    return stored;
  }

  #addBatch(batch: LoadedKey[], settings: object): Promise<void> {
    // Another tab may have removed a recipient since its key was loaded.
    const recipients = batch
      .filter(({ number }) => this.#view.has(number))
      .map(({ number, name }) => ({ number, name }));
    if (recipients.length === 0) return Promise.resolve();
    return this.#submit('inbox_add', json({ ...settings, recipients }));
  }

  /** Yields the keys that still need a lock. Each is checked late, since the inbox may end or lose one meanwhile. */
  *#stillWanted(keys: LoadedKey[]): Generator<LoadedKey> {
    for (const key of keys) {
      if (this.#refusal || this.#view.failed) return;
      if (this.#view.has(key.number)) yield key;
    }
  }

  /** Starts fetching for passive recipients. After a takeover it first reads what the other tab may have stored. */
  async #lead(numbers: number[], tookOver: boolean): Promise<void> {
    if (tookOver) await this.#replica.reread();
    if (this.#refusal) return;
    const remaining = numbers.filter((number) => this.#view.has(number));
    this.#driver.tell('inbox_lead', 0, json(remaining));
  }

  async #remove(metaAddress: string): Promise<void> {
    if (typeof metaAddress !== 'string') throw new InvalidArgumentError('remove takes a meta-address, as a string');
    // A later add waits for this, so that its key is not the one that gets wiped.
    await this.#requests.run(() => this.#submit('inbox_remove', utf8(metaAddress)));
  }

  async #synced(options: Pick<ScanOptions, 'signal'>): Promise<void> {
    checkOptions('synced', options, { signal: rules.signal });
    await abortable(() => this.#submitAndWait('inbox_await'), options.signal);
  }

  /** Submits a request after the earlier ones, and waits for its ticket without holding up later ones. */
  async #submitAndWait(name: ExportName): Promise<void> {
    // The array hides the ticket's promise from the queue, which would otherwise wait for it.
    const [settled] = await this.#requests.run(() => [this.#submit(name)]);
    await settled;
  }

  /** Calls an export with a new ticket. The promise settles when an update settles that ticket. */
  #submit(name: ExportName, ...input: Uint8Array[]): Promise<void> {
    this.#requireOpen();
    return this.#tickets.issue((ticket) => this.#driver.ask(name, ticket, ...input));
  }

  #requireOpen(): void {
    if (this.#refusal) throw this.#refusal;
  }

  #deliver(kind: number, text: string): void {
    switch (kind) {
      case DeliveryKind.update:
        this.#update(JSON.parse(text));
        break;
      case DeliveryKind.write:
        void this.#replica.write(text, () => this.#tabs?.broadcast(text));
        break;
      case DeliveryKind.handover: {
        const payment = this.#view.labelled(JSON.parse(text));
        void this.#handOver(deepFreeze(payment));
        break;
      }
      case DeliveryKind.done:
        this.#end();
    }
  }

  #update(update: Update): void {
    const changed = this.#view.apply(update);
    if (changed) this.#listeners.notify();
    for (const { ticket, error } of update.settled ?? []) {
      this.#tickets.settle(ticket, error ? inboxError(error) : undefined);
    }
    if (this.#view.failed) {
      // A failed inbox fetches no more, so another tab may take over, and a script may end.
      this.#tabs?.releaseAll();
      this.#releaseProcess();
    }
    // Keys are dropped last, because each call of the module also runs the deliveries that wait behind this one.
    for (const number of update.removed ?? []) this.#keyring.drop(number);
  }

  /** Gives a payment to `onPayment`, and tells the module whether it was accepted. */
  async #handOver(payment: InboxPayment): Promise<void> {
    await shareThread();
    if (this.#refusal) return;
    let failure = '';
    try {
      await this.#onPayment?.call(undefined, payment);
    } catch (thrown) {
      failure = describe(thrown) || 'onPayment gave no reason';
    }
    // An answer that comes after `inbox_close` is too late, and the payment stays owed.
    if (this.#phase === 'finishing') return;
    this.#driver.tell('inbox_handed', 0, utf8(failure));
  }

  /** Ends the inbox after a failure that the module could not report itself. */
  readonly #fail = (reason: unknown): void => {
    const error = reason instanceof StealthscanError ? reason : new EngineError(describe(reason));
    this.#refusal ??= error;
    if (this.#phase === 'running' || this.#phase === 'finishing') {
      this.#view.fail(error);
      this.#listeners.notify();
    }
    this.#end();
  };

  #end(): void {
    this.#phase = 'ended';
    this.#driver.stop();
    this.#tabs?.close();
    this.#releaseProcess();
    this.#tickets.failAll(this.#refusal as StealthscanError);
    this.#resolveClosing?.();
    this.#onEnd();
  }
}
