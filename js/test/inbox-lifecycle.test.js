// How an inbox treats its caller: options, snapshots, listeners, keys and the end.
import assert from 'node:assert/strict';
import { createHash } from 'node:crypto';
import { getEventListeners, once } from 'node:events';
import { after, test } from 'node:test';
import { createScanner, memoryStore } from 'stealthscan';
import {
  bytes,
  chainFor,
  failure,
  never,
  relayTo,
  root,
  run,
  serve,
  startOf,
  until,
  watchInstances,
} from './support/helpers.js';
import { addresses, openInbox, paidTo, sync } from './support/inbox.js';

const chain = await chainFor({ after }, { recipients: 2 });
const [alice, bob] = chain.keys;
const { rpc, contracts } = chain;

test('a bad option is an error that names it', async (t) => {
  const openings = [
    [{ store: undefined }, /needs a store/],
    [{ store: new Map() }, /needs a store/],
    [{ keys: alice }, /no option "keys"/],
    [{ rpc: undefined }, /openInbox needs a source/],
    [{ contracts: 'CABC' }, /contract/],
    [{ onPayment: true }, /onPayment must be a function/],
  ];
  for (const [options, message] of openings) {
    await assert.rejects(openInbox(t, chain, options), { code: 'invalid_argument', message });
  }
  const inbox = await openInbox(t, chain);
  const calls = [
    ...[0, 1.5, '5', new Date('soon')].map((since) => [() => inbox.add(alice, { since }), /since must be/]),
    [() => inbox.add(alice, { fromLedger: 5 }), /no option "fromLedger"/],
    [() => inbox.add(alice, { matches: [null] }), /matches must be/],
    [() => inbox.add({ ...alice, name: 7 }), /name that is not a string/],
    [() => inbox.add([]), /keys is empty/],
    [() => inbox.remove(alice), /takes a meta-address/],
    [() => inbox.remove('st:xlm:00'), /meta-address/],
    [async () => inbox.subscribe(), /takes a function/],
  ];
  for (const [call, message] of calls) await assert.rejects(call, { code: /^invalid_(argument|key)$/, message });
  assert.deepEqual(addresses((await sync(inbox, JSON.stringify(bob))).payments), paidTo(chain, bob));
});

test('a store that cannot be read, or holds something else, is refused with no write', async (t) => {
  const write = t.mock.fn();
  const cases = [
    [() => Promise.reject(new Error('no disk')), 'store_failed'],
    [async () => undefined, 'invalid_store'],
    [async () => [['a', 1]], 'invalid_store'],
    [async () => [['a', 'b\nc']], 'invalid_store'],
    [async () => [['theme', 'dark']], 'invalid_store'],
  ];
  for (const [read, code] of cases) await assert.rejects(openInbox(t, chain, { store: { read, write } }), { code });
  assert.equal(write.mock.callCount(), 0);
});

test('snapshots are frozen, and keep their unchanged parts', async (t) => {
  const { add, snapshot, synced } = await openInbox(t, chain);
  const before = await sync({ add, snapshot, synced }, alice);
  const isFrozen = (value) =>
    Object.isFrozen(value) && (Object(value) !== value || Object.values(value).every(isFrozen));
  assert.ok(isFrozen(before));
  await synced();
  assert.equal(snapshot(), before);

  const both = await sync({ add, snapshot, synced }, bob);
  assert.deepEqual(addresses(before.payments), paidTo(chain, alice));
  assert.ok(before.payments.every((payment) => both.payments.includes(payment)));
  assert.equal(both.recipients[0], before.recipients[0]);
  assert.equal(both.warnings, before.warnings);
});

test('a new name reaches the payments that are already there', async (t) => {
  const inbox = await openInbox(t, chain);
  for (const name of ['shop', 'café "2"\n']) {
    const { recipients, payments } = await sync(inbox, { ...alice, name });
    assert.deepEqual(new Set([...recipients, ...payments].map((named) => named.name)), new Set([name]));
  }
});

test('a listener that throws harms nothing, and one that left hears nothing', async (t) => {
  const { mock } = t.mock.method(console, 'error', () => {});
  const inbox = await openInbox(t, chain);
  const left = t.mock.fn();
  let seen;
  inbox.subscribe(() => assert.fail('at once'));
  inbox.subscribe(() => Promise.reject(new Error('later')));
  inbox.subscribe(left)();
  inbox.subscribe(() => (seen = inbox.snapshot()));
  assert.equal(await sync(inbox, chain.keys), seen);
  assert.equal(left.mock.callCount(), 0);
  assert.ok(mock.callCount() > 0);
});

test('a handler may call the inbox, and even close it', async (t) => {
  const { promise, resolve } = withResolvers();
  const inbox = await openInbox(t, chain, {
    async onPayment() {
      await sync(inbox, bob);
      await inbox.remove(alice.metaAddress);
      await inbox.close();
      resolve(inbox.snapshot());
    },
  });
  await inbox.add(alice);
  assert.deepEqual(addresses((await promise).payments), paidTo(chain, bob));
});

function withResolvers() {
  const resolvers = {};
  resolvers.promise = new Promise((resolve) => (resolvers.resolve = resolve));
  return resolvers;
}

/** Returns a test of whether any instance made from now on holds a key. */
function watchKeys(t) {
  const instances = watchInstances(t);
  return ({ viewingKey }) => {
    const scalar = createHash('sha512').update(bytes(viewingKey)).digest().subarray(1, 31);
    return [viewingKey, bytes(viewingKey), scalar].some(instances.hold);
  };
}

test('an add that fails wipes its keys', async (t) => {
  const holds = watchKeys(t);
  const inbox = await openInbox(t, chain);
  await failure(inbox.add(alice, { checkpoint: '{', matches: [] }));
  assert.equal(holds(alice), false);
});

test('remove wipes its key alone', async (t) => {
  const holds = watchKeys(t);
  const inbox = await openInbox(t, chain);
  await sync(inbox, chain.keys);
  await inbox.remove(alice.metaAddress);
  assert.deepEqual([holds(alice), holds(bob)], [false, true]);
});

test('close wipes the keys', async (t) => {
  const holds = watchKeys(t);
  const inbox = await openInbox(t, chain);
  await sync(inbox, alice);
  assert.equal(holds(alice), true);
  await inbox.close();
  assert.equal(holds(alice), false);
});

test('many keys are added over many turns, all or none', async (t) => {
  const scanner = await createScanner();
  t.after(() => scanner.close());
  const keys = Array.from({ length: 1000 }, (_, i) =>
    scanner.deriveIdentity(createHash('sha512').update(`${i}`).digest()),
  );
  const callsByTurn = [0];
  watchInstances(t, (exports) => ({
    add_keys(arg, size) {
      if (callsByTurn[callsByTurn.length - 1]++ === 0) setImmediate(() => callsByTurn.push(0));
      // At least a millisecond, so that a fast machine cannot rightly do it all in one turn.
      for (const end = performance.now() + 1; performance.now() < end; );
      return exports.add_keys(arg, size);
    },
  }));
  const inbox = await openInbox(t, chain, { rpc: (await serve(t, never)).url });
  await assert.rejects(inbox.add([...keys, { ...alice, viewingKey: '00' }]), { message: /^key 1001: / });
  for (const fault of [{ name: alice.viewingKey }, { since: 'soon' }]) {
    await assert.rejects(inbox.add([...keys, { ...alice, ...fault }]), { message: /name|since/ });
  }
  assert.deepEqual(inbox.snapshot().recipients, []);
  await inbox.add(keys);
  assert.equal(inbox.snapshot().recipients.length, keys.length);
  assert.ok(Math.max(...callsByTurn) < 10);
});

test('many keys download history once', async (t) => {
  const crowd = await chainFor(t, { recipients: 600, announcements: 20, ledgers: 1000, senders: 'public' });
  const site = await serve(t, relayTo(crowd));
  const inbox = await openInbox(t, crowd, { rpc: site.url });
  assert.deepEqual(addresses((await sync(inbox, crowd.keys)).payments), paidTo(crowd));
  assert.equal(site.requests.filter(({ body }) => startOf(JSON.parse(body)) === crowd.firstLedger).length, 1);
});

test('closing the scanner closes its inboxes, even one that is still opening', async (t) => {
  const site = await serve(t, never);
  const scanner = await createScanner({ workers: 1 });
  const inbox = await scanner.openInbox({ store: memoryStore(), rpc: site.url, contracts });
  await inbox.add(alice);
  const waiting = failure(inbox.synced());
  await until(() => site.open > 0, 'a request is open');
  const late = failure(scanner.openInbox({ store: memoryStore(), rpc, contracts }));
  await scanner.close();
  const calls = [inbox.add(bob), inbox.remove(alice.metaAddress), inbox.synced(), scanner.openInbox({})];
  for (const error of await Promise.all([waiting, late, ...calls.map(failure)])) assert.equal(error.code, 'closed');
  await until(() => site.open === 0, 'every request is closed');
});

test('a dead worker fails the inbox with engine, and it keeps showing its payments', async (t) => {
  const started = once(process, 'worker');
  const inbox = await openInbox(t, chain, { workers: 1 });
  const { payments } = await sync(inbox, alice);
  const told = new Promise(inbox.subscribe);
  await (await started)[0].terminate();
  await told;
  assert.deepEqual([inbox.snapshot().state, inbox.snapshot().error.code], ['failed', 'engine']);
  assert.equal(inbox.snapshot().payments, payments);
  await assert.rejects(inbox.add(bob), { code: 'engine' });
});

for (const name of ['add_keys', 'inbox_add', 'match_job', 'inbox_written']) {
  test(`a trap in ${name} fails the inbox with engine, and wipes it`, async (t) => {
    const scanner = await createScanner();
    const trap = () => {
      throw new WebAssembly.RuntimeError('unreachable');
    };
    const instances = watchInstances(t, () => ({ [name]: trap }));
    const inbox = await scanner.openInbox({ store: memoryStore(), rpc, contracts });
    await assert.rejects(sync(inbox, alice), { code: 'engine' });
    assert.equal(inbox.snapshot().state, 'failed');
    assert.ok(instances.allZero());
    await scanner.close();
  });
}

test('an open inbox keeps a script alive, and a closed one does not', async () => {
  const script = `
    import { createScanner, memoryStore } from 'stealthscan';
    const scanner = await createScanner({ workers: 1 });
    const inbox = await scanner.openInbox({ store: memoryStore(), ...${JSON.stringify({ rpc, contracts })} });
    setTimeout(() => inbox.close().then(() => console.log('closed')), 500).unref();`;
  const options = { cwd: `${root}js`, timeout: 20_000 };
  assert.equal((await run(process.execPath, ['--input-type=module', '-e', script], options)).stdout, 'closed\n');
});

test('a signal ends a wait for synced, and the inbox goes on', async (t) => {
  const gate = new EventTarget();
  const opened = once(gate, 'open');
  const site = await serve(t, (request, response) => opened.then(() => relayTo(chain)(request, response)));
  const inbox = await openInbox(t, { rpc: site.url, contracts });
  await inbox.add(alice);
  await assert.rejects(inbox.synced({ signal: AbortSignal.abort() }), { name: 'AbortError' });
  await assert.rejects(inbox.synced({ signal: AbortSignal.timeout(20) }), { name: 'TimeoutError' });
  gate.dispatchEvent(new Event('open'));
  const { signal } = new AbortController();
  await inbox.synced({ signal });
  assert.deepEqual(addresses(inbox.snapshot().payments), paidTo(chain, alice));
  assert.deepEqual(getEventListeners(signal, 'abort'), []);
});
