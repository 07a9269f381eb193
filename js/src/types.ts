import type { ModuleSource } from './engine/load.js';
import type { Inbox, InboxOptions } from './inbox/types.js';

/** What scanning needs of a recipient, as in a key file. It can find payments and cannot spend them. */
export interface Key {
  /** The recipient's `st:xlm:…` address. */
  metaAddress: string;
  /** The viewing seed, as 64 hex digits. */
  viewingKey: string;
  /** An inbox puts it on the recipient's payments. */
  name?: string | undefined;
  /** Where an inbox starts this key's history: a ledger, a date or `'now'`. It goes before the `since` of `add`. */
  since?: number | Date | string | undefined;
}

/** One key, several, or a key file as text or bytes. */
export type Keys = Key | readonly Key[] | string | Uint8Array;

/** A wallet's signature: its bytes, base64, hex, or a Buffer that went through JSON. */
export type Signature = Uint8Array | ArrayBuffer | string | { type: 'Buffer'; data: readonly number[] };

/** A key that can also spend. Store only `metaAddress` and `viewingKey` to keep a view-only copy. */
export interface Identity extends Key {
  /** The secret spending scalar: 32 little-endian bytes, as hex. */
  spendingScalar: string;
}

/** A stealth address to pay, with what to announce for it. Bytes are hex. */
export interface Payment {
  schemeId: number;
  stealthAddress: string;
  ephemeralPubKey: string;
  metadata: string;
}

export interface PaymentOptions {
  /** `public`, the default, is for scheme 2. `legacy` is for scheme 1, and is all that the Wraith SDK 1.4.5 finds. */
  tag?: 'public' | 'legacy' | undefined;
}

/**
 * An announcement whose stealth address belongs to a recipient. It proves ownership of the address,
 * not that the address holds funds. Bytes are hex. A field that the source cannot give is absent.
 */
export interface Match {
  /** The event's id in Stellar RPC: the same from every source, and in chain order. An unverified match has none. */
  id?: string;
  ledger: number;
  /** An RFC 3339 time. */
  ledgerClosedAt?: string;
  txHash?: string;
  contractId: string;
  schemeId: number;
  /** The `G…` account that was paid. */
  stealthAddress: string;
  ephemeralPubKey: string;
  /** It starts with the view tag. The sender chooses the rest, so treat it as untrusted. */
  metadata?: string;
  /** The recipient. */
  metaAddress: string;
  /** Set if the announcement came from a ledger that could not be decoded. Its transaction may have failed. */
  unverified?: true;
}

/** Which view tags a scan trusts. `auto` trusts each tag that a known sender announces. */
export type Tags = 'auto' | 'public' | 'legacy' | 'ignore';

/** How far a scan has come. Counts cover this run alone. */
export interface Progress {
  /** The range of this run: zero until it is known. */
  fromLedger: number;
  toLedger: number;
  /** When `toLedger` closed, in RFC 3339, if a source has said. An old time shows a source that is behind. */
  toLedgerClosedAt?: string;
  /** The end of the unbroken run of scanned ledgers from `fromLedger`. */
  completeLedger: number;
  /** The ledgers scanned, in any order. */
  ledgers: number;
  /** The part of `ledgers` that packs showed to hold no announcement. */
  skippedLedgers: number;
  /** The ledgers before `fromLedger` that the checkpoint covers. Add them to `ledgers` for a bar that goes on where it stopped. */
  resumedLedgers?: number;
  ledgersPerSecond: number;
  skippedLedgersPerSecond: number;
  /** Set once a scan that follows the chain has caught up. */
  following: boolean;

  /** All that were seen. `malformed` and `unknownScheme` count those that were skipped. */
  announcements: number;
  malformed: number;
  unknownScheme: number;
  matches: number;

  requests: number;
  retries: number;
  bytes: number;
  /** The requests in flight, now and at most. */
  queueDepth: number;
  peakQueueDepth: number;

  elapsedMs: number;
  /** The time with nothing to do but wait for a source. */
  waitingMs: number;
  decodingMs: number;
  /** Summed over workers, so it can exceed `elapsedMs`. */
  matchingMs: number;
  /** The time spent in the caller's loop and callbacks. */
  handlingMs: number;
}

/** A finished piece of a scan's work, for drawing a timeline. Times are in milliseconds since the scan began. */
export interface Span {
  kind: 'request' | 'matching';
  startMs: number;
  endMs: number;
}

/** Where a scan or an inbox looks. It needs `contracts`, and `rpc` or `packs`, unless `network` supplies them. */
export interface SourceOptions {
  /** The announcers, as `C…` ids: at most 25. */
  contracts?: string | readonly string[] | undefined;

  /** Stellar RPC servers. Later ones take over when earlier ones fail. */
  rpc?: string | URL | readonly (string | URL)[] | undefined;
  /** Every source must be on this network. It also gives the defaults of `rpc` and `contracts`. */
  network?: 'testnet' | undefined;
  /** Every source must be on the network of this passphrase. It pins one that `network` does not name. */
  passphrase?: string | undefined;
  /** The URLs of packs that `stealthscan index` wrote. In Node, folders work too. */
  packs?: string | URL | readonly (string | URL)[] | undefined;
  /** Extra request headers, by the URL that they go to. With one RPC URL, plain headers go to it alone. */
  headers?: Record<string, string> | Record<string, Record<string, string>> | undefined;
  /** Makes the requests, in place of the platform's own client. */
  fetch?: ((url: string, init: RequestInit) => Promise<Response>) | undefined;

  tags?: Tags | undefined;
  /** The most requests in flight to an RPC server. By default it is 8, and up to 32 while the server keeps pace. */
  concurrency?: number | undefined;
  /** The most files in flight from packs. The default is 16, and fewer on a slow link. */
  prefetch?: number | undefined;
  /** How long with no progress fails a bounded scan. It also scales the wait for a silent request. The default is 30,000. */
  timeoutMs?: number | undefined;
}

/** What to scan. */
export interface ScanOptions extends SourceOptions {
  /** The recipients. One pass serves them all. */
  keys: Keys;

  /** The range, inclusive. By default it is as far as the sources reach. */
  fromLedger?: number | undefined;
  toLedger?: number | undefined;
  /** The range by date instead, rounded outward to ledgers. */
  fromTime?: Date | undefined;
  toTime?: Date | undefined;
  /** Start at the first ledger that any source has, however RPC's window moves meanwhile. No start means the same. */
  fromEarliest?: boolean | undefined;
  /** Keep scanning new ledgers once the scan has caught up. */
  follow?: boolean | undefined;
  /** Resume from a value that `onCheckpoint` received. */
  checkpoint?: string | null | undefined;

  /** Read a page, scan it, and only then read on. It is for benchmarks. */
  sequential?: boolean | undefined;
  /** Stops the scan, which then throws the signal's reason. */
  signal?: AbortSignal | undefined;

  /** Called once the loop has finished with every match that the checkpoint covers. A promise is awaited. */
  onCheckpoint?: ((checkpoint: string) => unknown) | undefined;
  /** Called a few times a second, and once more as the scan ends. */
  onProgress?: ((progress: Progress) => unknown) | undefined;
  /** Receives what a person should know of a scan that carries on, such as an outage. */
  onWarning?: ((message: string) => unknown) | undefined;
  /** Called as each request and each batch of matching ends. */
  onSpan?: ((span: Span) => void) | undefined;
}

export interface ScannerOptions {
  /**
   * How many workers share the matching. 0 matches on this thread, and is the default in Node.
   * A browser's default is one a core, up to 4, or 0 where no worker can start.
   */
  workers?: number | undefined;
  /** Where to get `stealthscan.wasm`, if not from the package. */
  module?: ModuleSource | undefined;
}

/** Scans for payments. Several scans and inboxes can run on one scanner at once. */
export interface Scanner {
  /** How many workers it uses. */
  readonly workers: number;
  /** Yields the matches in chain order. If the loop ends with no error, it has seen every payment in the range. */
  scan(options: ScanOptions): AsyncGenerator<Match, void, undefined>;
  /** Opens an inbox, which keeps its recipients' payments in a store, and follows the chain until it is closed. */
  openInbox(options: InboxOptions): Promise<Inbox>;
  /** Returns the view-only keys in a key file, or in a recovery kit of the Wraith demo wallet, which may be sealed. */
  readKeyFile(file: string | Uint8Array, options?: { passphrase?: string | undefined }): Promise<Key[]>;
  /** Derives a recipient's keys from a wallet's 64-byte signature of `SIGNING_MESSAGE`. */
  deriveIdentity(signature: Signature): Identity;
  /** Returns a meta-address in the form to hand out. The case of its letters is a checksum, so a typing mistake is refused. */
  withChecksum(metaAddress: string): string;
  /** Makes a fresh stealth address for a recipient. */
  createPayment(metaAddress: string, options?: PaymentOptions): Payment;
  /** Signs a message, such as a transaction's hash, as the account of a match. It returns an ed25519 signature. */
  sign(identity: Identity, match: Pick<Match, 'stealthAddress' | 'ephemeralPubKey'>, message: Uint8Array): Uint8Array;
  /** Stops every scan, inbox and worker, and wipes the keys from the module's memory. */
  close(): Promise<void>;
}
