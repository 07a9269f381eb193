import type { GeneratedStealthAddress, StealthAddressCheck, StealthKeys, StealthMetaAddress } from './types.js';
export declare function deriveStealthKeys(signature: Uint8Array): StealthKeys;
export declare function encodeStealthMetaAddress(spendingPubKey: Uint8Array, viewingPubKey: Uint8Array): string;
export declare function decodeStealthMetaAddress(metaAddress: string): StealthMetaAddress;
export declare function generateStealthAddress(spendingPubKey: Uint8Array, viewingPubKey: Uint8Array, ephemeralSeed?: Uint8Array): GeneratedStealthAddress;
export declare function checkStealthAddress(ephemeralPubKey: Uint8Array, viewingKey: Uint8Array, spendingPubKey: Uint8Array, viewTag: number): StealthAddressCheck;
export declare function deriveStealthPrivateScalar(spendingScalar: bigint, viewingKey: Uint8Array, ephemeralPubKey: Uint8Array): bigint;
export declare function signStellarTransaction(hash: Uint8Array, stealthScalar: bigint, stealthPubKey: Uint8Array): Uint8Array;
