export type { ModuleSource } from './engine/load.js';
export { BadDataError, ChainResetError, ClosedError, EngineError, type ErrorCode, type ErrorDetails, InvalidArgumentError, InvalidCheckpointError, InvalidKeyError, MissingLedgersError, ModuleLoadError, NotInitializedError, NotRetainedError, RefusedError, StalledError, StealthscanError, UnsupportedError, WrongNetworkError, } from './errors.js';
export { SIGNING_MESSAGE } from './protocol.js';
export { createScanner } from './scanner.js';
export type * from './types.js';
