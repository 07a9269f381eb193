export type HexString = `0x${string}`;
export interface StealthKeys {
    spendingKey: Uint8Array;
    spendingScalar: bigint;
    spendingPubKey: Uint8Array;
    viewingKey: Uint8Array;
    viewingScalar: bigint;
    viewingPubKey: Uint8Array;
}
export interface StealthMetaAddress {
    prefix: string;
    spendingPubKey: Uint8Array;
    viewingPubKey: Uint8Array;
}
export interface GeneratedStealthAddress {
    stealthAddress: string;
    ephemeralPubKey: Uint8Array;
    viewTag: number;
}
export interface StealthAddressCheck {
    isMatch: boolean;
    stealthAddress: string | null;
    hashScalar: bigint | null;
    stealthPubKeyBytes: Uint8Array | null;
}
export interface Announcement {
    schemeId: number;
    stealthAddress: string;
    caller: string;
    ephemeralPubKey: string;
    metadata: string;
    ledger?: number | undefined;
    viewTagBucket?: number | undefined;
}
export interface MatchedAnnouncement extends Announcement {
    stealthPrivateScalar: bigint;
    stealthPubKeyBytes: Uint8Array;
}
