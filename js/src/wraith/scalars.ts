// The SDK's scalars are bigints. The module's are 32 little-endian bytes.
import { InvalidArgumentError } from '../errors.js';

/** Returns a scalar's bytes, for the caller to wipe. */
export function scalarToBytes(name: string, scalar: bigint): Uint8Array {
  // The shift gives -1 for a negative number, so this test refuses those too.
  if (typeof scalar !== 'bigint' || scalar >> 256n !== 0n) {
    throw new InvalidArgumentError(`${name} must be a bigint from 0 to 2^256 - 1`);
  }
  const view = new DataView(new ArrayBuffer(32));
  for (let at = 0; at < 32; at += 8) view.setBigUint64(at, scalar >> BigInt(8 * at), true);
  return new Uint8Array(view.buffer);
}

/** Reads a scalar, and wipes its bytes. */
export function takeScalar(bytes: Uint8Array): bigint {
  const view = new DataView(bytes.buffer, bytes.byteOffset);
  let scalar = 0n;
  for (let at = 24; at >= 0; at -= 8) scalar = (scalar << 64n) | view.getBigUint64(at, true);
  bytes.fill(0);
  return scalar;
}
