// What an inbox meets over the years: new announcers, rescans, locks, and handlers that misbehave.
import assert from 'node:assert/strict';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { after, test } from 'node:test';
import { fileStore, memoryStore } from 'stealthscan';
import { ask, chainFor, never, relayTo, run, serve, temporaryFolder, until } from './support/helpers.js';
import { addresses, openInbox, paidTo, sync } from './support/inbox.js';

const chain = await chainFor({ after }, { recipients: 2, announcements: 200 });
const [alice, bob] = chain.keys;
const OTHER_CONTRACT = 'CCJLJ2QRBJAAKIG6ELNQVXLLWMKKWVN5O2FKWUETHZGMPAD4MHK7WVWL';
const codesOf = ({ warnings }) => warnings.map(({ code }) => code);
const pagesOf = (site) =>
  site.requests.map(({ body }) => JSON.parse(body)).filter(({ method }) => method === 'getEvents');

test('a restore warns of its start until it is given one, and a gap has dates', async (t) => {
  const inbox = await openInbox(t, chain);
  assert.deepEqual(codesOf(await sync(inbox, alice)), ['start_unknown']);
  const dayBefore = new Date(Date.parse(chain.payments[0].ledgerClosedAt) - 86_400_000);
  await assert.rejects(sync(inbox, alice, { since: dayBefore }), { code: 'missing_ledgers' });
  const [[from, to]] = inbox.snapshot().recipients[0].gapTimes;
  // No source has that day's ledgers, so the gap begins at one that cannot be later.
  const hoursEarly = (dayBefore - Date.parse(from)) / 3_600_000;
  assert.ok(hoursEarly >= 0 && hoursEarly < 12 && to < chain.payments[0].ledgerClosedAt, from);
  assert.deepEqual(codesOf(inbox.snapshot()), []);

  await inbox.rescan(alice.metaAddress, { since: chain.payments[2].ledger });
  await inbox.synced();
  assert.deepEqual(addresses(inbox.snapshot().payments), paidTo(chain, alice));
});

test("a key's own since goes before that of add, in an object or a key file", async (t) => {
  const { ledger, ledgerClosedAt } = chain.payments[4];
  const expected = addresses(chain.payments.filter((match, i) => i >= 4 || match.metaAddress === bob.metaAddress));
  for (const keys of [
    [{ ...alice, since: ledger }, bob],
    [{ ...alice, since: new Date(ledgerClosedAt) }, bob],
    JSON.stringify([{ ...alice, since: ledgerClosedAt }, bob]),
  ]) {
    const { payments } = await sync(await openInbox(t, chain), keys, { since: 'earliest' });
    assert.deepEqual(addresses(payments).reverse(), expected);
  }
});

test('a new announcer is read alone, from its own since, and payments outlast its leaving', async (t) => {
  const store = memoryStore();
  const handed = [];
  const visit = async (contracts) => {
    const site = await serve(t, relayTo(chain));
    const onPayment = ({ stealthAddress }) => handed.push(stealthAddress);
    const inbox = await openInbox(t, chain, { store, contracts, onPayment, rpc: site.url });
    const { payments } = await sync(inbox, chain.keys);
    await until(() => inbox.snapshot().owed === 0, 'nothing is owed');
    await inbox.close();
    return { found: addresses(payments), pages: pagesOf(site) };
  };
  const [contract] = [chain.contracts].flat();
  const since = chain.payments[4].ledger;
  assert.deepEqual((await visit(OTHER_CONTRACT)).found, []);
  const { found, pages } = await visit([OTHER_CONTRACT, { id: contract, since }]);
  assert.deepEqual(found, addresses(chain.payments.slice(4)).reverse());
  const history = pages.filter(({ params }) => params.pagination.limit > 1).map(({ params }) => params);
  assert.ok(history.length > 0 && history.every(({ startLedger = since }) => startLedger >= since));
  assert.ok(!JSON.stringify(history).includes(OTHER_CONTRACT));
  assert.deepEqual((await visit([{ id: contract }])).found, paidTo(chain));
  assert.deepEqual((await visit(OTHER_CONTRACT)).found, paidTo(chain));
  assert.deepEqual(handed.sort(), paidTo(chain).sort());
  for (const contracts of [{ id: contract, since: 'now' }, { id: contract, from: 5 }, [{ since }]]) {
    await assert.rejects(openInbox(t, chain, { contracts }), { code: 'invalid_argument', message: /contracts/ });
  }
});

test("an announcer's since that has yet to come hides no payment", async (t) => {
  const [id] = chain.contracts;
  const snapshot = await sync(
    await openInbox(t, chain, { contracts: { id, since: 10 * chain.latestLedger } }),
    chain.keys,
  );
  assert.deepEqual([addresses(snapshot.payments), codesOf(snapshot).includes('start_ahead')], [paidTo(chain), true]);
  await assert.rejects(openInbox(t, chain, { contracts: { id, since: new Date('2162-01-01') } }), /contract 1.*future/);
});

test('a rescan of ledgers that RPC has dropped since is a gap', async (t) => {
  const store = memoryStore();
  const first = await openInbox(t, chain, { store });
  await sync(first, alice);
  await first.close();
  const trimmed = await chainFor(t, { recipients: 2, announcements: 200, retention: 100_000 });
  const inbox = await openInbox(t, trimmed, { store });
  await sync(inbox, alice);
  await inbox.rescan(alice.metaAddress);
  await assert.rejects(inbox.synced(), { missingFrom: chain.firstLedger, missingTo: trimmed.oldestLedger - 1 });
});

test('an inbox does not deliver what another has delivered and removed', async (t) => {
  const path = join(temporaryFolder(), 'inbox');
  const handed = [];
  const onPayment = ({ stealthAddress }) => handed.push(stealthAddress);
  let release;
  const stalled = new Promise((resolve) => (release = resolve));
  const slowSite = await serve(t, (request, response) => stalled.then(() => relayTo(chain)(request, response)));
  const slow = await openInbox(t, chain, { store: fileStore(path), onPayment, rpc: slowSite.url });
  await slow.add(alice);
  const quick = await openInbox(t, chain, { store: fileStore(path), onPayment });
  await sync(quick, alice);
  await until(() => quick.snapshot().owed === 0, 'all is delivered');
  await quick.remove(alice.metaAddress);
  release();
  await slow.synced();
  await until(() => slow.snapshot().owed === 0, 'nothing is owed');
  assert.deepEqual(handed.sort(), paidTo(chain, alice).sort());
});

test('a rescan finds what a server left out, and delivers only that', async (t) => {
  const hidden = chain.payments[2];
  let hides = true;
  const site = await serve(t, async ({ body }, response) => {
    const reply = JSON.parse(await ask(chain, body));
    if (hides && reply.result?.events) reply.result.events = reply.result.events.filter(({ id }) => id !== hidden.id);
    response.end(JSON.stringify(reply));
  });
  const handed = [];
  const inbox = await openInbox(t, chain, { rpc: site.url, onPayment: (payment) => handed.push(payment) });
  assert.equal((await sync(inbox, chain.keys)).payments.length, chain.payments.length - 1);
  hides = false;
  await inbox.rescan(hidden.metaAddress);
  await inbox.synced();
  await until(() => inbox.snapshot().owed === 0, 'nothing is owed');
  assert.deepEqual(
    [addresses(inbox.snapshot().payments), addresses(handed).sort()],
    [paidTo(chain), paidTo(chain).sort()],
  );
  await assert.rejects(inbox.rescan('st:xlm:00'), { code: 'invalid_argument' });
});

test('lock hides payments, and add brings them back with no download', async (t) => {
  const site = await serve(t, relayTo(chain));
  const inbox = await openInbox(t, chain, { rpc: site.url });
  await sync(inbox, chain.keys);
  await inbox.lock(alice.metaAddress);
  assert.deepEqual([addresses(inbox.snapshot().payments), inbox.snapshot().recipients.length], [paidTo(chain, bob), 1]);
  const pagesBefore = pagesOf(site).length;
  assert.deepEqual(addresses((await sync(inbox, alice)).payments), paidTo(chain));
  assert.equal(pagesOf(site).length, pagesBefore);
});

test('a handler that hangs is aborted, and holds up no other payment', async (t) => {
  const [stuck] = paidTo(chain);
  const reasons = [];
  const inbox = await openInbox(t, chain, {
    handoverTimeoutMs: 50,
    onPayment({ stealthAddress }, { signal }) {
      if (stealthAddress !== stuck) return;
      signal.addEventListener('abort', () => reasons.push(signal.reason.name));
      return never();
    },
  });
  await sync(inbox, chain.keys);
  await until(() => inbox.snapshot().owed === 1 && codesOf(inbox.snapshot()).includes('handover_failed'), 'one hangs');
  const { message } = inbox.snapshot().warnings.find(({ code }) => code === 'handover_failed');
  assert.deepEqual([reasons[0], /50 ms/.test(message), message.includes(stuck)], ['TimeoutError', true, false]);
});

test('refreshBalances can name some addresses alone', async (t) => {
  const bank = await serve(t, relayTo(chain));
  const inbox = await openInbox(t, chain, { balances: { rpc: bank.url } });
  await sync(inbox, chain.keys);
  await inbox.refreshBalances();
  const before = bank.requests.length;
  await inbox.refreshBalances({ addresses: paidTo(chain).slice(0, 2) });
  assert.equal(bank.requests.slice(before).flatMap(({ body }) => JSON.parse(body).params?.keys ?? []).length, 2);
  await assert.rejects(inbox.refreshBalances({ addresses: ['G'] }), { code: 'invalid_argument' });
});

test('two processes on one file deliver each payment once', async () => {
  const folder = temporaryFolder();
  const [path, log] = [join(folder, 'inbox'), join(folder, 'log')];
  const script = `
    import { appendFile } from 'node:fs/promises';
    import { setTimeout as sleep } from 'node:timers/promises';
    import { createScanner, fileStore } from '${import.meta.resolve('stealthscan')}';
    const [path, log, { rpc, contracts, keys }] = JSON.parse(process.argv[1]);
    const scanner = await createScanner();
    const onPayment = ({ stealthAddress }) => sleep(30).then(() => appendFile(log, stealthAddress + '\\n'));
    const inbox = await scanner.openInbox({ rpc, contracts, onPayment, store: fileStore(path) });
    await inbox.add(keys);
    await inbox.synced();
    while (inbox.snapshot().owed > 0) await sleep(10);
    await scanner.close();`;
  const start = () => run(process.execPath, ['--input-type=module', '-e', script, JSON.stringify([path, log, chain])]);
  await Promise.all([start(), start()]);
  assert.deepEqual(readFileSync(log, 'utf8').trim().split('\n').sort(), paidTo(chain).sort());
});
