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
  /** The public tag, unless the legacy one was asked for. */
  viewTag: number;
}

export interface StealthAddressCheck {
  /** Whether the public or the legacy tag fits. Compare `stealthAddress` with the announced one to be sure of a payment. */
  isMatch: boolean;
  stealthAddress: string | null;
  hashScalar: bigint | null;
  stealthPubKeyBytes: Uint8Array | null;
}

export interface Announcement {
  schemeId: number;
  stealthAddress: string;
  /** Who announced. In layout 2 it is the contract. */
  caller: string;
  /** Hex, with or without `0x`. */
  ephemeralPubKey: string;
  /** Hex, with or without `0x`. It starts with the view tag. */
  metadata: string;
  ledger?: number | undefined;
  viewTagBucket?: number | undefined;
}

export interface MatchedAnnouncement extends Announcement {
  /** The secret that spends from `stealthAddress`. */
  stealthPrivateScalar: bigint;
  stealthPubKeyBytes: Uint8Array;
}
