// A signature, in each of the forms that wallets return.
import { isByte, isBytes, typeNameOf, utf8 } from './bytes.js';
import type { Instance } from './engine/instance.js';
import { InvalidArgumentError } from './errors.js';
import { isRecord } from './options.js';

/** Returns a copy of a signature's bytes, for the caller to wipe. */
export function signatureBytes(instance: Instance, signature: unknown): Uint8Array {
  if (typeof signature === 'string') return instance.call('decode_signature', 0, utf8(signature));
  if (isBytes(signature)) return Uint8Array.from(signature);
  if (typeNameOf(signature) === 'ArrayBuffer') {
    return new Uint8Array(signature as ArrayBuffer).slice();
  }
  if (isRecord(signature) && signature.type === 'Buffer') {
    // A Buffer that went through JSON has this form.
    const { data } = signature;
    if (Array.isArray(data) && Array.from(data).every(isByte)) return Uint8Array.from(data);
  }
  throw new InvalidArgumentError(
    "signature must be a Uint8Array, an ArrayBuffer, base64, hex or { type: 'Buffer', data }. If the wallet returned an object around it, pass the signature alone",
  );
}
