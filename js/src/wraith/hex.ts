import { fromHex, requireBytes, toHex } from '../bytes.js';
import { InvalidArgumentError } from '../errors.js';

/** Returns hex in lower case, with no `0x`. */
export function bytesToHex(bytes: Uint8Array): string {
  return toHex(requireBytes('bytes', bytes));
}

/** Reads hex, with or without `0x`. */
export function hexToBytes(hex: string): Uint8Array {
  if (typeof hex !== 'string') throw new InvalidArgumentError('hex must be a string');
  const digits = hex.trim().replace(/^0x/i, '');
  if (digits.length % 2 !== 0) throw new InvalidArgumentError('Invalid hex string length: each byte takes two digits');
  if (/[^0-9a-f]/i.test(digits)) throw new InvalidArgumentError('Invalid hex string: use only 0 to 9 and a to f');
  return fromHex(digits);
}
