// The SDK's errors have no codes, so its callers tell them apart by their first words.
import { InvalidArgumentError, InvalidKeyError } from '../errors.js';

export const BAD_POINT = 'Invalid ed25519 public key';

/** Puts the SDK's words for bad input in front of this package's own. */
export function withSdkWords<T>(words: string, action: () => T): T {
  try {
    return action();
  } catch (error) {
    if (error instanceof InvalidKeyError) throw new InvalidKeyError(`${words}: ${error.message}`);
    if (error instanceof InvalidArgumentError) throw new InvalidArgumentError(`${words}: ${error.message}`);
    throw error;
  }
}
