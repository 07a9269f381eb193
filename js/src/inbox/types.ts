import type { StealthscanError } from '../errors.js';
import type { Keys, Match, ScanOptions, SourceOptions } from '../types.js';

/** Where an inbox keeps its records. They are opaque text, and hold no key. */
export interface Store {
  read(): Promise<Iterable<[key: string, value: string]>>;
  /** Makes all of the changes or none. A null value deletes its key. */
  write(changes: [key: string, value: string | null][]): Promise<void>;
}

export interface InboxOptions extends SourceOptions {
  store: Store;
  /** Fills in each payment's `funds`. It is off by default. */
  balances?: BalanceOptions | undefined;
  /**
   * Gets each new payment once it is stored, one at a time. If it throws or rejects, it gets that payment
   * again later, also after a restart. A crash can repeat a payment, so count by `stealthAddress`.
   */
  onPayment?: ((payment: InboxPayment) => unknown) | undefined;
}

export interface BalanceOptions {
  /** A Stellar RPC server, which learns that the payments' addresses belong together. */
  rpc: string | URL;
  /** What to look up beside XLM, each as `CODE:ISSUER`. */
  assets?: string | readonly string[] | undefined;
}

/** What a payment's account held at a ledger. */
export interface Funds {
  /** `absent` is not unpaid: the funds may be in a claimable balance or a vault. `closed` was seen open, and is gone. */
  readonly account: 'open' | 'absent' | 'closed';
  readonly ledger: number;
  /** Empty unless it is open. XLM is first, as `native`. Amounts are exact, with seven decimals. */
  readonly balances: readonly { readonly asset: string; readonly amount: string }[];
}

export interface AddOptions {
  /** Where history starts. A new recipient's default is `'earliest'`. A stored start only ever moves earlier. */
  since?: number | Date | 'now' | 'earliest' | undefined;
  /** A scan's checkpoint for these same keys. What it covers is not scanned again. */
  checkpoint?: string | null | undefined;
  /** Every match that the scan gave up to `checkpoint`. They count as handed over. */
  matches?: readonly Match[] | undefined;
}

/** A stealth address that belongs to a recipient, however often it was announced. The fields are the earliest match's. */
export interface InboxPayment extends Readonly<Match> {
  /** The `name` of the recipient's key. */
  readonly name?: string;
  /** The id of every announcement that named the address. */
  readonly announcements: readonly string[];
  /** An RFC 3339 time. */
  readonly time: string;
  /** Set if the payment came from packs, which hold the times of few ledgers. */
  readonly timeIsEstimate?: true;
  /** Absent until it has been looked up. See the `balances` option. */
  readonly funds?: Funds;
}

export interface Recipient {
  readonly metaAddress: string;
  readonly name?: string;
  /** The ledgers whose payments are all there, inclusive. */
  readonly covered: readonly (readonly [from: number, to: number])[];
  /** The ledgers since its start that no source has, inclusive. */
  readonly gaps: readonly (readonly [from: number, to: number])[];
}

export interface InboxWarning {
  /** Such as `no_progress`, `announcer_missing` or `handover_failed`. */
  readonly code: string;
  readonly message: string;
}

/** `incomplete` is at the tip, with gaps. `offline` is retrying, after three seconds of failures. `failed` fetches no more. */
export type InboxState = 'syncing' | 'synced' | 'incomplete' | 'offline' | 'failed';

/** What an inbox has stored. It is frozen, and shares its unchanged parts with the one before. */
export interface Snapshot {
  readonly state: InboxState;
  /** Why it failed. */
  readonly error?: StealthscanError;
  /** From 0 to 1, of all that is wanted. */
  readonly progress: number;
  /** The newest ledger covered, and its RFC 3339 time. */
  readonly tip?: { readonly ledger: number; readonly time?: string };
  /** Those whose keys were added since the inbox opened. */
  readonly recipients: readonly Recipient[];
  /** Newest first. */
  readonly payments: readonly InboxPayment[];
  /** How many payments `onPayment` has yet to accept. */
  readonly owed: number;
  /** Those that hold now. */
  readonly warnings: readonly InboxWarning[];
}

/** Keeps a store in step with the chain, until it is closed. Its functions need no `this`. */
export interface Inbox {
  /** Resolves once the recipients are stored, and the snapshot has their stored payments. Add them after each open. */
  readonly add: (keys: Keys, options?: AddOptions) => Promise<void>;
  /** Wipes a recipient's key, and forgets its payments. */
  readonly remove: (metaAddress: string) => Promise<void>;
  /** Returns the same object until something changes. */
  readonly snapshot: () => Snapshot;
  /** Calls the listener after each change, until the returned function is called. */
  readonly subscribe: (listener: () => void) => () => void;
  /**
   * Resolves once every recipient is covered to the tip, and waits while offline. A gap is `missing_ledgers`.
   * A signal ends the wait with its reason, and the inbox goes on.
   */
  readonly synced: (options?: Pick<ScanOptions, 'signal'>) => Promise<void>;
  /** Resolves once every payment's `funds` has been looked up anew. If it rejects, the last figures stand. */
  readonly refreshBalances: () => Promise<void>;
  /** Stores what is left, and wipes the keys. It does not wait for `onPayment`, whose payment then stays owed. */
  readonly close: () => Promise<void>;
}
