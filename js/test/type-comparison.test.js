import assert from 'node:assert/strict';
import { cpSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { root, run, temporaryFolder } from './support/helpers.js';

const released = join(root, 'internal/compat/testdata/bc44226/types');

/** Returns what `make check-compat` would say of the released types, with some edits. */
async function breaksAfter(edits) {
  const folder = temporaryFolder();
  cpSync(released, folder, { recursive: true });
  writeFileSync(join(folder, 'package.json'), '{"type":"module"}');
  for (const [file, old, replacement] of edits) {
    const path = join(folder, `${file}.d.ts`);
    const text = readFileSync(path, 'utf8');
    assert.ok(text.includes(old), `${file} lacks ${old}`);
    writeFileSync(path, text.replace(old, replacement));
  }
  const { stdout } = await run(process.execPath, ['internal/compat/types.js', 'compare', released, folder], {
    cwd: root,
  });
  return stdout;
}

test('additions to the types pass', async () => {
  const additions = [
    ['errors', "'invalid_argument' |", "'invalid_argument' | 'untrusted' |"],
    ['scanner', 'ScannerOptions)', 'ScannerOptions, more?: number)'],
    ['types', "'auto' |", "'auto' | 'newest' |"],
    ['types', 'fromLedger?: number', "inbox?: string; fromLedger?: 'earliest' | number"],
    ['types', 'elapsedMs: number;', 'elapsedMs: number; lastLedgerTime: string;'],
    ['types', '(message: string)', '(message: string, warning: { code: string })'],
    ['types', 'close():', 'pause(): void; close():'],
    ['wraith/index', 'export { pipeline }', 'export { pipeline, pipeline as prefetch }'],
  ];
  assert.equal(await breaksAfter(additions), '');
});

test('removals and narrowings fail', async () => {
  const breaks = [
    ['errors', 'readonly oldestLedger?', 'readonly firstLedger?', /oldestLedger is gone/],
    ['types', "'request' | 'matching'", "'request'", /kind was/],
    ['index', 'export { SIGNING_MESSAGE }', 'export type { SIGNING_MESSAGE }', /SIGNING_MESSAGE is gone/],
    ['index', 'export type { ModuleSource }', 'export type {}', /ModuleSource is gone/],
    ['types', " | 'legacy'", '', /tags was/],
    ['types', 'sequential?:', 'serial?:', /sequential is gone/],
    ['types', 'follow?:', 'follow:', /follow is now required/],
    ['types', 'rpc?: string | URL |', 'rpc?: string |', /rpc was/],
    ['types', 'contractId: string', 'contractId?: string', /contractId was/],
    ['types', 'retries: number', 'retries: number | null', /retries was/],
    [
      'types',
      'createPayment(metaAddress: string',
      'createPayment(metaAddress: Lowercase<string>',
      /\(metaAddress\) was/,
    ],
    ['types', 'close()', 'close(force: boolean)', /close needs more arguments/],
    ['wraith/index', 'export { pipeline }', 'export {}', /wraith\.pipeline is gone/],
    ['wraith/types', 'viewTag: number', 'viewTag: bigint', /viewTag was/],
  ];
  const report = await breaksAfter(breaks);
  for (const [, , , expected] of breaks) assert.match(report, expected);
});
