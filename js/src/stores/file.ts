// A store in a file that is only ever appended to or replaced whole, so that a reader needs no lock.
import type { FileHandle } from 'node:fs/promises';
import { Serial } from '../async.js';
import { InvalidArgumentError, StoreFailedError, UnsupportedError } from '../errors.js';
import type { Changes } from '../inbox/records.js';
import { DELIVER_ALONE, type SharedStore, WRITE_AFRESH } from '../inbox/sharing.js';
import type { Store } from '../inbox/types.js';
import { builtin, node } from '../platform.js';
import { codeOf, withLock, withLongLock } from './file-lock.js';
import { Journal, MAX_HEADER_SIZE } from './journal.js';
import { applyChanges } from './memory.js';

/** Makes a store in a file of mode 0600, in Node. The first write creates the file, in a folder that must exist. */
export function fileStore(path: string | URL): Store {
  if (!node) throw new UnsupportedError('fileStore needs Node. In a browser, use indexedDbStore(name)');
  const isFileUrl = path instanceof URL && path.protocol === 'file:';
  const text = isFileUrl ? builtin('node:url').fileURLToPath(path) : path;
  if (typeof text !== 'string' || text === '') throw new InvalidArgumentError('fileStore takes a path or a file: URL');
  const absolute = builtin('node:path').resolve(text);
  const file = new StoreFile(absolute);
  const operations = new Serial();
  const store: SharedStore = {
    read: () => operations.run(() => file.read()),
    write: (changes) => operations.run(() => file.write(changes)),
    [WRITE_AFRESH]: (changes) => operations.run(() => file.writeAfresh(changes)),
    async [DELIVER_ALONE](receipts, signal, task) {
      await withLongLock(`${await realPath(absolute)}.delivery`, signal, async () =>
        task(await operations.run(() => file.hasAny(receipts))),
      );
    },
  };
  return store;
}

/** The file behind a store. Its reads and writes must not overlap. */
class StoreFile {
  readonly #path: string;
  /** The file as it was last seen. */
  #journal: Journal | undefined;

  constructor(path: string) {
    this.#path = path;
  }

  async read(): Promise<Map<string, string>> {
    const records = new Map<string, string>();
    this.#journal = undefined;
    await this.#catchUp(await realPath(this.#path), (changes) => applyChanges(records, changes));
    return records;
  }

  async write(changes: Changes): Promise<void> {
    const path = await realPath(this.#path);
    await withLock(path, async (claim) => {
      const journal = await this.#catchUp(path);
      if (!journal) return this.#rewrite(path, claim, changes);
      await journal.append(changes, (line) => append(path, claim, line));
      // The changes are stored already, so a failed rewrite, as on a disk with no room for a copy, is no failed write.
      if (journal.isWasteful) await this.#rewrite(path, claim, []).catch(() => {});
    });
  }

  async writeAfresh(changes: Changes): Promise<void> {
    const path = await realPath(this.#path);
    await withLock(path, (claim) => this.#rewrite(path, claim, changes));
  }

  /** Says whether the file has any of some records now, whoever wrote that. */
  async hasAny(keys: string[]): Promise<boolean> {
    await this.#catchUp(await realPath(this.#path));
    return keys.some((key) => this.#journal?.weights.has(key));
  }

  /** Reads what was written since the last look. Returns the journal, or nothing if a write must replace the file. */
  async #catchUp(path: string, take?: (changes: Changes) => void): Promise<Journal | undefined> {
    try {
      return await withFile(path, 'r', async (file) => {
        const { size } = await file.stat();
        if (size === 0) return undefined;
        const start = (await readRange(file, 0, MAX_HEADER_SIZE)).toString('latin1');
        const journal = this.#journal?.isPrefixOf(start, size) ? this.#journal : new Journal(path, start);
        await journal.replay(path, size, (from, to) => readRange(file, from, to), take);
        this.#journal = journal;
        const canAppend = journal.size === size && journal.endsInNewline;
        return canAppend ? journal : undefined;
      });
    } catch (thrown) {
      if (codeOf(thrown) === 'ENOENT') return undefined;
      throw thrown;
    }
  }

  /**
   * Replaces the file with one that holds its records and these changes. The new text is written into the lock's claim,
   * which is then renamed. So a crash's leftovers are cleared with the claim, and a writer that lost the lock fails.
   */
  async #rewrite(path: string, claim: string, changes: Changes): Promise<void> {
    const hadRecords = Boolean(this.#journal?.weights.size);
    const records = await this.read();
    // These changes alone would be half a store.
    if (hadRecords && !this.#journal) throw new StoreFailedError('the file was deleted while it was in use');
    applyChanges(records, changes);
    const journal = await withFile(claim, 'r+', async (file) => {
      const written = await Journal.of(path, records, (text) => file.writeFile(text));
      await file.sync();
      return written;
    });
    await builtin('node:fs/promises').rename(claim, path);
    this.#journal = journal;
    // Not every system can sync a folder.
    await withFile(builtin('node:path').dirname(path), 'r', (folder) => folder.sync()).catch(() => {});
  }
}

async function append(path: string, claim: string, line: string): Promise<void> {
  const { constants, utimes } = builtin('node:fs/promises');
  await withFile(path, constants.O_WRONLY | constants.O_APPEND, async (file) => {
    // This renews the lock, and fails if it was lost.
    await utimes(claim, new Date(), new Date());
    await file.writeFile(line);
    await file.datasync();
  });
}

/** Follows links, so that every name of a file shares its lock, and a rewrite keeps the link. */
async function realPath(path: string): Promise<string> {
  const { readlink, realpath } = builtin('node:fs/promises');
  const { basename, dirname, resolve } = builtin('node:path');
  try {
    return await realpath(path);
  } catch (thrown) {
    if (codeOf(thrown) !== 'ENOENT') throw thrown;
    // The file does not exist yet, though its name may be a link to where it will be.
    const folder = await realpath(dirname(path)).catch((cause) => {
      if (codeOf(cause) === 'ENOENT') throw new Error("the file's folder does not exist", { cause });
      throw cause;
    });
    const target = await readlink(path).catch(() => basename(path));
    return resolve(folder, target);
  }
}

async function withFile<T>(path: string, flags: string | number, task: (file: FileHandle) => Promise<T>): Promise<T> {
  const file = await builtin('node:fs/promises').open(path, flags);
  try {
    return await task(file);
  } finally {
    await file.close();
  }
}

async function readRange(file: FileHandle, from: number, to: number): Promise<Buffer> {
  const bytes = builtin('node:buffer').Buffer.allocUnsafe(to - from);
  let filled = 0;
  while (filled < bytes.length) {
    const { bytesRead } = await file.read(bytes, filled, bytes.length - filled, from + filled);
    if (bytesRead === 0) break;
    filled += bytesRead;
  }
  return bytes.subarray(0, filled);
}
