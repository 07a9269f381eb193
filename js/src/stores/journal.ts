// The text of a file store: a header, and then a line for each write.
//
//   stealthscan inbox VERSION ID BASE
//   CHECKSUM [[key, value or null], …]
//
// ID is new each time the file is rewritten. The first BASE lines were written with the header, so they must be there.
// A checksum also covers the one before it. Bytes after the last newline are a write that a crash cut short.
import { InvalidStoreError } from '../errors.js';
import type { Changes } from '../inbox/records.js';
import { builtin } from '../platform.js';
import { shareThread } from '../turns.js';
import { applyChanges } from './memory.js';

const VERSION = 1;
const CHECKSUM_SIZE = 16;
const NEWLINE = 10;
/** About the size of a rewritten file's lines, so that no one line holds the thread. */
const LINE_WEIGHT = 256 << 10;
/** About what a record's punctuation and checksum take. */
const RECORD_OVERHEAD = 24;
/** So that a small file is not rewritten every few writes. */
const SPARE_WEIGHT = 64 << 10;

export const MAX_HEADER_SIZE = 128;

const weightOf = (key: string, value: string | null): number => key.length + (value?.length ?? 0) + RECORD_OVERHEAD;

export class Journal {
  readonly records = new Map<string, string>();
  readonly header: string;
  /** The bytes of the header and of the whole lines. */
  size: number;
  #checksum: string;
  #lines = 0;
  #liveWeight = 0;
  #totalWeight = 0;
  readonly #baseLines: number;

  /** Takes the start of a file. */
  constructor(path: string, start: string) {
    const version = /^stealthscan inbox (\d+)\s/.exec(start)?.[1];
    if (!version) throw new InvalidStoreError(`${path} is not a file that fileStore wrote. Use another path`);
    if (Number(version) > VERSION) throw new InvalidStoreError(`${path} is of a newer version. Update stealthscan`);
    const [header, baseLines] = /^stealthscan inbox 1 [0-9a-f-]+ (\d+)\n/.exec(start) ?? [];
    if (!header) throw damaged(path);
    this.header = this.#checksum = header;
    this.size = header.length;
    this.#baseLines = Number(baseLines);
  }

  /** Makes a journal of these records alone, and passes its text to `write` in pieces. */
  static async of(
    path: string,
    records: Map<string, string>,
    write: (text: string) => Promise<void>,
  ): Promise<Journal> {
    const lines: Changes[] = [[]];
    let weight = 0;
    for (const record of records) {
      if (weight > LINE_WEIGHT * lines.length) lines.push([]);
      lines.at(-1)?.push(record);
      weight += weightOf(...record);
    }
    const id = builtin('node:crypto').randomUUID();
    const journal = new Journal(path, `stealthscan inbox ${VERSION} ${id} ${lines.length}\n`);
    await write(journal.header);
    for (const changes of lines) await journal.append(changes, write);
    return journal;
  }

  /** Whether most of it is records that were since replaced or deleted. */
  get isWasteful(): boolean {
    return this.#totalWeight > 2 * this.#liveWeight + SPARE_WEIGHT;
  }

  /** Takes the file's bytes from `size` on. */
  async replay(path: string, bytes: Buffer): Promise<void> {
    for (let at = 0, end = bytes.indexOf(NEWLINE); end >= 0; at = end + 1, end = bytes.indexOf(NEWLINE, at)) {
      const body = bytes.subarray(at + CHECKSUM_SIZE + 1, end);
      const checksum = this.#checksumOf(body);
      if (bytes.toString('latin1', at, at + CHECKSUM_SIZE + 1) !== `${checksum} `) throw damaged(path);
      this.#apply(JSON.parse(body.toString()), checksum, end + 1 - at);
      await shareThread();
    }
    if (this.#lines < this.#baseLines) throw damaged(path);
  }

  /** Passes a line to `write`, and takes the changes if that succeeds. */
  async append(changes: Changes, write: (text: string) => Promise<void>): Promise<void> {
    const body = JSON.stringify(changes);
    const checksum = this.#checksumOf(body);
    const line = `${checksum} ${body}\n`;
    await write(line);
    this.#apply(changes, checksum, builtin('node:buffer').Buffer.byteLength(line));
  }

  #checksumOf(body: string | Uint8Array): string {
    const hash = builtin('node:crypto').createHash('sha256');
    return hash.update(this.#checksum).update(body).digest('hex').slice(0, CHECKSUM_SIZE);
  }

  #apply(changes: Changes, checksum: string, size: number): void {
    for (const [key, value] of changes) {
      const old = this.records.get(key);
      if (old !== undefined) this.#liveWeight -= weightOf(key, old);
      if (value !== null) this.#liveWeight += weightOf(key, value);
      this.#totalWeight += weightOf(key, value);
    }
    applyChanges(this.records, changes);
    this.#checksum = checksum;
    this.#lines++;
    this.size += size;
  }
}

function damaged(path: string): InvalidStoreError {
  return new InvalidStoreError(`${path} is damaged. Restore it from a backup, or use a new file and keep this one`);
}
