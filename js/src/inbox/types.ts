import type { StealthscanError } from '../errors.js';
import type { Keys, Match, ScanOptions, SourceOptions } from '../types.js';

/** Where an inbox keeps its records. They are opaque text, and hold no key. */
export interface Store {
  read(): Promise<Iterable<[key: string, value: string]>>;
  /** Makes all of the changes or none. A null value deletes its key. */
  write(changes: [key: string, value: string | null][]): Promise<void>;
}

/** A contract that announces payments. */
export interface Announcer {
  id: string;
  /** A ledger or a date before which it did not exist. Its history is read from there. */
  since?: number | Date | undefined;
}

export interface InboxOptions extends Omit<SourceOptions, 'contracts'> {
  store: Store;
  /** The announcers. The list may differ from one opening to the next. */
  contracts?: string | Announcer | readonly (string | Announcer)[] | undefined;
  /** Fills in each payment's `transfers` and `funds` from an index, and names no address to anyone. It is off by default. */
  transfers?: TransferOptions | undefined;
  /** Fills in each payment's `funds` by asking a server about its address. It is off by default. */
  balances?: BalanceOptions | undefined;
  /**
   * Gets each new payment once it is stored, one at a time. If it throws or rejects, it gets that payment
   * again later, also after a restart. A crash can repeat a payment, so count by `stealthAddress`.
   */
  onPayment?: ((payment: InboxPayment, context: { signal: AbortSignal }) => unknown) | undefined;
  /**
   * Gets each transfer of the kind `received` in the same way, so credit each `id` once. It needs `transfers`.
   * It gets only XLM and the `assets` listed there, and no money that one of the inbox's own addresses has moved.
   */
  onTransfer?: ((transfer: Transfer, context: { signal: AbortSignal }) => unknown) | undefined;
  /** How long either handler may take before its signal is aborted, which counts as a failure. The default is 60,000. */
  handoverTimeoutMs?: number | undefined;
}

export interface TransferOptions {
  /** What `index --transfers --out` wrote, as for `packs`. It is trusted about money. */
  packs: string | URL;
  /** What `onTransfer` gets beside XLM, each as `CODE:ISSUER`. */
  assets?: string | readonly string[] | undefined;
}

/** Money that moved to or from a payment. */
export interface Transfer {
  /** It is the same from every index, for ever. */
  readonly id: string;
  /** `offered` is a claimable balance that has a condition or another claimant. Claiming it gives `received`. */
  readonly kind: 'received' | 'offered' | 'sent';
  /** `native`, or `CODE:ISSUER`. */
  readonly asset: string;
  /** It is exact, with seven decimals, and never negative. */
  readonly amount: string;
  readonly stealthAddress: string;
  readonly metaAddress: string;
  /** The `name` of the recipient's key. */
  readonly name?: string;
  readonly ledger: number;
  /** The exact RFC 3339 time of that ledger. */
  readonly time: string;
  /** The operation's source for money that came in, and its destination for money that left, where there is one. */
  readonly counterparty?: string;
  /** The transaction's, which its sender chose. An id is in decimal, and a hash in hex. */
  readonly memo?: { readonly type: 'text' | 'id' | 'hash' | 'return'; readonly value: string };
  /** The issuer can claw it back. */
  readonly revocable?: true;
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
  readonly balances: readonly {
    readonly asset: string;
    readonly amount: string;
    /** The issuer does not let it move. */
    readonly frozen?: true;
    /** The issuer can claw it back. */
    readonly revocable?: true;
  }[];
  /** The claimable balances that name the address, if an index has shown any. An `id` is as Stellar's SDKs take it. */
  readonly claimable?: readonly {
    readonly id: string;
    readonly asset: string;
    readonly amount: string;
    /** It has a condition or another claimant, so it may never be yours. */
    readonly offered?: true;
    readonly revocable?: true;
  }[];
}

export interface AddOptions {
  /** Where history starts. A new recipient's default is `'earliest'`. Only `rescan` moves a stored start later. */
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
  /** The ids of the announcements that named the address, earliest first. It stops at 100. */
  readonly announcements: readonly string[];
  /** An RFC 3339 time. */
  readonly time: string;
  /** Set if the payment came from packs, which hold the times of few ledgers. */
  readonly timeIsEstimate?: true;
  /** Oldest first. It is absent until the index covers the payment, and empty if nothing was paid. */
  readonly transfers?: readonly Transfer[];
  /** Set if that list may lack some. */
  readonly transfersArePartial?: true;
  /** The reason for that. */
  readonly whyPartial?: 'capped' | 'old_account' | 'unseen_balance' | 'before_index' | 'index_gap' | 'unread';
  /** Absent until the index has given it, or it has been looked up. See the `transfers` and `balances` options. */
  readonly funds?: Funds;
}

export interface Recipient {
  readonly metaAddress: string;
  readonly name?: string;
  /** The ledgers whose payments are all there, for every contract that is listed, inclusive. */
  readonly covered: readonly (readonly [from: number, to: number])[];
  /** The ledgers since its start that no source has, inclusive. */
  readonly gaps: readonly (readonly [from: number, to: number])[];
  /** About when the first covered ledger closed, as an RFC 3339 time. */
  readonly coveredSince?: string;
  /** About when the ends of each gap closed. It is absent if there is no gap, or no close time is known yet. */
  readonly gapTimes?: readonly (readonly [from: string, to: string])[];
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
  /** The ledger up to which the payments' transfers are known. */
  readonly transfersTip?: { readonly ledger: number; readonly time?: string };
  /** Those whose keys were added since the inbox opened. */
  readonly recipients: readonly Recipient[];
  /** Newest first. */
  readonly payments: readonly InboxPayment[];
  /** How many items `onPayment` and `onTransfer` have yet to accept. */
  readonly owed: number;
  /** How many of those are transfers, if any are. */
  readonly transfersOwed?: number;
  /** Those that hold now. */
  readonly warnings: readonly InboxWarning[];
}

/** Keeps a store in step with the chain, until it is closed. Its functions need no `this`. */
export interface Inbox {
  /** Resolves once the recipients are stored, and the snapshot has their stored payments. Add them after each open. */
  readonly add: (keys: Keys, options?: AddOptions) => Promise<void>;
  /** Wipes a recipient's key, and forgets its payments. */
  readonly remove: (metaAddress: string) => Promise<void>;
  /** Wipes a recipient's key, and hides its payments. The store keeps them, and `add` brings them back. */
  readonly lock: (metaAddress: string) => Promise<void>;
  /**
   * Has a recipient's history read again, and resolves once that request is stored. Payments and acknowledgements stay.
   * A `since` replaces the stored start, even if it is later.
   */
  readonly rescan: (metaAddress: string, options?: Pick<AddOptions, 'since'>) => Promise<void>;
  /** Returns the same object until something changes. */
  readonly snapshot: () => Snapshot;
  /** Calls the listener after each change, until the returned function is called. */
  readonly subscribe: (listener: () => void) => () => void;
  /**
   * Resolves once every recipient is covered to the tip, with all the transfers that the index has. It waits while offline,
   * and a gap is `missing_ledgers`.
   * A signal ends the wait with its reason, and the inbox goes on.
   */
  readonly synced: (options?: Pick<ScanOptions, 'signal'>) => Promise<void>;
  /**
   * Resolves once `funds` has been looked up anew, for the payments at some addresses or else for all.
   * If it rejects, the last figures stand.
   */
  readonly refreshBalances: (options?: { addresses?: readonly string[] | undefined }) => Promise<void>;
  /** Stores what is left, and wipes the keys. It aborts a running handler, whose item stays owed. */
  readonly close: () => Promise<void>;
}
