import type { Instance } from './engine/instance.js';
import { type Rule } from './options.js';
import type { PaymentOptions } from './types.js';
export declare const SIGNING_MESSAGE = "Sign this message to generate your Wraith stealth keys.\n\nChain: Stellar\nNote: This signature is used for key derivation only and does not authorize any transaction.";
export declare function deriveKeys(instance: Instance, signature: Uint8Array): {
    spendingKey: Uint8Array<ArrayBuffer>;
    spendingScalar: Uint8Array<ArrayBuffer>;
    spendingPubKey: Uint8Array<ArrayBuffer>;
    viewingKey: Uint8Array<ArrayBuffer>;
    viewingScalar: Uint8Array<ArrayBuffer>;
    viewingPubKey: Uint8Array<ArrayBuffer>;
};
export declare function encodeMetaAddress(instance: Instance, spendingPubKey: Uint8Array, viewingPubKey: Uint8Array): string;
export declare function decodeMetaAddress(instance: Instance, metaAddress: string): {
    spendingPubKey: Uint8Array<ArrayBuffer>;
    viewingPubKey: Uint8Array<ArrayBuffer>;
};
export declare const paymentRules: Record<keyof PaymentOptions, Rule>;
export declare function send(instance: Instance, spendingPubKey: Uint8Array, viewingPubKey: Uint8Array, tag: PaymentOptions['tag'], seed?: Uint8Array): {
    schemeId: number;
    stealthAddress: string;
    ephemeralPubKey: Uint8Array<ArrayBuffer>;
    viewTag: number;
};
export declare function check(instance: Instance, ephemeralPubKey: Uint8Array, viewingKey: Uint8Array, spendingPubKey: Uint8Array, viewTag: number): {
    hashScalar: Uint8Array<ArrayBuffer>;
    stealthKey: Uint8Array<ArrayBuffer>;
    stealthAddress: string;
} | undefined;
export declare function loadRawKey(instance: Instance, spendingPubKey: Uint8Array, viewingKey: Uint8Array): void;
export declare function privateScalar(instance: Instance, spendingScalar: Uint8Array, viewingKey: Uint8Array, ephemeralPubKey: Uint8Array): Uint8Array;
export declare function sign(instance: Instance, scalar: Uint8Array, stealthKey: Uint8Array, message: Uint8Array): Uint8Array;
declare const steps: {
    seedScalar: number;
    fromSecret: number;
    address: number;
    sharedSecret: number;
    stealthKey: number;
    hash: number;
};
export declare const step: (instance: Instance, name: keyof typeof steps, ...parts: Uint8Array[]) => Uint8Array;
export {};
