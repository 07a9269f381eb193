// Inboxes in Chromium, on real IndexedDB and in real tabs.
import assert from 'node:assert/strict';
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { after, before, describe, test } from 'node:test';
import { serveStatic } from '../../examples/static-server.js';
import { launch, openPage, skip } from '../support/browser.js';
import { chainFor, root, temporaryFolder } from '../support/helpers.js';
import { paidTo } from '../support/inbox.js';

/** Runs in a tab. It opens an inbox that records its handovers and the pages that it asks for. */
async function start([options, hangs, sealed]) {
  const { createScanner, indexedDbStore, sealedStore } = await import('/js/dist/index.js');
  Object.assign(globalThis, { handed: [], starts: [], passed: [] });
  const { postMessage } = BroadcastChannel.prototype;
  BroadcastChannel.prototype.postMessage = function (message) {
    passed.push(message);
    postMessage.call(this, message);
  };
  const scanner = await createScanner({ workers: 1 });
  globalThis.inbox = await scanner.openInbox({
    ...options,
    store: sealed ? sealedStore(indexedDbStore('wallet'), new Uint8Array(32).fill(1)) : indexedDbStore('wallet'),
    onPayment: ({ stealthAddress }) => handed.push(stealthAddress),
    fetch(url, init) {
      starts.push(JSON.parse(init.body).params?.startLedger ?? Number.POSITIVE_INFINITY);
      return hangs ? new Promise(() => {}) : fetch(url, init);
    },
  });
}

describe('an inbox in Chromium', { skip, timeout: 180_000 }, () => {
  const cleanups = [];
  let chain;
  let context;

  before(async () => {
    chain = await chainFor({ after: (stop) => cleanups.push(stop) }, { recipients: 2 });
    context = await launch();
    cleanups.push(() => context.close());
  });
  after(() => Promise.all(cleanups.map((cleanup) => cleanup())));

  /** Each site is an origin with its own databases and locks. */
  async function newSite(t, folders = {}) {
    const site = await serveStatic({
      folders: { '/js/dist/': `${root}js/dist`, '/wasm/': `${root}wasm`, ...folders },
      texts: { '/index.html': '<!doctype html><link rel="icon" href="data:,"><main></main>' },
    });
    t.after(site.stop);
    return site.url;
  }

  async function openTab(t, url, { on = chain, hangs = false, sealed = false, prepare = () => {} } = {}) {
    const tab = await openPage(t, context, url);
    await tab.evaluate(prepare);
    await tab.evaluate(start, [{ rpc: on.rpc, contracts: on.contracts }, hangs, sealed]);
    return tab;
  }

  const add = (tab, keys) => tab.evaluate((keys) => inbox.add(keys), keys);
  const sync = (tab, keys) => tab.evaluate((keys) => inbox.add(keys).then(inbox.synced), keys);
  const shown = (tab) => tab.evaluate(() => inbox.snapshot().payments.map((payment) => payment.stealthAddress));
  const fetchedHistory = async (tab) => (await tab.evaluate(() => Math.min(...starts))) < chain.latestLedger - 1000;
  const waitFor = (tab, condition, argument) => tab.waitForFunction(condition, argument, { polling: 20 });
  const lockCounts = (tab) =>
    tab.evaluate(() => navigator.locks.query().then(({ held, pending }) => [held.length, pending.length]));

  test('payments outlast the tab', async (t) => {
    const url = await newSite(t);
    const first = await openTab(t, url);
    await sync(first, chain.keys);
    await first.close();
    const second = await openTab(t, url, { hangs: true });
    await add(second, chain.keys);
    assert.deepEqual(await shown(second), paidTo(chain));
  });

  test("two tabs see each other's payments and removals, and only one fetches and hands over", async (t) => {
    const url = await newSite(t);
    const [alice, bob] = chain.keys;
    const [leader, follower] = [await openTab(t, url), await openTab(t, url)];
    await leader.evaluate((keys) => inbox.add(keys, { since: 'now' }), chain.keys);
    await follower.evaluate((keys) => inbox.add(keys, { since: 'earliest' }).then(inbox.synced), chain.keys);
    for (const tab of [leader, follower]) {
      await waitFor(tab, () => inbox.snapshot().owed === 0);
      assert.deepEqual(await shown(tab), paidTo(chain));
    }
    assert.deepEqual([await fetchedHistory(leader), await fetchedHistory(follower)], [true, false]);
    assert.deepEqual((await leader.evaluate(() => handed)).sort(), paidTo(chain).sort());
    assert.deepEqual(await follower.evaluate(() => handed), []);

    await follower.evaluate((address) => inbox.remove(address), alice.metaAddress);
    await waitFor(leader, () => inbox.snapshot().recipients.length === 1);
    await leader.evaluate(() => inbox.synced());
    assert.deepEqual(await lockCounts(leader), [1, 1]);
    for (const tab of [leader, follower]) {
      assert.deepEqual(await shown(tab), paidTo(chain, bob));
      const passed = await tab.evaluate(() => passed.join());
      assert.ok(passed && chain.keys.every(({ viewingKey }) => !passed.includes(viewingKey)));
      assert.deepEqual(tab.problems, []);
    }
    const third = await openTab(t, url, { hangs: true });
    await add(third, chain.keys);
    assert.deepEqual(await shown(third), paidTo(chain, bob));
  });

  const endings = { tab: (tab) => tab.close(), inbox: (tab) => tab.evaluate(() => inbox.close()) };
  for (const [name, end] of Object.entries(endings)) {
    test(`a tab takes over when the other ${name} closes`, async (t) => {
      const url = await newSite(t);
      const [leader, follower] = [await openTab(t, url, { hangs: true }), await openTab(t, url)];
      await add(leader, chain.keys);
      await add(follower, chain.keys);
      await waitFor(follower, () => inbox.snapshot().recipients.length === 2 && starts.length > 0);
      assert.equal(await fetchedHistory(follower), false);
      await end(leader);
      await waitFor(follower, (count) => handed.length === count, chain.payments.length);
      assert.deepEqual(await shown(follower), paidTo(chain));
    });
  }

  test('tabs share a sealed store, tell each other no address, and stop one that is still plain', async (t) => {
    const growing = await chainFor(t, { interval: '200ms', ledgers: 100, announcements: 50, recipients: 2 });
    const [alice, bob] = growing.keys;
    const url = await newSite(t);
    const plain = await openTab(t, url, { on: growing });
    await sync(plain, alice);
    const leader = await openTab(t, url, { on: growing, sealed: true });
    await sync(leader, bob);
    await waitFor(plain, () => inbox.snapshot().error?.code === 'invalid_store');
    await sync(leader, alice);
    const follower = await openTab(t, url, { on: growing, sealed: true, hangs: true });
    await add(follower, growing.keys);
    const before = (await shown(follower)).length;
    assert.ok(before >= growing.payments.length);
    await waitFor(follower, (count) => inbox.snapshot().payments.length > count, before);
    assert.deepEqual(await follower.evaluate(() => handed), []);
    assert.doesNotMatch(await leader.evaluate(() => JSON.stringify(passed)), /G[A-Z2-7]{55}|st:xlm/);
  });

  test('a tab that takes over a deleted store leaves no half of one', async (t) => {
    const url = await newSite(t);
    const [leader, follower] = [await openTab(t, url, { hangs: true }), await openTab(t, url)];
    await add(leader, chain.keys);
    await add(follower, chain.keys);
    await leader.evaluate(
      () => new Promise((onsuccess) => Object.assign(indexedDB.deleteDatabase('stealthscan:wallet'), { onsuccess })),
    );
    await leader.close();
    await waitFor(follower, () => inbox.snapshot().error?.code === 'store_failed');
    const third = await openTab(t, url);
    await sync(third, chain.keys);
    assert.deepEqual(await shown(third), paidTo(chain));
  });

  test("a cleared site's data, and then a second tab, leave a store that opens whole", async (t) => {
    const growing = await chainFor(t, { interval: '100ms', ledgers: 100, announcements: 50 });
    const url = await newSite(t);
    const first = await openTab(t, url, { on: growing });
    await sync(first, growing.keys);
    const devtools = await context.newCDPSession(first);
    await devtools.send('Storage.clearDataForOrigin', { origin: new URL(url).origin, storageTypes: 'indexeddb' });
    const second = await openTab(t, url, { on: growing });
    await add(second, growing.keys);
    await waitFor(first, () => inbox.snapshot().error?.code === 'store_failed');
    assert.doesNotMatch(await first.evaluate(() => inbox.snapshot().error.message), /safe|room/);
    await Promise.all([first.close(), second.close()]);
    const third = await openTab(t, url, { on: growing });
    await sync(third, growing.keys);
    assert.deepEqual((await shown(third)).slice(-growing.payments.length), paidTo(growing));
  });

  test('a passing failure of IndexedDB is tried again', async (t) => {
    const failOften = () => {
      const { transaction } = IDBDatabase.prototype;
      let calls = 0;
      IDBDatabase.prototype.transaction = function (...args) {
        if (calls++ % 3 !== 2) throw new DOMException('Connection to Indexed Database server lost', 'UnknownError');
        return transaction.apply(this, args);
      };
    };
    const tab = await openTab(t, await newSite(t), { prepare: failOften });
    await sync(tab, chain.keys);
    assert.deepEqual(await shown(tab), paidTo(chain));
  });

  const sleeps = {
    pagehide: [() => dispatchEvent(new Event('pagehide')), () => dispatchEvent(new Event('pageshow'))],
    freeze: [() => document.dispatchEvent(new Event('freeze')), () => document.dispatchEvent(new Event('resume'))],
  };
  for (const [name, [sleep, wake]] of Object.entries(sleeps)) {
    test(`a tab gives up its locks at ${name}, and queues for them when it is back`, async (t) => {
      const url = await newSite(t);
      const [leader, follower] = [await openTab(t, url, { hangs: true }), await openTab(t, url)];
      await add(leader, chain.keys);
      await add(follower, chain.keys);
      await leader.evaluate(sleep);
      await waitFor(follower, (count) => handed.length === count, chain.payments.length);
      assert.deepEqual(await lockCounts(follower), [2, 0]);
      await leader.evaluate(wake);
      await waitFor(leader, () => inbox.snapshot().owed === 0);
      assert.deepEqual([await shown(leader), await leader.evaluate(() => handed)], [paidTo(chain), []]);
      assert.deepEqual(await lockCounts(follower), [2, 2]);
    });
  }

  test('a tab that has stopped loses its locks, and delivers nothing when it runs again', async (t) => {
    const url = await newSite(t);
    const [leader, follower] = [await openTab(t, url), await openTab(t, url)];
    await leader.evaluate((keys) => inbox.add(keys, { since: 'now' }).then(inbox.synced), chain.keys);
    await waitFor(leader, () => inbox.snapshot().owed === 0);
    const devtools = await context.newCDPSession(leader);
    await devtools.send('Debugger.enable');
    await devtools.send('Debugger.pause');
    await follower.evaluate((keys) => inbox.add(keys, { since: 'earliest' }).then(inbox.synced), chain.keys);
    await waitFor(follower, () => inbox.snapshot().owed === 0);
    await devtools.send('Debugger.disable');
    await waitFor(leader, (count) => inbox.snapshot().payments.length === count, chain.payments.length);
    await waitFor(leader, () => inbox.snapshot().owed === 0);
    const handed = await Promise.all([leader, follower].map((tab) => tab.evaluate(() => globalThis.handed)));
    assert.deepEqual([handed.flat().sort(), await shown(leader)], [paidTo(chain).sort(), paidTo(chain)]);
    assert.deepEqual(await lockCounts(follower), [2, 2]);
  });

  test('a tab shows that the one which fetches is offline', async (t) => {
    const url = await newSite(t);
    const [leader, follower] = [await openTab(t, url), await openTab(t, url)];
    await sync(leader, chain.keys);
    await sync(follower, chain.keys);
    await leader.route(chain.rpc, (route) => route.abort());
    await waitFor(follower, () => inbox.snapshot().state === 'offline');
    assert.ok(await follower.evaluate(() => inbox.snapshot().warnings.some(({ code }) => code === 'no_progress')));
    await leader.unroute(chain.rpc);
    await waitFor(follower, () => inbox.snapshot().state === 'synced');
  });

  test('many recipients share one pass, in the first tab and in the one that takes over', async (t) => {
    const crowd = await chainFor(t, { recipients: 200, announcements: 20, ledgers: 100, senders: 'public' });
    const url = await newSite(t);
    const countLeads = () => {
      const { Instance } = WebAssembly;
      globalThis.leads = 0;
      WebAssembly.Instance = class {
        constructor(module, imports) {
          const { exports } = new Instance(module, imports);
          const inbox_lead = (arg, size) => ++globalThis.leads && exports.inbox_lead(arg, size);
          this.exports = { ...exports, inbox_lead };
        }
      };
    };
    const leader = await openTab(t, url, { on: crowd, prepare: countLeads, hangs: true });
    const follower = await openTab(t, url, { on: crowd, prepare: countLeads });
    await add(leader, crowd.keys);
    await add(follower, crowd.keys);
    assert.deepEqual([await leader.evaluate(() => leads), await follower.evaluate(() => leads)], [1, 0]);
    await leader.close();
    await follower.evaluate(() => inbox.synced());
    assert.deepEqual(await shown(follower), paidTo(crowd));
    // A busy machine may pause among the locks.
    assert.ok((await follower.evaluate(() => leads)) < crowd.keys.length / 10);
  });

  test('a newer tab with another contract takes over, and the older one says so', async (t) => {
    const url = await newSite(t);
    const contracts = ['CCJLJ2QRBJAAKIG6ELNQVXLLWMKKWVN5O2FKWUETHZGMPAD4MHK7WVWL'];
    const older = await openTab(t, url, { on: { rpc: chain.rpc, contracts } });
    await sync(older, chain.keys);
    const newer = await openTab(t, url);
    await sync(newer, chain.keys);
    assert.deepEqual(await shown(newer), paidTo(chain));
    await waitFor(older, () => inbox.snapshot().warnings.some(({ message }) => message.includes('a newer tab')));
  });

  test('a tab fetches for a recipient that the other does not have', async (t) => {
    const url = await newSite(t);
    const [alice, bob] = chain.keys;
    const [first, second] = [await openTab(t, url), await openTab(t, url)];
    await Promise.all([sync(first, alice), sync(second, bob)]);
    assert.deepEqual([await shown(first), await shown(second)], [paidTo(chain, alice), paidTo(chain, bob)]);
  });

  test('with no Web Locks, each tab fetches', async (t) => {
    const url = await newSite(t);
    const prepare = () => delete Navigator.prototype.locks;
    await add(await openTab(t, url, { prepare, hangs: true }), chain.keys);
    const second = await openTab(t, url, { prepare });
    await sync(second, chain.keys);
    assert.deepEqual(await shown(second), paidTo(chain));
  });

  test('a full quota is store_failed, and loses nothing', async (t) => {
    const url = await newSite(t);
    const [alice, bob] = chain.keys;
    const tab = await openPage(t, context, url);
    const devtools = await context.newCDPSession(tab);
    const origin = new URL(url).origin;
    await devtools.send('Storage.overrideQuotaForOrigin', { origin, quotaSize: 500_000 });
    await tab.evaluate(start, [{ rpc: chain.rpc, contracts: chain.contracts }]);
    await sync(tab, alice);
    // From here on, each write also carries more than the quota.
    await tab.evaluate(() => {
      const { put } = IDBObjectStore.prototype;
      IDBObjectStore.prototype.put = function (value, key) {
        for (let i = 0; i < 20; i++) put.call(this, crypto.getRandomValues(new Uint8Array(60_000)), `ballast ${i}`);
        return put.call(this, value, key);
      };
    });
    await assert.rejects(sync(tab, bob), /StoreFailedError.*quota/is);
    assert.deepEqual(await shown(tab), paidTo(chain, alice));
    await devtools.send('Storage.overrideQuotaForOrigin', { origin });
    const second = await openTab(t, url);
    await sync(second, chain.keys);
    assert.deepEqual(await shown(second), paidTo(chain));
  });

  test('the store reads many pages, writes all or nothing, and refuses what is not its own', async (t) => {
    const tab = await openPage(t, context, await newSite(t));
    const results = await tab.evaluate(async () => {
      const { fileStore, indexedDbStore } = await import('/js/dist/index.js');
      const codeOf = (promise) => promise.catch((error) => error.code);
      const done = (request) => new Promise((resolve) => (request.onsuccess = () => resolve(request.result?.close())));
      const store = indexedDbStore('large');
      await store.write(Array.from({ length: 9000 }, (_, i) => [`k${i}`, 'v']));
      await codeOf(store.write([...Array.from({ length: 1000 }, (_, i) => [`k${i}`, null]), [null, 'no key']]));
      const count = new Map(await store.read()).size;
      await done(indexedDB.deleteDatabase('stealthscan:large'));
      await done(indexedDB.open('stealthscan:newer', 2));
      await done(indexedDB.open('stealthscan:foreign', 1));
      return {
        count,
        deleted: await codeOf(store.write([['k', 'v']])),
        newer: await codeOf(indexedDbStore('newer').read()),
        foreign: await codeOf(indexedDbStore('foreign').read()),
        file: await codeOf(Promise.resolve('inbox').then(fileStore)),
      };
    });
    const codes = { deleted: 'store_failed', newer: 'invalid_store', foreign: 'invalid_store', file: 'unsupported' };
    assert.deepEqual(results, { count: 9000, ...codes });
  });

  test('the React example follows the inbox', async (t) => {
    const folder = temporaryFolder();
    const entry = join(folder, 'entry.js');
    const from = (path) => JSON.stringify(join(root, 'js', path));
    writeFileSync(
      entry,
      `import { createElement, StrictMode } from ${from('node_modules/react/index.js')};
       import { createRoot } from ${from('node_modules/react-dom/client.js')};
       import { Payments } from ${from('examples/react/payments.js')};
       createRoot(document.querySelector('main')).render(createElement(StrictMode, null, createElement(Payments, { inbox })));`,
    );
    await (await import('vite')).build({
      root: folder,
      configFile: false,
      logLevel: 'error',
      // Only this build of React complains of a snapshot that is not cached.
      define: { 'process.env.NODE_ENV': '"development"' },
      build: { minify: false, lib: { entry, formats: ['iife'], name: 'app', fileName: () => 'app.js' } },
    });
    const tab = await openTab(t, await newSite(t, { '/app/': join(folder, 'dist') }));
    tab.on('console', (message) => message.type() === 'error' && tab.problems.push(message.text()));
    await tab.addScriptTag({ url: '/app/app.js' });
    await tab.getByRole('status').waitFor();
    await sync(tab, chain.keys);
    await tab.getByText('synced').waitFor();
    assert.deepEqual(await tab.getByRole('listitem').allTextContents(), paidTo(chain));
    assert.deepEqual(tab.problems, []);
  });
});
