// One open inbox. The module holds every rule, and this carries the caller's requests in and the results out.
import { abortable, Serial } from '../async.js';
import { textOf, utf8 } from '../bytes.js';
import { Driver, Kind } from '../driver/driver.js';
import type { ExportName } from '../engine/instance.js';
import { ClosedError, describe, EngineError, InvalidArgumentError, inboxError, StealthscanError } from '../errors.js';
import { encodeKeyRange, keyList, nameOf } from '../keys.js';
import { checkOptions, rules } from '../options.js';
import { holdProcess } from '../platform.js';
import { nextTurn, shareThread } from '../turns.js';
import type { ScanOptions } from '../types.js';
import type { WorkerPool } from '../workers/pool.js';
import { deepFreeze } from './frozen.js';
import { Listeners } from './listeners.js';
import { addSettings, inboxSetup } from './options.js';
import { Replica } from './replica.js';
import { SHARED_NAME, type SharedStore, Tabs } from './tabs.js';
import { Tickets } from './tickets.js';
import type { AddOptions, Inbox, InboxOptions, InboxPayment } from './types.js';
import type { Update } from './update.js';
import { type Label, labelOf, View } from './view.js';

/** Checking this many keys takes the module a few milliseconds. */
const KEYS_PER_CALL = 32;
/** The most that `inbox_add` takes without a checkpoint. */
const RECIPIENTS_PER_CALL = 256;

/** A key that the module holds. */
type Loaded = Label & { number: number };

const json = (value: unknown): Uint8Array => utf8(JSON.stringify(value));

export class OpenInbox {
  readonly #driver: Driver;
  readonly #replica: Replica;
  readonly #tabs: Tabs | undefined;
  readonly #onPayment: InboxOptions['onPayment'];
  readonly #onEnd: () => void;
  readonly #view = new View();
  readonly #listeners = new Listeners();
  readonly #tickets = new Tickets();
  /** The caller's requests reach the module in the order that they were made. */
  readonly #requests = new Serial();
  readonly #releaseProcess: () => void;
  /** Set once it takes no more requests. */
  #refusal: StealthscanError | undefined;
  /** Set from the module's start to its end. */
  #running = false;
  #closing: Promise<void> | undefined;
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
    this.#releaseProcess = holdProcess();
  }

  async open(module: WebAssembly.Module, pool: WorkerPool | undefined): Promise<Inbox> {
    try {
      this.#driver.ask('inbox_open', 0, this.#driver.open(module, pool));
      await this.#replica.start();
      this.#requireOpen();
    } catch (thrown) {
      this.#fail(thrown);
      throw this.#refusal;
    }
    this.#running = true;
    return {
      add: async (keys, options) => this.#add([...keyList(module, keys)], options ?? {}),
      remove: (metaAddress) => this.#remove(metaAddress),
      snapshot: () => this.#view.snapshot(),
      subscribe: (listener) => this.#listeners.subscribe(listener),
      synced: (options) => this.#synced(options ?? {}),
      refreshBalances: () => this.#await('inbox_refresh'),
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
    if (this.#running) await nextTurn();
    if (!this.#running) return this.#end();
    await new Promise<void>((resolve) => {
      this.#resolveClosing = resolve;
      this.#driver.tell('inbox_close');
    });
  }

  async #add(list: readonly unknown[], options: AddOptions): Promise<void> {
    const settings = addSettings(options);
    const stored: Promise<void>[] = [];
    await this.#requests.run(async () => {
      // Keys that are loaded and in no recipient yet. A failure wipes them.
      const spare = new Set<number>();
      try {
        const loaded = await this.#loadKeys(list, spare);
        const perCall = settings.checkpoint ? loaded.length : RECIPIENTS_PER_CALL;
        // They wait for their locks, or for the last batch, so that one pass serves them all.
        const passive = this.#tabs?.hasLocks || loaded.length > perCall;
        for (let at = 0; at < loaded.length; at += perCall) {
          await shareThread();
          const batch = loaded.slice(at, at + perCall);
          stored.push(this.#addRecipients(batch, { ...settings, passive }));
          for (const { number } of batch) spare.delete(number);
        }
        if (this.#tabs?.hasLocks) await this.#tabs.claim(this.#stillWanted(loaded));
        else if (passive)
          await this.#lead(
            loaded.map(({ number }) => number),
            false,
          );
      } finally {
        for (const number of spare) this.#dropKey(number);
      }
    });
    await Promise.all(stored);
  }

  /** Returns the distinct keys, and notes the new ones in `spare`. */
  async #loadKeys(list: readonly unknown[], spare: Set<number>): Promise<Loaded[]> {
    const loaded = new Map<number, Loaded>();
    for (let from = 0; from < list.length; from += KEYS_PER_CALL) {
      await shareThread();
      this.#requireOpen();
      const encoded = encodeKeyRange(list, from, from + KEYS_PER_CALL);
      try {
        const names = list.slice(from, from + KEYS_PER_CALL).map((_, index) => nameOf(list, from + index));
        const reply = textOf(this.#driver.changeKeys('add_keys', list.length > 1 ? from + 1 : 0, encoded));
        for (const [index, line] of reply.trimEnd().split('\n').entries()) {
          const [digits, metaAddress] = line.split(' ') as [string, string];
          const [number, label] = [Number(digits), labelOf(metaAddress, names[index])];
          if (!this.#view.has(number)) spare.add(number);
          if (!loaded.has(number)) loaded.set(number, { number, ...label });
          this.#view.expect(number, label);
        }
      } finally {
        encoded.fill(0);
      }
    }
    return [...loaded.values()];
  }

  #addRecipients(batch: Loaded[], settings: object): Promise<void> {
    // Another tab may have removed one since its key was loaded.
    const recipients = batch
      .filter(({ number }) => this.#view.has(number))
      .map(({ number, name }) => ({ number, name }));
    if (recipients.length === 0) return Promise.resolve();
    return this.#submit('inbox_add', json({ ...settings, recipients }));
  }

  /** Checks each as it is taken, since the inbox may end, or lose a recipient, between two. */
  *#stillWanted(loaded: Loaded[]): Generator<Loaded> {
    for (const key of loaded) {
      if (this.#refusal || this.#view.failed) return;
      if (this.#view.has(key.number)) yield key;
    }
  }

  async #lead(numbers: number[], tookOver: boolean): Promise<void> {
    if (tookOver) await this.#replica.reread();
    if (!this.#refusal) this.#driver.tell('inbox_lead', 0, json(numbers.filter((number) => this.#view.has(number))));
  }

  async #remove(metaAddress: string): Promise<void> {
    if (typeof metaAddress !== 'string') throw new InvalidArgumentError('remove takes a meta-address, as a string');
    // A later add waits for this, so that its key is not the one that gets wiped.
    await this.#requests.run(() => this.#submit('inbox_remove', utf8(metaAddress)));
  }

  async #synced(options: Pick<ScanOptions, 'signal'>): Promise<void> {
    checkOptions('synced', options, { signal: rules.signal });
    await abortable(() => this.#await('inbox_await'), options.signal);
  }

  async #await(name: ExportName): Promise<void> {
    // It waits for earlier requests, and holds up no later one.
    const [settled] = await this.#requests.run(() => [this.#submit(name)]);
    await settled;
  }

  #submit(name: ExportName, ...input: Uint8Array[]): Promise<void> {
    this.#requireOpen();
    return this.#tickets.issue((ticket) => this.#driver.ask(name, ticket, ...input));
  }

  #requireOpen(): void {
    if (this.#refusal) throw this.#refusal;
  }

  #deliver(kind: number, text: string): void {
    if (kind === Kind.update) this.#update(JSON.parse(text));
    else if (kind === Kind.write) void this.#replica.write(text, () => this.#tabs?.announce(text));
    else if (kind === Kind.handover) void this.#handOver(deepFreeze(this.#view.labelled(JSON.parse(text))));
    else if (kind === Kind.done) this.#end();
  }

  #update(update: Update): void {
    if (this.#view.apply(update)) this.#listeners.notify();
    for (const { ticket, error } of update.settled ?? []) this.#tickets.settle(ticket, error && inboxError(error));
    if (this.#view.failed) {
      // It will fetch no more, so another tab may take over, and a script may end.
      this.#tabs?.releaseAll();
      this.#releaseProcess();
    }
    // Last, since each call of the module also runs the deliveries that wait behind this one.
    for (const number of update.removed ?? []) this.#dropKey(number);
  }

  #dropKey(number: number): void {
    this.#view.forget(number);
    this.#tabs?.release(number);
    this.#driver.changeKeys('drop_key', number);
  }

  async #handOver(payment: InboxPayment): Promise<void> {
    await shareThread();
    if (this.#refusal) return;
    let failure = '';
    try {
      await this.#onPayment?.call(undefined, payment);
    } catch (thrown) {
      failure = describe(thrown) || 'onPayment gave no reason';
    }
    if (!this.#resolveClosing) this.#driver.tell('inbox_handed', 0, utf8(failure));
  }

  readonly #fail = (reason: unknown): void => {
    const error = reason instanceof StealthscanError ? reason : new EngineError(describe(reason));
    this.#refusal ??= error;
    if (this.#running) {
      this.#view.fail(error);
      this.#listeners.notify();
    }
    this.#end();
  };

  #end(): void {
    this.#running = false;
    this.#driver.stop();
    this.#tabs?.close();
    this.#releaseProcess();
    this.#tickets.failAll(this.#refusal as StealthscanError);
    this.#resolveClosing?.();
    this.#onEnd();
  }
}
