import { NotRetainedError, type StealthscanError } from '../errors.js';
import { checkOptions, isLocation, type Rule, rules } from '../options.js';
import { plan } from '../scan/plan.js';
import { Scan } from '../scan/scan.js';
import { stream } from '../scan/stream.js';
import type { Delivered } from './delivered.js';
import { getDeployment } from './deployments.js';
import { eventIdentity } from './event-identity.js';
import { shared } from './init.js';
import type { Announcement } from './types.js';

export interface FetchAnnouncementsOptions {
  /** The RPC URL. The default is testnet's. */
  sorobanUrl?: string | undefined;
  /** The most requests in flight. The default is 8. */
  parallelism?: number | undefined;
  signal?: AbortSignal | undefined;
  /** The first ledger. The default is the oldest that the node retains. */
  fromLedger?: number | undefined;
  /** The ledger to stop before. By default the latest ledger is included. */
  toLedger?: number | undefined;
  /** The same bounds, as dates. */
  fromTimestamp?: Date | undefined;
  toTimestamp?: Date | undefined;
  /** An RPC cursor to start after. It overrides `fromLedger`. */
  cursor?: string | undefined;
  /** Whether to yield layout 1 and layout 2. Both default to true. */
  includeV1?: boolean | undefined;
  includeV2?: boolean | undefined;
  /** Ignored: a payment's tag changes with every announcement, so this filter could only lose payments. */
  viewTagBuckets?: readonly number[] | undefined;
  /** The SDK's identities of events to leave out. Each announcement's is added as it is yielded. */
  seenEventIds?: Set<string> | undefined;
  /** The announcers, in place of testnet's. */
  contracts?: readonly string[] | undefined;
  /** Hears of what does not stop the stream, such as an announcer that does not exist. */
  onWarning?: ((text: string) => void) | undefined;
}

/** The range starts before the oldest ledger that the node retains. */
export class RetentionExceededError extends NotRetainedError {
  override readonly name = 'RetentionExceededError';
  readonly requestedLedger: number;
  readonly oldestAvailableLedger: number;

  constructor(requestedLedger: number, oldestAvailableLedger: number) {
    const start = requestedLedger ? `ledger ${requestedLedger}` : 'the start';
    super(
      `${start} is older than this node retains: its oldest ledger is ${oldestAvailableLedger}. Start there, or scan packs for earlier payments`,
      { missingFrom: requestedLedger, missingTo: oldestAvailableLedger - 1, oldestLedger: oldestAvailableLedger },
    );
    this.requestedLedger = requestedLedger;
    this.oldestAvailableLedger = oldestAvailableLedger;
  }
}

const fetchRules: Record<keyof FetchAnnouncementsOptions, Rule> = {
  sorobanUrl: rules.url,
  parallelism: rules.count,
  signal: rules.signal,
  fromLedger: rules.count,
  toLedger: rules.count,
  fromTimestamp: rules.date,
  toTimestamp: rules.date,
  cursor: rules.text,
  includeV1: rules.boolean,
  includeV2: rules.boolean,
  viewTagBuckets: rules.any,
  seenEventIds: ['a Set', (value) => ['has', 'add'].every((name) => typeof Object(value)[name] === 'function')],
  contracts: rules.texts,
  onWarning: rules.callback,
};

/** Yields every announcement of a range, in chain order, or throws. A string in second place is the RPC URL. */
export function fetchAnnouncementsStream(
  chain = 'stellar',
  urlOrOptions?: string | FetchAnnouncementsOptions,
  moreOptions?: FetchAnnouncementsOptions,
): AsyncGenerator<Announcement, void, undefined> {
  const options = mergeOptions(urlOrOptions, moreOptions);
  return stream<Delivered, Announcement>(() => start(chain, options), {
    select: (announcement) => select(announcement, options),
    translate,
  });
}

function mergeOptions(
  urlOrOptions: string | FetchAnnouncementsOptions | undefined,
  moreOptions: FetchAnnouncementsOptions | undefined,
): FetchAnnouncementsOptions {
  if (isLocation(urlOrOptions)) return { ...moreOptions, sorobanUrl: String(urlOrOptions) || moreOptions?.sorobanUrl };
  return { ...urlOrOptions, ...moreOptions };
}

/** Returns the SDK's own error, where it has one. */
function translate(error: StealthscanError): StealthscanError {
  if (!(error instanceof NotRetainedError)) return error;
  return new RetentionExceededError(error.missingFrom ?? 0, error.oldestLedger ?? 0);
}

/** Collects what `fetchAnnouncementsStream` yields. */
export async function fetchAnnouncements(
  ...args: Parameters<typeof fetchAnnouncementsStream>
): Promise<Announcement[]> {
  const announcements: Announcement[] = [];
  for await (const announcement of fetchAnnouncementsStream(...args)) announcements.push(announcement);
  return announcements;
}

/** Starts the fetch, or returns nothing if its range is empty. */
function start(chain: string, options: FetchAnnouncementsOptions): Scan | undefined {
  const { module } = shared();
  const deployment = getDeployment(chain);
  checkOptions('fetchAnnouncementsStream', options, fetchRules);
  const { cursor, toLedger, toTimestamp } = options;
  // A cursor overrides any other start.
  const fromLedger = cursor ? undefined : options.fromLedger;
  const fromTimestamp = cursor ? undefined : options.fromTimestamp;
  const isEmpty = typeof toLedger === 'number' && toLedger <= (fromLedger || 1);
  if (isEmpty) return undefined;

  const fetchPlan = plan(
    {
      rpc: options.sorobanUrl || deployment.sorobanUrl,
      contracts: options.contracts ?? deployment.contracts.announcer,
      concurrency: options.parallelism,
      signal: options.signal,
      onWarning: options.onWarning,
      // The module would read 0 as no bound. The SDK means the chain's first ledger.
      fromLedger: fromLedger === 0 ? 1 : fromLedger,
      // The SDK stops before `toLedger`, and the module includes it.
      toLedger: toLedger ? toLedger - 1 : undefined,
      fromTime: fromTimestamp,
      toTime: toTimestamp,
    },
    { mode: 'fetch', after: cursor },
  );
  const scan = new Scan(module, fetchPlan);
  scan.start();
  return scan;
}

/** Applies the dates exactly, as the SDK does. The module rounds them outward to ledgers. */
function isOutsideDates({ ledgerClosedAt }: Delivered, options: FetchAnnouncementsOptions): boolean {
  const { cursor, fromTimestamp, toTimestamp } = options;
  if (fromTimestamp && !cursor && Date.parse(ledgerClosedAt) < fromTimestamp.getTime()) return true;
  if (toTimestamp && Date.parse(ledgerClosedAt) >= toTimestamp.getTime()) return true;
  return false;
}

/** Returns an announcement in the SDK's form, or nothing if the options leave it out. */
function select(delivered: Delivered, options: FetchAnnouncementsOptions): Announcement | undefined {
  const includeLayout = delivered.layout === 1 ? options.includeV1 : options.includeV2;
  if (includeLayout === false) return undefined;
  if (isOutsideDates(delivered, options)) return undefined;
  if (options.seenEventIds) {
    const identity = eventIdentity(delivered);
    if (options.seenEventIds.has(identity)) return undefined;
    options.seenEventIds.add(identity);
  }

  const { schemeId, stealthAddress, caller, ephemeralPubKey, metadata = '', ledger, viewTagBucket } = delivered;
  const announcement: Announcement = { schemeId, stealthAddress, caller, ephemeralPubKey, metadata, ledger };
  if (viewTagBucket !== undefined) announcement.viewTagBucket = viewTagBucket;
  return announcement;
}
