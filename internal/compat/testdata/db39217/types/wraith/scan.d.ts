import { type Source } from './pipeline.js';
import type { Announcement, MatchedAnnouncement } from './types.js';
export interface StreamOptions {
    window?: number | undefined;
}
type Matches = AsyncGenerator<MatchedAnnouncement, void, undefined>;
export declare function scanAnnouncements(announcements: readonly Announcement[], viewingKey: Uint8Array, spendingPubKey: Uint8Array, spendingScalar: bigint): MatchedAnnouncement[];
export declare function scanAnnouncementsLegacySharedSecretTag(announcements: readonly Announcement[], viewingKey: Uint8Array, spendingPubKey: Uint8Array, spendingScalar: bigint): MatchedAnnouncement[];
export declare function scanAnnouncementsStream(source: Source<Announcement>, viewingKey: Uint8Array, spendingPubKey: Uint8Array, spendingScalar: bigint, options?: StreamOptions): Matches;
export declare function scanAnnouncementsStreamSequential(source: Source<Announcement>, viewingKey: Uint8Array, spendingPubKey: Uint8Array, spendingScalar: bigint, options?: StreamOptions): Matches;
export {};
