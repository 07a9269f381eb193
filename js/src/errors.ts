/** The kinds of failure. The codes are stable, and the same as in Go and on the command line. */
export type ErrorCode =
  | 'invalid_argument'
  | 'invalid_key'
  | 'invalid_checkpoint'
  | 'invalid_store'
  | 'store_failed'
  | 'wrong_network'
  | 'chain_reset'
  | 'not_retained'
  | 'missing_ledgers'
  | 'refused'
  | 'stalled'
  | 'bad_data'
  | 'engine'
  | 'closed'
  | 'module_load'
  | 'unsupported'
  | 'not_initialized';

export interface ErrorDetails {
  /** The last ledger up to which every match was delivered. */
  completeLedger?: number | undefined;
  /** The ledgers that no source could give. */
  missingFrom?: number | undefined;
  missingTo?: number | undefined;
  /** The oldest ledger that RPC retains. */
  oldestLedger?: number | undefined;
  /** The first ledger that any source has. To scan from there, give `fromEarliest`, since RPC's window moves on. */
  earliestLedger?: number | undefined;
}

/** The base of this package's errors. None holds a key or the secret part of a URL. */
export abstract class StealthscanError extends Error implements ErrorDetails {
  abstract readonly code: ErrorCode;
  declare readonly completeLedger?: number;
  declare readonly missingFrom?: number;
  declare readonly missingTo?: number;
  declare readonly oldestLedger?: number;
  declare readonly earliestLedger?: number;

  constructor(message: string, details: ErrorDetails = {}) {
    super(message);
    for (const field of ['completeLedger', 'missingFrom', 'missingTo', 'oldestLedger', 'earliestLedger'] as const) {
      if (details[field]) Object.assign(this, { [field]: details[field] });
    }
  }
}

/** An option or argument cannot be used. */
export class InvalidArgumentError extends StealthscanError {
  override readonly name = 'InvalidArgumentError';
  readonly code = 'invalid_argument';
}

/** A key is malformed, or does not belong to its meta-address. */
export class InvalidKeyError extends StealthscanError {
  override readonly name = 'InvalidKeyError';
  readonly code = 'invalid_key';
}

/** A checkpoint is damaged, or was made for another scan. */
export class InvalidCheckpointError extends StealthscanError {
  override readonly name = 'InvalidCheckpointError';
  readonly code = 'invalid_checkpoint';
}

/** A store is damaged, is of a newer version, or was made for something else. It is left as it was. */
export class InvalidStoreError extends StealthscanError {
  override readonly name = 'InvalidStoreError';
  readonly code = 'invalid_store';
}

/** A store could not be read or written, as when its quota is full. What it held is still there. */
export class StoreFailedError extends StealthscanError {
  override readonly name = 'StoreFailedError';
  readonly code = 'store_failed';
}

/** The sources are not all on the expected network. */
export class WrongNetworkError extends StealthscanError {
  override readonly name = 'WrongNetworkError';
  readonly code = 'wrong_network';
}

/** The network has started over since the checkpoint, or during the scan. */
export class ChainResetError extends StealthscanError {
  override readonly name = 'ChainResetError';
  readonly code = 'chain_reset';
}

/** Part of the range is older than RPC keeps, and no other source has it. */
export class NotRetainedError extends StealthscanError {
  override readonly name: string = 'NotRetainedError';
  readonly code = 'not_retained';
}

/** No source has part of the range. */
export class MissingLedgersError extends StealthscanError {
  override readonly name = 'MissingLedgersError';
  readonly code = 'missing_ledgers';
}

/** A source gave an answer that retrying will not change, such as HTTP 401. */
export class RefusedError extends StealthscanError {
  override readonly name = 'RefusedError';
  readonly code = 'refused';
}

/** The scan made no progress for `timeoutMs`. */
export class StalledError extends StealthscanError {
  override readonly name = 'StalledError';
  readonly code = 'stalled';
}

/** A pack or a reply is damaged or too large. */
export class BadDataError extends StealthscanError {
  override readonly name = 'BadDataError';
  readonly code = 'bad_data';
}

/** The module trapped, or a worker died or could not start. */
export class EngineError extends StealthscanError {
  override readonly name = 'EngineError';
  readonly code = 'engine';
}

/** The scanner or the inbox was closed. */
export class ClosedError extends StealthscanError {
  override readonly name = 'ClosedError';
  readonly code = 'closed';
}

/** The module could not be read, or is not this release's. */
export class ModuleLoadError extends StealthscanError {
  override readonly name = 'ModuleLoadError';
  readonly code = 'module_load';
}

/** This platform lacks WebAssembly or its SIMD instructions, or forbids them, or lacks what a store needs. */
export class UnsupportedError extends StealthscanError {
  override readonly name = 'UnsupportedError';
  readonly code = 'unsupported';
}

/** A function of `stealthscan/wraith` was called before `init()` had finished. */
export class NotInitializedError extends StealthscanError {
  override readonly name = 'NotInitializedError';
  readonly code = 'not_initialized';
}

/** Describes anything that was thrown. Node's fetch keeps the useful part in `cause`. */
export function describe(thrown: unknown): string {
  if (!(thrown instanceof Error)) return String(thrown);
  const { code } = thrown as { code?: unknown };
  // A DOMException's code is a number, which says less than its name.
  const textualCode = typeof code === 'string' ? code : '';
  const text = thrown.message || textualCode || thrown.name;
  return thrown.cause instanceof Error ? `${text}: ${describe(thrown.cause)}` : text;
}
