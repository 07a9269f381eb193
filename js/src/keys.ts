// Turns the `keys` option into the input of `load_keys` or `add_keys`. The module checks the keys themselves.
import { isBytes, u32, utf8 } from './bytes.js';
import { InvalidKeyError } from './errors.js';
import { isRecord, listOf } from './options.js';

const MAX_KEY_FILE_SIZE = 8 << 20;

/** Returns the keys that were given, unchecked. */
export function keyList(keys: unknown): readonly unknown[] {
  const list = listOf(typeof keys === 'string' || isBytes(keys) ? parseKeyFile(keys) : keys);
  if (list.length === 0) throw new InvalidKeyError('keys is empty: give at least one { metaAddress, viewingKey }');
  return list;
}

export function encodeKeys(keys: unknown): Uint8Array {
  const list = keyList(keys);
  return encodeKeyRange(list, 0, list.length);
}

export function encodeKeyRange(list: readonly unknown[], from: number, to: number): Uint8Array {
  const fields = Array.from(list.slice(from, to), (key, index) => fieldsOf(key, placeOf(list, from + index))).flat();
  const encoded = new Uint8Array(fields.reduce((size, field) => size + 4 + field.length, 0));
  let at = 0;
  for (const field of fields) {
    encoded.set(u32(field.length), at);
    encoded.set(field, at + 4);
    at += 4 + field.length;
    field.fill(0);
  }
  return encoded;
}

/** Returns the name that the caller gave a key which has been encoded. */
export function nameOf(list: readonly unknown[], index: number): string | undefined {
  const name = (list[index] as { name?: unknown }).name ?? '';
  if (typeof name !== 'string') throw new InvalidKeyError(`${placeOf(list, index)} has a name that is not a string`);
  return name || undefined;
}

function placeOf(list: readonly unknown[], index: number): string {
  return list.length > 1 ? `key ${index + 1}` : 'the key';
}

function fieldsOf(key: unknown, name: string): Uint8Array[] {
  if (!isRecord(key)) throw new InvalidKeyError(`${name} must be an object: { metaAddress, viewingKey }`);
  if ('ciphertext' in key) {
    throw new InvalidKeyError(`${name} is encrypted, and only the command line opens such files. Pass the plain key`);
  }
  if ((key.version ?? 1) !== 1) {
    throw new InvalidKeyError(`${name} is not of version 1, the only one that this release reads`);
  }
  return ['metaAddress', 'viewingKey'].map((field) => {
    const text = key[field];
    if (typeof text !== 'string') throw new InvalidKeyError(`${name} needs ${field}, as a string`);
    return utf8(text);
  });
}

function parseKeyFile(file: string | Uint8Array): unknown {
  if (file.length > MAX_KEY_FILE_SIZE) {
    throw new InvalidKeyError(`the key file is over the limit of ${MAX_KEY_FILE_SIZE >> 20} MiB`);
  }
  const text = typeof file === 'string' ? file : new TextDecoder(encodingOf(file)).decode(file);
  try {
    // trim() also drops a byte-order mark.
    return JSON.parse(text.trim());
  } catch {
    // The parser's own message quotes the text.
    throw new InvalidKeyError(
      text.includes('\0')
        ? 'the key file looks like UTF-16 that was read as UTF-8. Pass its bytes in place of its text'
        : 'the key file is not valid JSON. It should be {"metaAddress": "st:xlm:…", "viewingKey": "…"}, or an array of those. For a file on disk, pass its contents',
    );
  }
}

/** JSON starts with an ASCII character, so UTF-16 shows in the first two bytes, with or without its mark. */
function encodingOf([first, second]: Uint8Array): string {
  if (first === 0xff || second === 0) return 'utf-16le';
  return first === 0xfe || first === 0 ? 'utf-16be' : 'utf-8';
}
