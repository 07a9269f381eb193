// A signature, in each of the forms that wallets return.
import { isBytes, utf8 } from './bytes.js';
import type { Instance } from './engine/instance.js';
import { InvalidArgumentError } from './errors.js';
import { isRecord } from './options.js';

/** Returns a copy of its bytes, for the caller to wipe. */
export function signatureBytes(instance: Instance, signature: unknown): Uint8Array {
  if (typeof signature === 'string') return instance.call('decode_signature', 0, utf8(signature));
  if (isBytes(signature)) return Uint8Array.from(signature);
  if (Object.prototype.toString.call(signature) === '[object ArrayBuffer]') {
    return new Uint8Array(signature as ArrayBuffer).slice();
  }
  const data = isRecord(signature) && signature.type === 'Buffer' ? signature.data : undefined;
  if (Array.isArray(data) && Array.from(data).every((byte) => byte === (byte & 0xff))) return Uint8Array.from(data);
  throw new InvalidArgumentError(
    "signature must be a Uint8Array, an ArrayBuffer, base64, hex or { type: 'Buffer', data }. If the wallet returned an object around it, pass the signature alone",
  );
}
