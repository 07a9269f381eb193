import assert from 'node:assert/strict';
import { after, test } from 'node:test';
import { setImmediate as turn } from 'node:timers/promises';
import * as wraith from 'stealthscan/wraith';
import {
  bytes,
  chainFor,
  collect,
  failure,
  hex,
  never,
  serveThenHang,
  until,
  watchInstances,
} from './support/helpers.js';

const { fetchAnnouncementsStream, pipeline } = wraith;
await wraith.init();
const chain = await chainFor({ after }, { 'page-limit': 200 });
const keys = wraith.deriveStealthKeys(new Uint8Array(64).fill(1));
const sent = wraith.generateStealthAddress(keys.spendingPubKey, keys.viewingPubKey);
const payment = {
  schemeId: 2,
  stealthAddress: sent.stealthAddress,
  ephemeralPubKey: hex(sent.ephemeralPubKey),
  metadata: hex([sent.viewTag]),
};

const scanWith = (scan) => (source, window) =>
  scan(source, keys.viewingKey, keys.spendingPubKey, keys.spendingScalar, { window });
const pipelined = scanWith(wraith.scanAnnouncementsStream);
const sequential = scanWith(wraith.scanAnnouncementsStreamSequential);

/** A source of payments, numbered by ledger, that runs `then` after the last one. */
function counted(count, then = () => {}) {
  const source = (async function* () {
    try {
      while (source.pulled < count) yield { ...payment, ledger: source.pulled++ };
      await then();
    } finally {
      source.returned = true;
    }
  })();
  return Object.assign(source, { pulled: 0, returned: false });
}

async function settle() {
  for (let turns = 0; turns < 10; turns++) await turn();
}

for (const [name, read] of Object.entries({ pipeline, pipelined, sequential })) {
  test(`${name} keeps the order, at any window`, async () => {
    for (const window of [0, 1, 7, 300, Infinity]) {
      const ledgers = (await collect(read(counted(40), window))).map((item) => item.ledger);
      assert.deepEqual(ledgers, [...Array(40).keys()]);
    }
    assert.deepEqual(await collect(read(counted(0), 4)), []);
  });

  test(`${name} reads only so far ahead of a paused consumer, who can then leave`, async () => {
    const source = counted(Infinity);
    for await (const _ of read(source, 8)) {
      await settle();
      assert.equal(source.pulled, { pipeline: 9, pipelined: 16, sequential: 8 }[name]);
      break;
    }
    assert.ok(source.returned);
  });

  test(`${name} throws the source's error after what came before it`, async () => {
    const reason = new Error('the source broke');
    const seen = [];
    assert.equal(
      await failure(
        collect(
          read(
            counted(11, () => Promise.reject(reason)),
            8,
          ),
          seen,
        ),
      ),
      reason,
    );
    assert.equal(seen.length, 11);
  });

  test(`${name} can be left while the source hangs, even with a next() waiting`, async (t) => {
    const source = { [Symbol.asyncIterator]: () => source, next: never, return: t.mock.fn(never) };
    const items = read(source, 8);
    const next = items.next();
    await items.return();
    assert.equal((await next).done, true);
    assert.equal(source.return.mock.callCount(), 1);
  });
}

test('the scan never waits to fill a batch', async () => {
  const matches = pipelined(counted(1, never), 1000);
  assert.equal((await matches.next()).value.ledger, 0);
  await matches.return();
});

test('the next page is asked for before this one is scanned, in one batch', async (t) => {
  let events;
  watchInstances(t, (exports) => ({
    match_list(tags, size) {
      events.push(`scan ${size / 124}`);
      return exports.match_list(tags, size);
    },
  }));
  async function* pages() {
    for (const page of [1, 2]) {
      events.push(`read ${page}`);
      await settle();
      yield* counted(20);
    }
  }
  events = [];
  await collect(pipelined(pages(), 20));
  assert.deepEqual(events, ['read 1', 'read 2', 'scan 20', 'scan 20']);
  events = [];
  await collect(sequential(pages(), 20));
  assert.deepEqual(events, ['read 1', 'scan 20', 'read 2', 'scan 20']);
});

const fetchAll = (options) =>
  collect(fetchAnnouncementsStream('stellar', chain.rpc, { contracts: chain.contracts, ...options }));
const all = await fetchAll();

test("fetchAnnouncementsStream yields the whole week in the SDK's shape, and a scan of it finds every payment", async () => {
  assert.ok(all.length >= 2000);
  const layout2 = all.find((item) => 'viewTagBucket' in item);
  assert.deepEqual(Object.keys(layout2), [
    'schemeId',
    'stealthAddress',
    'caller',
    'ephemeralPubKey',
    'metadata',
    'ledger',
    'viewTagBucket',
  ]);
  assert.deepEqual([layout2.caller, layout2.viewTagBucket], [chain.contracts[0], bytes(layout2.metadata)[0]]);

  const source = fetchAnnouncementsStream('stellar', {
    sorobanUrl: chain.rpc,
    contracts: chain.contracts,
    viewTagBuckets: [1],
  });
  const { spendingPubKey } = wraith.decodeStealthMetaAddress(chain.keys[0].metaAddress);
  const matches = await collect(
    wraith.scanAnnouncementsStream(source, bytes(chain.keys[0].viewingKey), spendingPubKey, 1n),
  );
  const addresses = (items) => items.map((item) => item.stealthAddress);
  assert.deepEqual([...new Set(addresses(matches))], addresses(chain.payments));
});

test('its ranges exclude their end, and a cursor overrides their start', async () => {
  const [from, to] = [chain.payments[2], chain.payments[5]];
  const between = all.filter(({ ledger }) => ledger >= from.ledger && ledger < to.ledger);
  assert.deepEqual(await fetchAll({ fromLedger: from.ledger, toLedger: to.ledger, parallelism: 2 }), between);
  assert.deepEqual(
    await fetchAll({ fromTimestamp: new Date(from.ledgerClosedAt), toTimestamp: new Date(to.ledgerClosedAt) }),
    between,
  );
  assert.deepEqual(await fetchAll({ fromLedger: to.ledger, toLedger: to.ledger }), []);
  const index = all.findIndex((item) => item.stealthAddress === from.stealthAddress);
  assert.deepEqual(await fetchAll({ cursor: from.id, fromLedger: 1 }), all.slice(index + 1));
});

test('onWarning hears of an announcer that does not exist', async () => {
  const warnings = [];
  assert.deepEqual(
    await wraith.fetchAnnouncements('stellar', chain.rpc, { onWarning: (text) => warnings.push(text) }),
    [],
  );
  assert.match(warnings.join(), /contract/);
});

test('includeV1 and includeV2 choose the layouts', async () => {
  assert.deepEqual(
    await fetchAll({ includeV1: false }),
    all.filter((item) => 'viewTagBucket' in item),
  );
  assert.deepEqual(
    await fetchAll({ includeV2: false }),
    all.filter((item) => !('viewTagBucket' in item)),
  );
});

test('a start that the node has dropped is a RetentionExceededError', async () => {
  const error = await failure(fetchAll({ fromLedger: 5 }));
  assert.ok(error instanceof wraith.RetentionExceededError);
  assert.deepEqual([error.requestedLedger, error.oldestAvailableLedger], [5, chain.oldestLedger]);
});

test('leaving a scan of it, or aborting it, closes its requests', async (t) => {
  const site = await serveThenHang(t, chain);
  const controller = new AbortController();
  for (const stop of [(items) => items.return(), () => controller.abort()]) {
    site.hanging = 0;
    const items = pipelined(
      fetchAnnouncementsStream('stellar', site.url, { contracts: chain.contracts, signal: controller.signal }),
    );
    const next = items.next().catch((error) => error.name);
    await until(() => site.hanging > 0, 'a request hangs');
    await stop(items);
    await until(() => site.open === 0, 'every request is closed');
    assert.deepEqual(await next, controller.signal.aborted ? 'AbortError' : { done: true, value: undefined });
  }
});

test("its defaults are testnet's RPC and announcer", async (t) => {
  const realFetch = fetch;
  const { mock } = t.mock.method(globalThis, 'fetch', (_, init) => realFetch(chain.rpc, init));
  assert.deepEqual(await collect(fetchAnnouncementsStream()), []);
  assert.ok(mock.calls.every((call) => call.arguments[0] === 'https://soroban-testnet.stellar.org/'));
  assert.ok(
    mock.calls.some((call) =>
      call.arguments[1].body.includes('CCJLJ2QRBJAAKIG6ELNQVXLLWMKKWVN5O2FKWUETHZGMPAD4MHK7WVWL'),
    ),
  );
  await assert.rejects(collect(fetchAnnouncementsStream('horizen')), { code: 'invalid_argument' });
});
