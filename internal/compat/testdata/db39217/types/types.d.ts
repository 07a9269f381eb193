import type { ModuleSource } from './engine/load.js';
import type { Inbox, InboxOptions } from './inbox/types.js';
export interface Key {
    metaAddress: string;
    viewingKey: string;
    name?: string | undefined;
}
export type Keys = Key | readonly Key[] | string | Uint8Array;
export type Signature = Uint8Array | ArrayBuffer | string | {
    type: 'Buffer';
    data: readonly number[];
};
export interface Identity extends Key {
    spendingScalar: string;
}
export interface Payment {
    schemeId: number;
    stealthAddress: string;
    ephemeralPubKey: string;
    metadata: string;
}
export interface PaymentOptions {
    tag?: 'public' | 'legacy' | undefined;
}
export interface Match {
    id?: string;
    ledger: number;
    ledgerClosedAt?: string;
    txHash?: string;
    contractId: string;
    schemeId: number;
    stealthAddress: string;
    ephemeralPubKey: string;
    metadata?: string;
    metaAddress: string;
    unverified?: true;
}
export type Tags = 'auto' | 'public' | 'legacy' | 'ignore';
export interface Progress {
    fromLedger: number;
    toLedger: number;
    toLedgerClosedAt?: string;
    completeLedger: number;
    ledgers: number;
    skippedLedgers: number;
    resumedLedgers?: number;
    ledgersPerSecond: number;
    skippedLedgersPerSecond: number;
    following: boolean;
    announcements: number;
    malformed: number;
    unknownScheme: number;
    matches: number;
    requests: number;
    retries: number;
    bytes: number;
    queueDepth: number;
    peakQueueDepth: number;
    elapsedMs: number;
    waitingMs: number;
    decodingMs: number;
    matchingMs: number;
    handlingMs: number;
}
export interface Span {
    kind: 'request' | 'matching';
    startMs: number;
    endMs: number;
}
export interface SourceOptions {
    contracts?: string | readonly string[] | undefined;
    rpc?: string | URL | readonly (string | URL)[] | undefined;
    network?: 'testnet' | undefined;
    passphrase?: string | undefined;
    packs?: string | URL | readonly (string | URL)[] | undefined;
    headers?: Record<string, string> | Record<string, Record<string, string>> | undefined;
    fetch?: ((url: string, init: RequestInit) => Promise<Response>) | undefined;
    tags?: Tags | undefined;
    concurrency?: number | undefined;
    prefetch?: number | undefined;
    timeoutMs?: number | undefined;
}
export interface ScanOptions extends SourceOptions {
    keys: Keys;
    fromLedger?: number | undefined;
    toLedger?: number | undefined;
    fromTime?: Date | undefined;
    toTime?: Date | undefined;
    fromEarliest?: boolean | undefined;
    follow?: boolean | undefined;
    checkpoint?: string | null | undefined;
    sequential?: boolean | undefined;
    signal?: AbortSignal | undefined;
    onCheckpoint?: ((checkpoint: string) => unknown) | undefined;
    onProgress?: ((progress: Progress) => unknown) | undefined;
    onWarning?: ((message: string) => unknown) | undefined;
    onSpan?: ((span: Span) => void) | undefined;
}
export interface ScannerOptions {
    workers?: number | undefined;
    module?: ModuleSource | undefined;
}
export interface Scanner {
    readonly workers: number;
    scan(options: ScanOptions): AsyncGenerator<Match, void, undefined>;
    openInbox(options: InboxOptions): Promise<Inbox>;
    readKeyFile(file: string | Uint8Array, options?: {
        passphrase?: string | undefined;
    }): Promise<Key[]>;
    deriveIdentity(signature: Signature): Identity;
    createPayment(metaAddress: string, options?: PaymentOptions): Payment;
    sign(identity: Identity, match: Pick<Match, 'stealthAddress' | 'ephemeralPubKey'>, message: Uint8Array): Uint8Array;
    close(): Promise<void>;
}
