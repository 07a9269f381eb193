// Key files and recovery kits. The module reads their text, and the platform decrypts them.
import { fromHex, isBytes, textOf, utf8 } from './bytes.js';
import { Instance } from './engine/instance.js';
import { InvalidArgumentError, InvalidKeyError } from './errors.js';
import { TextDecoder, webCrypto } from './platform.js';
import type { Key } from './types.js';

const MAX_KEY_FILE_SIZE = 8 << 20;
const LIKE_A_PATH = /^[^{\n]{1,1000}$/;

/** A recovery kit that is encrypted under a passphrase. Its bytes are hex. */
interface SealedKit {
  sealed: 'kit';
  iterations: number;
  salt: string;
  iv: string;
  ciphertext: string;
}

/** One entry of the reply of `read_key_file`. */
type Entry = (Key & { sealed?: undefined }) | SealedKit | { sealed: 'file' };

/** Returns the keys of a file that is not sealed. */
export function readPlainKeyFile(module: WebAssembly.Module, file: string | Uint8Array): Key[] {
  return readEntries(module, file).map(requirePlain);
}

/** Returns the keys of a file, and opens any sealed kit in it with the passphrase. */
export async function readKeyFile(module: WebAssembly.Module, file: unknown, passphrase = ''): Promise<Key[]> {
  if (typeof file !== 'string' && !isBytes(file)) {
    throw new InvalidArgumentError("readKeyFile takes a file's text or bytes");
  }
  const groups: Entry[][] = [];
  for (const entry of readEntries(module, file)) {
    if (entry.sealed === 'kit') {
      const plaintext = await decrypt(entry, passphrase);
      groups.push(readEntries(module, plaintext, { decrypted: true }));
    } else {
      groups.push([entry]);
    }
  }
  return groups.flat().map(requirePlain);
}

function requirePlain(entry: Entry): Key {
  if (!entry.sealed) return entry;
  throw new InvalidKeyError(
    entry.sealed === 'kit'
      ? 'the recovery kit is sealed. Open it with scanner.readKeyFile(file, { passphrase })'
      : 'the key file is encrypted in a way that only the command line opens. Use one that was made without --encrypt',
  );
}

/** Has the module parse a file. `decrypted` says that the bytes came out of a seal, and are to be wiped afterwards. */
function readEntries(module: WebAssembly.Module, file: string | Uint8Array, { decrypted = false } = {}): Entry[] {
  if (file.length > MAX_KEY_FILE_SIZE) {
    throw new InvalidKeyError(`that is too large to be a key file: the limit is ${MAX_KEY_FILE_SIZE >> 20} MiB`);
  }
  const text = typeof file === 'string' ? file : new TextDecoder(encodingOf(file)).decode(file);
  if (typeof file === 'string' && isMisreadUtf16(file)) {
    throw new InvalidKeyError(
      'the key file looks like UTF-16 that was read as UTF-8. Pass its bytes in place of its text',
    );
  }
  // A kit may hold a spending key, so the file gets an instance of its own, which is wiped at once.
  const instance = new Instance(module);
  const input = utf8(text);
  try {
    return JSON.parse(textOf(instance.call('read_key_file', Number(decrypted), input)));
  } catch (thrown) {
    if (!(thrown instanceof InvalidKeyError)) throw thrown;
    const advice = typeof file === 'string' && LIKE_A_PATH.test(file) ? '. For a file on disk, pass its contents' : '';
    throw new InvalidKeyError(`the key file: ${thrown.message}${advice}`);
  } finally {
    input.fill(0);
    instance.wipe();
    if (decrypted && isBytes(file)) file.fill(0);
  }
}

/** Read as UTF-8, such a file has a zero beside each ASCII character. A picture has zeros too, but spells no field's name. */
function isMisreadUtf16(text: string): boolean {
  return text.includes('\0') && /address|ciphertext/i.test(text.replaceAll('\0', '')) && text.includes('"\0');
}

/** A key file starts with an ASCII character, so UTF-16 shows in the first two bytes, with or without its mark. */
function encodingOf([first, second]: Uint8Array): string {
  if (first === 0xff || second === 0) return 'utf-16le';
  if (first === 0xfe || first === 0) return 'utf-16be';
  return 'utf-8';
}

async function decrypt(kit: SealedKit, passphrase: string): Promise<Uint8Array> {
  const subtle = webCrypto();
  // The passphrase is not normalised, because the wallet that seals kits does not normalise it.
  const secret = await subtle.importKey('raw', Uint8Array.from(utf8(passphrase)), 'PBKDF2', false, ['deriveKey']);
  const derivation = { name: 'PBKDF2', hash: 'SHA-256', salt: fromHex(kit.salt), iterations: kit.iterations };
  const key = await subtle.deriveKey(derivation, secret, { name: 'AES-GCM', length: 256 }, false, ['decrypt']);
  try {
    return new Uint8Array(await subtle.decrypt({ name: 'AES-GCM', iv: fromHex(kit.iv) }, key, fromHex(kit.ciphertext)));
  } catch {
    if (passphrase === '') throw new InvalidKeyError('the recovery kit is sealed, so it needs its passphrase');
    throw new InvalidKeyError('the passphrase is wrong, or the recovery kit is damaged');
  }
}
