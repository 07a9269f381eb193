export declare const L: bigint;
export declare function seedToScalar(seed: Uint8Array): bigint;
export declare function computeSharedSecret(privateKey: Uint8Array, publicKey: Uint8Array): Uint8Array;
export declare const computeViewTag: (sharedSecret: Uint8Array) => number;
export declare const hashToScalar: (sharedSecret: Uint8Array) => bigint;
export declare function deriveStealthPubKey(spendingPubKey: Uint8Array, hashScalar: bigint): Uint8Array;
export declare function pubKeyToStellarAddress(pubKeyBytes: Uint8Array): string;
