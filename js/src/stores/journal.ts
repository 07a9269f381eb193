// The text of a file store: a header, and then a line for each write.
//
//   stealthscan inbox VERSION ID BASE
//   CHECKSUM [[key, value or null], …]
//
// ID is new each time the file is rewritten. The first BASE lines were written with the header, so they must be there.
// A checksum also covers the one before it. A last line with no newline and a wrong checksum is a write that a crash cut
// short. White space at a line's end, as an editor or a transfer may leave, means nothing.
import { InvalidStoreError } from '../errors.js';
import type { Changes } from '../inbox/records.js';
import { builtin } from '../platform.js';
import { shareThread } from '../turns.js';

const VERSION = 1;
const CHECKSUM_SIZE = 16;
const NEWLINE = 10;
/** Tab, newline, carriage return and space. */
const WHITE_SPACE = [9, NEWLINE, 13, 32];
/** About the size of a rewritten file's lines, so that no one line holds the thread. */
const LINE_WEIGHT = 256 << 10;
/** About what a record's punctuation and checksum take. */
const RECORD_OVERHEAD = 24;
/** The waste that any file may hold, so that a small one is not rewritten every few writes. */
const SPARE_WEIGHT = 64 << 10;

/** How much of a file is in memory at once, unless one line is longer. */
const READ_SIZE = 1 << 20;

export const MAX_HEADER_SIZE = 128;

type RangeReader = (from: number, to: number) => Promise<Buffer>;

/** Estimates how many bytes a change takes in the file. */
const weightOf = (key: string, value: string | null): number => key.length + (value?.length ?? 0) + RECORD_OVERHEAD;

export class Journal {
  /** The weight of each record, after every line that has been applied. The values stay in the file, since they are large. */
  readonly weights = new Map<string, number>();
  /** The first line, exactly as the file has it. */
  readonly header: string;
  /** How many bytes of the file are accounted for: the header and the sound lines. */
  size: number;
  /** Whether those bytes end in a newline, so that a line can follow. */
  endsInNewline = true;
  /** What the next line's checksum also covers: the last line's checksum, or at first the header. */
  #checksum: string;
  /** How many lines have been applied. */
  #lines = 0;
  /** The sum of `weights`. It never exceeds `#totalWeight`. */
  #liveWeight = 0;
  /** The weight of every change in the file. */
  #totalWeight = 0;
  /** How many lines were written with the header. A file with fewer is damaged. */
  readonly #baseLines: number;

  /** Reads the header from the start of a file. `replay` reads the rest. */
  constructor(path: string, start: string) {
    const version = /^stealthscan inbox (\d+)\s/.exec(start)?.[1];
    if (!version) throw new InvalidStoreError(`${path} is not a file that fileStore wrote. Use another path`);
    if (Number(version) > VERSION) throw new InvalidStoreError(`${path} is of a newer version. Update stealthscan`);
    const [header, words, baseLines] = /^(stealthscan inbox 1 [0-9a-f-]+ (\d+))[ \t\r]*\n/.exec(start) ?? [];
    if (!header) throw damaged(path);
    this.header = header;
    this.#checksum = `${words}\n`;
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

  /** Says whether a file with this start and size is the one that was read, with perhaps more lines at its end. */
  isPrefixOf(start: string, size: number): boolean {
    return start.startsWith(this.header) && size >= this.size;
  }

  /** Whether most of the file is records that were since replaced or deleted. */
  get isWasteful(): boolean {
    return this.#totalWeight > 2 * this.#liveWeight + SPARE_WEIGHT;
  }

  /** Applies the file's lines from `size` to its end, and passes each one's changes to `take`. */
  async replay(path: string, end: number, read: RangeReader, take?: (changes: Changes) => void): Promise<void> {
    for (let length = READ_SIZE; this.size + length < end; ) {
      const bytes = await read(this.size, this.size + length);
      const wholeLines = bytes.subarray(0, bytes.lastIndexOf(NEWLINE) + 1);
      length = wholeLines.length > 0 ? READ_SIZE : 2 * length;
      await this.#applyLines(path, wholeLines, take);
    }
    await this.#applyLines(path, await read(this.size, end), take);
    if (this.#lines < this.#baseLines) throw damaged(path);
  }

  async #applyLines(path: string, bytes: Buffer, take?: (changes: Changes) => void): Promise<void> {
    let start = 0;
    while (start < bytes.length) {
      const newline = bytes.indexOf(NEWLINE, start);
      const endsInNewline = newline >= 0;
      const end = endsInNewline ? newline + 1 : bytes.length;
      const isSound = this.#applyLine(trimEnd(bytes.subarray(start, end)), take);
      if (!isSound) {
        if (endsInNewline) throw damaged(path);
        // A crash cut the last write short, so that write does not count.
        break;
      }
      this.size += end - start;
      this.endsInNewline = endsInNewline;
      start = end;
      await shareThread();
    }
  }

  /** Passes a line to `write`, and applies the changes if that succeeds. */
  async append(changes: Changes, write: (text: string) => Promise<void>): Promise<void> {
    const body = JSON.stringify(changes);
    const checksum = this.#checksumOf(body);
    const line = `${checksum} ${body}\n`;
    await write(line);
    // The caller's keys may be slices of a long text, which they would keep in memory.
    this.#apply(JSON.parse(body), checksum);
    this.size += builtin('node:buffer').Buffer.byteLength(line);
  }

  /** Applies a line if it is sound, and returns whether it was. */
  #applyLine(line: Buffer, take?: (changes: Changes) => void): boolean {
    if (line.length === 0) return true;
    const body = line.subarray(CHECKSUM_SIZE + 1);
    const checksum = this.#checksumOf(body);
    if (line.toString('latin1', 0, CHECKSUM_SIZE + 1) !== `${checksum} `) return false;
    const changes: Changes = JSON.parse(body.toString());
    this.#apply(changes, checksum);
    take?.(changes);
    return true;
  }

  #checksumOf(body: string | Uint8Array): string {
    const hash = builtin('node:crypto').createHash('sha256');
    return hash.update(this.#checksum).update(body).digest('hex').slice(0, CHECKSUM_SIZE);
  }

  #apply(changes: Changes, checksum: string): void {
    for (const [key, value] of changes) {
      const weight = weightOf(key, value);
      this.#totalWeight += weight;
      this.#liveWeight -= this.weights.get(key) ?? 0;
      if (value === null) {
        this.weights.delete(key);
      } else {
        this.weights.set(key, weight);
        this.#liveWeight += weight;
      }
    }
    this.#checksum = checksum;
    this.#lines++;
  }
}

function trimEnd(line: Buffer): Buffer {
  let end = line.length;
  while (WHITE_SPACE.includes(line[end - 1] as number)) end--;
  return line.subarray(0, end);
}

function damaged(path: string): InvalidStoreError {
  return new InvalidStoreError(`${path} is damaged. Restore it from a backup, or use a new file and keep this one`);
}
