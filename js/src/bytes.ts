import { InvalidArgumentError } from './errors.js';
import { TextDecoder, TextEncoder } from './platform.js';

export const NO_BYTES: Uint8Array = new Uint8Array(0);

export const encoder = new TextEncoder();
const decoder = new TextDecoder();

export const utf8 = (text: string): Uint8Array => encoder.encode(text);
export const textOf = (bytes: Uint8Array): string => decoder.decode(bytes);

/** Returns a number as four little-endian bytes. */
export function u32(value: number): Uint8Array {
  return Uint8Array.of(value, value >>> 8, value >>> 16, value >>> 24);
}

/** Returns the name of a built-in type, such as `Date`. Unlike `instanceof`, it works on values from another realm. */
export function typeNameOf(value: unknown): string {
  return Object.prototype.toString.call(value).slice('[object '.length, -1);
}

/** Says whether a value is a whole number from 0 to 255. */
export function isByte(value: number): boolean {
  return value === (value & 0xff);
}

/** Unlike `instanceof`, this also knows arrays from another realm, such as a test runner's sandbox. */
export function isBytes(value: unknown): value is Uint8Array {
  return ArrayBuffer.isView(value) && (value as Uint8Array)[Symbol.toStringTag] === 'Uint8Array';
}

/** Checks an argument. The message never quotes it, since it may be a secret. */
export function requireBytes(name: string, value: unknown, length?: number): Uint8Array {
  if (!isBytes(value)) throw new InvalidArgumentError(`${name} must be a Uint8Array`);
  if (length !== undefined && value.length !== length) {
    throw new InvalidArgumentError(`${name} must be ${length} bytes, not ${value.length}`);
  }
  return value;
}

// Keys pass through both conversions, so they use arithmetic in place of a table or a branch.

/** Returns the character code of a nibble's hex digit, in lower case. */
function digitOf(nibble: number): number {
  // The mask is all ones for a nibble above 9, and otherwise zero. '0' is 48, and 'a' is 39 further on than '9' + 1.
  const letterMask = (9 - nibble) >> 8;
  return 48 + nibble + (letterMask & 39);
}

/** Returns the value of a hex digit of either case, given its character code. */
function nibbleOf(digit: number): number {
  // Only a letter has bit 6 set. The low four bits of 'a' and 'A' are 1, which is 9 short of their value.
  const letterBit = digit >> 6;
  return (digit & 15) + 9 * letterBit;
}

export function toHex(bytes: Uint8Array): string {
  let hex = '';
  for (const byte of bytes) hex += String.fromCharCode(digitOf(byte >> 4), digitOf(byte & 15));
  return hex;
}

/** Reads an argument of 32 bytes in hex. */
export function fromHex32(name: string, value: unknown): Uint8Array {
  const hex = typeof value === 'string' ? value.trim().replace(/^0x/i, '') : '';
  if (!/^[0-9a-f]{64}$/i.test(hex)) throw new InvalidArgumentError(`${name} must be 64 hex digits`);
  return fromHex(hex);
}

/** Decodes hex. The caller must have checked that it is an even number of hex digits. */
export function fromHex(hex: string): Uint8Array<ArrayBuffer> {
  return Uint8Array.from({ length: hex.length / 2 }, (_, index) => {
    const high = nibbleOf(hex.charCodeAt(2 * index));
    const low = nibbleOf(hex.charCodeAt(2 * index + 1));
    return (high << 4) | low;
  });
}
