// What an inbox finds, and how it outlasts its sources.
import assert from 'node:assert/strict';
import { after, test } from 'node:test';
import { createScanner, memoryStore } from 'stealthscan';
import { ask, chainFor, collect, failure, relayTo, serve, until } from './support/helpers.js';
import { addresses, openInbox, paidTo, sync } from './support/inbox.js';

const chain = await chainFor({ after }, { recipients: 2 });
const [alice, bob] = chain.keys;
const wholeChain = [[chain.firstLedger, chain.latestLedger]];
const fromTheStart = { since: chain.firstLedger };

async function syncedStore(t) {
  const store = memoryStore();
  const inbox = await openInbox(t, chain, { store });
  await sync(inbox, chain.keys);
  await inbox.close();
  return store;
}

/** Serves a chain with its replies edited. */
const serveEdited = (t, edit) => serve(t, async ({ body }, response) => response.end(edit(await ask(chain, body))));

for (const workers of [0, 2]) {
  test(`it finds every payment, newest first, with ${workers} workers`, async (t) => {
    const { payments, tip, ...rest } = await sync(await openInbox(t, chain, { workers }), chain.keys, fromTheStart);
    assert.deepEqual(
      payments.map(({ announcements, ...fields }) => ({ ...fields, firstId: announcements[0] })),
      chain.payments.map((match) => ({ ...match, time: match.ledgerClosedAt, firstId: match.id })).reverse(),
    );
    assert.equal(tip.ledger, chain.latestLedger);
    const coveredSince = chain.payments[0].ledgerClosedAt;
    const recipients = chain.keys.map(({ metaAddress }) => ({
      metaAddress,
      covered: wholeChain,
      gaps: [],
      coveredSince,
    }));
    assert.deepEqual(rest, { state: 'synced', progress: 1, owed: 0, warnings: [], recipients });
  });

  test(`keys come and go, with ${workers} workers`, async (t) => {
    const store = memoryStore();
    const inbox = await openInbox(t, chain, { store, workers });
    assert.deepEqual(addresses((await sync(inbox, alice)).payments), paidTo(chain, alice));
    await assert.rejects(inbox.add([bob, { ...alice, viewingKey: bob.viewingKey }]), { code: 'invalid_key' });
    await inbox.add(bob);
    await inbox.remove(alice.metaAddress);
    await inbox.synced();
    assert.deepEqual(addresses(inbox.snapshot().payments), paidTo(chain, bob));
    const stored = JSON.stringify([...(await store.read())]);
    assert.ok([...paidTo(chain, alice), bob.viewingKey].every((text) => !stored.includes(text)));

    await Promise.all([inbox.add(alice), inbox.remove(alice.metaAddress), inbox.add(alice), inbox.synced()]);
    assert.deepEqual(addresses(inbox.snapshot().payments), paidTo(chain));
  });
}

test('it follows a growing chain', async (t) => {
  const growing = await chainFor(t, { interval: '100ms', ledgers: 100, announcements: 50 });
  const inbox = await openInbox(t, growing);
  const { tip } = await sync(inbox, growing.keys);
  await until(() => inbox.snapshot().tip.ledger > tip.ledger, 'the tip moves');
});

test('since takes a ledger, a date or now, and a start only moves earlier', async (t) => {
  const middle = chain.payments[4];
  const later = addresses(chain.payments.slice(4)).reverse();
  const byDate = await sync(await openInbox(t, chain), chain.keys, { since: new Date(middle.ledgerClosedAt) });
  assert.deepEqual(addresses(byDate.payments), later);

  const inbox = await openInbox(t, chain);
  const found = async (since) => addresses((await sync(inbox, chain.keys, { since })).payments);
  assert.ok((await found('now')).length <= 1);
  assert.deepEqual(await found(middle.ledger), later);
  assert.deepEqual(await found('now'), later);
  assert.deepEqual(await found('earliest'), paidTo(chain));
});

test('a reopened inbox shows a recipient only once its key is added, and fetches no history', async (t) => {
  const site = await serve(t, relayTo(chain));
  const inbox = await openInbox(t, chain, { store: await syncedStore(t), rpc: site.url });
  assert.deepEqual([inbox.snapshot().payments, inbox.snapshot().recipients], [[], []]);
  await inbox.add(alice);
  assert.deepEqual(addresses(inbox.snapshot().payments), paidTo(chain, alice));
  await inbox.synced();
  const starts = site.requests.map(({ body }) => JSON.parse(body).params?.startLedger);
  assert.ok(starts.every((start) => !(start < chain.latestLedger)));
});

test('a gap makes it incomplete, until packs fill it with estimated times', async (t) => {
  const trimmed = await chainFor(t, { retention: 50_000 });
  const store = memoryStore();
  const inbox = await openInbox(t, trimmed, { store });
  const error = await failure(sync(inbox, trimmed.keys, { since: trimmed.firstLedger }));
  assert.equal(error.code, 'missing_ledgers');
  assert.match(error.message, /give `packs`/);
  const { state, recipients, payments } = inbox.snapshot();
  assert.deepEqual([state, recipients[0].gaps], ['incomplete', [[trimmed.firstLedger, trimmed.oldestLedger - 1]]]);
  const retained = trimmed.payments.filter(({ ledger }) => ledger >= trimmed.oldestLedger);
  assert.deepEqual(addresses(payments), addresses(retained).reverse());
  await inbox.close();

  const filled = await sync(await openInbox(t, trimmed, { store, packs: trimmed.packs }), trimmed.keys);
  assert.deepEqual([filled.state, filled.recipients[0].gaps], ['synced', []]);
  assert.deepEqual(addresses(filled.payments), paidTo(trimmed));
  assert.equal(filled.payments.filter((payment) => payment.timeIsEstimate).length, 9 - retained.length);
});

test('it is offline through an outage, and then catches up', async (t) => {
  let down = true;
  const site = await serve(t, (request, response) =>
    down ? response.writeHead(503).end() : relayTo(chain)(request, response),
  );
  const inbox = await openInbox(t, chain, { rpc: site.url, timeoutMs: 1000 });
  const syncing = sync(inbox, chain.keys, fromTheStart);
  await until(() => inbox.snapshot().state === 'offline', 'it is offline');
  assert.ok(inbox.snapshot().warnings.some(({ code }) => code === 'no_progress'));
  down = false;
  const { state, warnings, payments } = await syncing;
  assert.deepEqual([state, warnings, addresses(payments)], ['synced', [], paidTo(chain)]);
});

const otherChains = {
  chain_reset: async (t) => (await chainFor(t, { ledgers: 1000, announcements: 20 })).rpc,
  wrong_network: async (t) => (await serveEdited(t, (reply) => reply.replace(chain.passphrase, 'another'))).url,
};

for (const [code, start] of Object.entries(otherChains)) {
  test(`${code} fails the inbox, which erases nothing and still shows its payments`, async (t) => {
    const store = await syncedStore(t);
    const inbox = await openInbox(t, chain, { store, rpc: await start(t) });
    await assert.rejects(sync(inbox, chain.keys), { code, message: /store/ });
    const { state, error, payments } = inbox.snapshot();
    assert.deepEqual([state, error.code, addresses(payments)], ['failed', code, paidTo(chain)]);
    await inbox.close();
    const reopened = await openInbox(t, chain, { store });
    await reopened.add(chain.keys);
    assert.deepEqual(reopened.snapshot().payments, payments);
  });
}

test('a store for other tags is refused and left alone', async (t) => {
  const store = await syncedStore(t);
  const before = await store.read();
  await assert.rejects(openInbox(t, chain, { store, tags: 'public' }), { name: 'InvalidStoreError' });
  assert.deepEqual(await store.read(), before);
});

test('an announcer that does not exist is a warning', async (t) => {
  const inbox = await openInbox(t, chain, { contracts: 'CCJLJ2QRBJAAKIG6ELNQVXLLWMKKWVN5O2FKWUETHZGMPAD4MHK7WVWL' });
  await sync(inbox, alice);
  await until(() => inbox.snapshot().warnings.some(({ code }) => code === 'announcer_missing'), 'it warns');
});

test('passphrase pins the network of a scan and of an inbox', async (t) => {
  const scanner = await createScanner();
  t.after(() => scanner.close());
  const uses = [
    async (options) => (await collect(scanner.scan({ ...chain.options, ...options }))).length,
    async (options) => (await sync(await openInbox(t, chain, options), chain.keys)).payments.length,
  ];
  for (const use of uses) {
    assert.equal(await use({ passphrase: chain.passphrase }), chain.payments.length);
    await assert.rejects(use({ passphrase: 'another' }), { code: 'wrong_network' });
    for (const options of [{ passphrase: '' }, { passphrase: chain.passphrase, network: 'testnet' }]) {
      await assert.rejects(use(options), { code: 'invalid_argument', message: /passphrase/ });
    }
  }
});

test('a checkpoint and its matches move in with no rescan and no handover', async (t) => {
  const scanner = await createScanner();
  t.after(() => scanner.close());
  let checkpoint;
  const toLedger = chain.payments[4].ledger;
  const matches = await collect(
    scanner.scan({ ...chain.options, toLedger, onCheckpoint: (text) => (checkpoint = text) }),
  );

  const site = await serve(t, relayTo(chain));
  const handed = [];
  const inbox = await openInbox(t, chain, { rpc: site.url, onPayment: (payment) => handed.push(payment) });
  await assert.rejects(inbox.add(chain.keys, { checkpoint }), { code: 'invalid_argument', message: /matches/ });
  await assert.rejects(inbox.add(alice, { checkpoint, matches: [] }), { code: 'invalid_checkpoint' });
  const { payments, recipients } = await sync(inbox, chain.keys, { checkpoint, matches });
  assert.deepEqual([addresses(payments), recipients[0].covered], [paidTo(chain), wholeChain]);
  assert.ok(site.requests.every(({ body }) => !(JSON.parse(body).params?.startLedger < toLedger)));
  await until(() => inbox.snapshot().owed === 0, 'nothing is owed');
  assert.deepEqual(addresses(handed).sort(), addresses(chain.payments.slice(5)).sort());
});

test('a repeated announcement adds an id and no payment', async (t) => {
  const [first, second] = chain.payments;
  const params = { startLedger: first.ledger, endLedger: first.ledger + 1, filters: [] };
  const { result } = JSON.parse(
    await ask(chain, JSON.stringify({ jsonrpc: '2.0', id: 1, method: 'getEvents', params })),
  );
  const { topic, value } = result.events.find(({ id }) => id === first.id);
  const site = await serveEdited(t, (reply) =>
    JSON.stringify(JSON.parse(reply), (_, part) => (part?.id === second.id ? { ...part, topic, value } : part)),
  );
  const { payments } = await sync(await openInbox(t, chain, { rpc: site.url }), chain.keys);
  assert.equal(payments.length, chain.payments.length - 1);
  assert.deepEqual(payments.at(-1), { ...first, time: first.ledgerClosedAt, announcements: [first.id, second.id] });
});

test('a payment is owed until onPayment accepts it, across a restart', async (t) => {
  const store = memoryStore();
  const [refused, ...others] = paidTo(chain);
  const accepted = [];
  const first = await openInbox(t, chain, {
    store,
    async onPayment({ stealthAddress }) {
      if (stealthAddress === refused) throw new Error('the till is shut');
      accepted.push(stealthAddress);
    },
  });
  await sync(first, chain.keys, fromTheStart);
  await until(() => first.snapshot().owed === 1 && first.snapshot().warnings.length > 0, 'one is refused');
  assert.deepEqual(accepted.sort(), others.sort());
  assert.match(first.snapshot().warnings.find(({ code }) => code === 'handover_failed').message, /the till is shut/);
  await first.close();

  const handed = [];
  const second = await openInbox(t, chain, { store, onPayment: (payment) => handed.push(payment) });
  await sync(
    second,
    chain.keys.map((key) => ({ ...key, name: 'shop' })),
  );
  await until(() => second.snapshot().owed === 0, 'nothing is owed');
  assert.deepEqual(handed, [second.snapshot().payments[0]]);
  assert.equal(handed[0].name, 'shop');
});

test('a failed write is store_failed, and loses nothing', async (t) => {
  const store = memoryStore();
  let full = false;
  const write = async (changes) => {
    if (full) throw new DOMException('', 'QuotaExceededError');
    await store.write(changes);
  };
  const inbox = await openInbox(t, chain, { store: { ...store, write } });
  const { payments } = await sync(inbox, alice);
  full = true;
  await assert.rejects(sync(inbox, bob), { name: 'StoreFailedError', message: /QuotaExceededError/ });
  assert.equal(inbox.snapshot().error.code, 'store_failed');
  assert.equal(inbox.snapshot().payments, payments);
  await inbox.close();
  assert.deepEqual(addresses((await sync(await openInbox(t, chain, { store }), chain.keys)).payments), paidTo(chain));
});
