import { InvalidArgumentError } from './errors.js';
import { TextDecoder, TextEncoder } from './platform.js';

export const NO_BYTES: Uint8Array = new Uint8Array(0);

export const encoder = new TextEncoder();
const decoder = new TextDecoder();

export const utf8 = (text: string): Uint8Array => encoder.encode(text);
export const textOf = (bytes: Uint8Array): string => decoder.decode(bytes);

export function u32(value: number): Uint8Array {
  return Uint8Array.of(value, value >>> 8, value >>> 16, value >>> 24);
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

export function toHex(bytes: Uint8Array): string {
  const digit = (nibble: number) => nibble + 48 + (((9 - nibble) >> 8) & 39);
  let hex = '';
  for (const byte of bytes) hex += String.fromCharCode(digit(byte >> 4), digit(byte & 15));
  return hex;
}

/** Reads an argument of 32 bytes in hex. */
export function fromHex32(name: string, value: unknown): Uint8Array {
  const hex = typeof value === 'string' ? value.trim().replace(/^0x/i, '') : '';
  if (!/^[0-9a-f]{64}$/i.test(hex)) throw new InvalidArgumentError(`${name} must be 64 hex digits`);
  return fromHex(hex);
}

/** Takes digits that have been checked. */
export function fromHex(hex: string): Uint8Array<ArrayBuffer> {
  const nibble = (at: number) => (hex.charCodeAt(at) & 15) + 9 * (hex.charCodeAt(at) >> 6);
  return Uint8Array.from({ length: hex.length / 2 }, (_, i) => (nibble(2 * i) << 4) | nibble(2 * i + 1));
}
