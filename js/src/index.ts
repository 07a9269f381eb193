export type { ModuleSource } from './engine/load.js';
export {
  BadDataError,
  ChainResetError,
  ClosedError,
  EngineError,
  type ErrorCode,
  type ErrorDetails,
  InvalidArgumentError,
  InvalidCheckpointError,
  InvalidKeyError,
  InvalidStoreError,
  MissingLedgersError,
  ModuleLoadError,
  NotInitializedError,
  NotRetainedError,
  RefusedError,
  StalledError,
  StealthscanError,
  StoreFailedError,
  UnsupportedError,
  WrongNetworkError,
} from './errors.js';
export type * from './inbox/types.js';
export { SIGNING_MESSAGE } from './protocol.js';
export { createScanner } from './scanner.js';
export { fileStore } from './stores/file.js';
export { indexedDbStore } from './stores/indexed-db.js';
export { memoryStore } from './stores/memory.js';
export { sealedStore } from './stores/sealed.js';
export type * from './types.js';
