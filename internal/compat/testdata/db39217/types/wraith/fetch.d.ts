import { NotRetainedError } from '../errors.js';
import type { Announcement } from './types.js';
export interface FetchAnnouncementsOptions {
    sorobanUrl?: string | undefined;
    parallelism?: number | undefined;
    signal?: AbortSignal | undefined;
    fromLedger?: number | undefined;
    toLedger?: number | undefined;
    fromTimestamp?: Date | undefined;
    toTimestamp?: Date | undefined;
    cursor?: string | undefined;
    includeV1?: boolean | undefined;
    includeV2?: boolean | undefined;
    viewTagBuckets?: readonly number[] | undefined;
    seenEventIds?: Set<string> | undefined;
    contracts?: readonly string[] | undefined;
    onWarning?: ((text: string) => void) | undefined;
}
export declare class RetentionExceededError extends NotRetainedError {
    readonly name = "RetentionExceededError";
    readonly requestedLedger: number;
    readonly oldestAvailableLedger: number;
    constructor(requestedLedger: number, oldestAvailableLedger: number);
}
export declare function fetchAnnouncementsStream(chain?: string, urlOrOptions?: string | FetchAnnouncementsOptions, moreOptions?: FetchAnnouncementsOptions): AsyncGenerator<Announcement, void, undefined>;
export declare function fetchAnnouncements(...args: Parameters<typeof fetchAnnouncementsStream>): Promise<Announcement[]>;
