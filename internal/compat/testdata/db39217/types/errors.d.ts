export type ErrorCode = 'invalid_argument' | 'invalid_key' | 'invalid_checkpoint' | 'invalid_store' | 'store_failed' | 'wrong_network' | 'chain_reset' | 'not_retained' | 'missing_ledgers' | 'refused' | 'stalled' | 'bad_data' | 'engine' | 'closed' | 'module_load' | 'unsupported' | 'not_initialized';
export interface ErrorDetails {
    completeLedger?: number | undefined;
    missingFrom?: number | undefined;
    missingTo?: number | undefined;
    oldestLedger?: number | undefined;
    earliestLedger?: number | undefined;
}
export declare abstract class StealthscanError extends Error implements ErrorDetails {
    abstract readonly code: ErrorCode;
    readonly completeLedger?: number;
    readonly missingFrom?: number;
    readonly missingTo?: number;
    readonly oldestLedger?: number;
    readonly earliestLedger?: number;
    constructor(message: string, details?: ErrorDetails);
}
export declare class InvalidArgumentError extends StealthscanError {
    readonly name = "InvalidArgumentError";
    readonly code = "invalid_argument";
}
export declare class InvalidKeyError extends StealthscanError {
    readonly name = "InvalidKeyError";
    readonly code = "invalid_key";
}
export declare class InvalidCheckpointError extends StealthscanError {
    readonly name = "InvalidCheckpointError";
    readonly code = "invalid_checkpoint";
}
export declare class InvalidStoreError extends StealthscanError {
    readonly name = "InvalidStoreError";
    readonly code = "invalid_store";
}
export declare class StoreFailedError extends StealthscanError {
    readonly name = "StoreFailedError";
    readonly code = "store_failed";
}
export declare class WrongNetworkError extends StealthscanError {
    readonly name = "WrongNetworkError";
    readonly code = "wrong_network";
}
export declare class ChainResetError extends StealthscanError {
    readonly name = "ChainResetError";
    readonly code = "chain_reset";
}
export declare class NotRetainedError extends StealthscanError {
    readonly name: string;
    readonly code = "not_retained";
}
export declare class MissingLedgersError extends StealthscanError {
    readonly name = "MissingLedgersError";
    readonly code = "missing_ledgers";
}
export declare class RefusedError extends StealthscanError {
    readonly name = "RefusedError";
    readonly code = "refused";
}
export declare class StalledError extends StealthscanError {
    readonly name = "StalledError";
    readonly code = "stalled";
}
export declare class BadDataError extends StealthscanError {
    readonly name = "BadDataError";
    readonly code = "bad_data";
}
export declare class EngineError extends StealthscanError {
    readonly name = "EngineError";
    readonly code = "engine";
}
export declare class ClosedError extends StealthscanError {
    readonly name = "ClosedError";
    readonly code = "closed";
}
export declare class ModuleLoadError extends StealthscanError {
    readonly name = "ModuleLoadError";
    readonly code = "module_load";
}
export declare class UnsupportedError extends StealthscanError {
    readonly name = "UnsupportedError";
    readonly code = "unsupported";
}
export declare class NotInitializedError extends StealthscanError {
    readonly name = "NotInitializedError";
    readonly code = "not_initialized";
}
export type Report = ErrorDetails & {
    code: string;
    message: string;
    remedy?: string;
};
export declare const scanMessage: (report: Report) => string;
export declare const inboxMessage: (report: Report) => string;
export declare const scanError: (report: Report) => StealthscanError;
export declare const inboxError: (report: Report) => StealthscanError;
export declare function describe(thrown: unknown): string;
