import assert from 'node:assert/strict';
import { readFileSync } from 'node:fs';
import { after, test } from 'node:test';
import { createScanner, NotRetainedError, StealthscanError } from 'stealthscan';
import {
  chainFor,
  collect,
  command,
  failure,
  ids,
  relayTo,
  run,
  serve,
  sleep,
  temporaryFolder,
} from './support/helpers.js';

const chain = await chainFor({ after }, { recipients: 3, payments: 27, 'page-limit': 200 });
const scanner = await createScanner();
const scan = (options) => collect(scanner.scan({ ...chain.options, ...options }));
after(() => scanner.close());

test("finds every sender's payments for several recipients, as the command line prints them", async () => {
  assert.equal(scanner.workers, 0);
  assert.deepEqual(await scan(), chain.payments);
  assert.deepEqual(await scan({ sequential: true }), chain.payments);
});

for (const workers of [0, 2]) {
  test(`several scans share a scanner with ${workers} workers, each with its own keys`, async (t) => {
    const shared = await createScanner({ workers });
    t.after(() => shared.close());
    const found = await Promise.all(chain.keys.map((keys) => collect(shared.scan({ ...chain.options, keys }))));
    const expected = chain.keys.map((key) => chain.payments.filter((match) => match.metaAddress === key.metaAddress));
    assert.deepEqual(found, expected);
  });
}

test('ranges are inclusive, by ledger and by date', async () => {
  const wanted = chain.payments.slice(5, 12);
  const [first, last] = [wanted[0], wanted.at(-1)];
  assert.deepEqual(await scan({ fromLedger: first.ledger, toLedger: last.ledger }), wanted);
  const dated = ids(await scan({ fromTime: new Date(first.ledgerClosedAt), toTime: new Date(last.ledgerClosedAt) }));
  assert.deepEqual(
    dated.filter((id) => id >= first.id && id <= last.id),
    ids(wanted),
  );
  assert.ok(dated.length < chain.payments.length);
});

test('tags narrows what is found', async () => {
  const found = await scan({ tags: 'legacy' });
  assert.ok(found.length > 0 && found.length < chain.payments.length);
  assert.deepEqual(await scan({ tags: 'ignore' }), chain.payments);
});

test('progress ends with the range, the counts and the times', async () => {
  let last;
  const spans = [];
  const onProgress = (progress) => {
    last = progress;
  };
  for await (const _ of scanner.scan({ ...chain.options, onProgress, onSpan: (span) => spans.push(span) }))
    await sleep(2);
  assert.deepEqual(
    [last.fromLedger, last.toLedger, last.completeLedger, last.matches],
    [chain.oldestLedger, chain.latestLedger, chain.latestLedger, chain.payments.length],
  );
  assert.ok(last.announcements >= 2000);
  for (const field of ['elapsedMs', 'waitingMs', 'decodingMs', 'matchingMs', 'handlingMs', 'ledgersPerSecond']) {
    assert.ok(last[field] > 0, field);
  }
  assert.ok(last.waitingMs + last.handlingMs <= last.elapsedMs);
  assert.deepEqual(new Set(spans.map((span) => span.kind)), new Set(['request', 'matching']));
  assert.ok(spans.every(({ startMs, endMs }) => startMs >= 0 && startMs <= endMs));
});

test('a checkpoint never passes a match that the loop has not finished with', async (t) => {
  const slow = await chainFor(t, { payments: 12, announcements: 600, 'page-limit': 50, latency: '40ms' });
  const finished = [];
  const checkpoints = [];
  let saving = false;
  const onCheckpoint = async (checkpoint) => {
    saving = true;
    checkpoints.push({ checkpoint, finished: [...finished] });
    await sleep(3);
    saving = false;
  };
  for await (const match of scanner.scan({ ...slow.options, concurrency: 1, onCheckpoint })) {
    assert.equal(saving, false);
    await sleep(10);
    finished.push(match.id);
  }
  assert.ok(checkpoints.length > 1);
  for (const saved of [checkpoints[0], checkpoints[checkpoints.length >> 1], checkpoints.at(-1)]) {
    assert.ok(!saved.checkpoint.includes(slow.keys[0].viewingKey));
    const rest = ids(await scan({ ...slow.options, checkpoint: saved.checkpoint }));
    assert.deepEqual([...new Set([...saved.finished, ...rest])], ids(slow.payments));
    if (saved === checkpoints.at(-1)) assert.deepEqual(rest, []);
  }
});

test('a checkpoint for other keys, or a damaged one, is refused', async () => {
  const saved = [];
  await scan({ onCheckpoint: (checkpoint) => saved.push(checkpoint) });
  await assert.rejects(scan({ keys: chain.keys[0], checkpoint: saved.at(-1) }), { name: 'InvalidCheckpointError' });
  await assert.rejects(scan({ checkpoint: saved.at(-1).slice(0, -9) }), { code: 'invalid_checkpoint' });
});

test("the command line's checkpoint resumes here", async () => {
  const state = `${temporaryFolder()}/state`;
  const source = ['--rpc', chain.rpc, '--contract', chain.contracts[0], '--engine', 'native'];
  await run(command, ['scan', '--keys', chain.keyFile, ...source, '--state', state, '--to', chain.payments[9].ledger]);
  assert.deepEqual(await scan({ checkpoint: readFileSync(state, 'utf8') }), chain.payments.slice(10));
});

test('follow reports a payment in a ledger that closes later', async (t) => {
  const live = await chainFor(t, { interval: '200ms', announcements: 100 });
  let caughtUpAt = Infinity;
  const onProgress = ({ following, toLedger }) => {
    if (following) caughtUpAt = Math.min(caughtUpAt, toLedger);
  };
  for await (const match of scanner.scan({ ...live.options, follow: true, onProgress })) {
    if (match.ledger > caughtUpAt) return;
  }
  assert.fail('the scan ended');
});

test('a start that the node has dropped is an error that names the ledgers', async () => {
  const error = await failure(scan({ fromLedger: chain.oldestLedger - 10 }));
  assert.ok(error instanceof NotRetainedError && error instanceof StealthscanError);
  assert.deepEqual(
    [error.code, error.missingFrom, error.missingTo, error.oldestLedger],
    ['not_retained', chain.oldestLedger - 10, chain.oldestLedger - 1, chain.oldestLedger],
  );
});

test('the requests are the same whatever the keys', async (t) => {
  const requests = [];
  for (const keys of chain.keys.slice(0, 2)) {
    const site = await serve(t, relayTo(chain));
    await scan({ keys, rpc: site.url, sequential: true });
    requests.push(site.requests.map((request) => request.body));
  }
  assert.deepEqual(requests[0], requests[1]);
});

test("a callback's error ends the scan", async () => {
  const reason = new Error('the disk is full');
  const fail = () => {
    throw reason;
  };
  for (const options of [{ onCheckpoint: async () => fail() }, { onProgress: fail }, { onSpan: fail }]) {
    assert.equal(await failure(scan(options)), reason);
  }
});
