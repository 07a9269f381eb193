// The example extension, built from a copy of its folder.
import assert from 'node:assert/strict';
import { cpSync, readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { build } from 'vite';
import { demoSignature } from '../../examples/wallet-demo.js';
import { launch, openPage, projectWithPackage, skip } from '../support/browser.js';
import { ask, chainFor, root, serve, sleep, startOf } from '../support/helpers.js';
import { paidTo } from '../support/inbox.js';

const folder = `${root}js/examples/extension`;

async function buildFor(network) {
  const project = await projectWithPackage();
  cpSync(folder, project, { recursive: true });
  writeFileSync(join(project, 'public/network.json'), JSON.stringify(network));
  const before = process.cwd();
  process.chdir(project);
  await build({ logLevel: 'error' }).finally(() => process.chdir(before));
  return join(project, 'dist');
}

async function eventually(read, expected) {
  for (let tries = 0; tries < 600 && (await read()) !== expected; tries++) await sleep(100);
  assert.equal(await read(), expected);
}

test('the extension is under 100 lines', () => {
  const files = readdirSync(folder, { recursive: true }).filter((name) => /\.(m?js|json|html)$/.test(name));
  const lines = files.flatMap((name) => readFileSync(join(folder, name), 'utf8').trimEnd().split('\n'));
  assert.ok(lines.length < 100, `${lines.length} lines`);
});

test('its worker is stopped in mid-sync, is woken by an alarm, and locks', { skip, timeout: 180_000 }, async (t) => {
  const chain = await chainFor(t, { announcements: 300, ledgers: 1000, payments: 6, 'page-limit': 20 });
  let holdsHistory = true;
  const site = await serve(t, async ({ method, body }, response) => {
    response.setHeader('access-control-allow-origin', '*').setHeader('access-control-allow-headers', '*');
    if (method !== 'POST') return response.end();
    if (!holdsHistory || !(startOf(JSON.parse(body)) < chain.oldestLedger + 400)) response.end(await ask(chain, body));
  });
  const built = await buildFor({ rpc: site.url, contracts: chain.contracts });
  const context = await launch([`--load-extension=${built}`]);
  t.after(() => context.close());
  const worker = context.serviceWorkers()[0] ?? (await context.waitForEvent('serviceworker'));
  const popup = await openPage(t, context, worker.url().replace('worker.js', 'popup.html'));
  // Reading the badge does not wake the worker.
  const badge = () => popup.evaluate(() => chrome.action.getBadgeText({}));
  const says = (text) => popup.getByText(text).waitFor();
  async function unlock(recipient) {
    await popup.getByLabel('Signature').fill(demoSignature(recipient));
    await popup.getByRole('button', { name: 'Unlock' }).click();
  }

  await says('locked');
  await unlock(0);
  await eventually(async () => Number(await badge()) > 0, true);
  const session = await context.newCDPSession(popup);
  await session.send('ServiceWorker.enable');
  await session.send('ServiceWorker.stopAllWorkers');
  await eventually(() => site.open, 0);
  assert.ok(Number(await badge()) < 6);
  holdsHistory = false;
  assert.equal((await popup.evaluate(() => chrome.alarms.get('sync'))).periodInMinutes, 0.5);
  await popup.evaluate(() => chrome.alarms.create('sync', { when: Date.now() + 500 }));
  await eventually(badge, '6');

  await popup.getByRole('button', { name: 'Lock', exact: true }).click();
  await says('locked');
  const left = await popup.evaluate(async () => {
    const result = (request) => new Promise((resolve) => (request.onsuccess = () => resolve(request.result)));
    const [{ name }] = await indexedDB.databases();
    const table = (await result(indexedDB.open(name))).transaction('records').objectStore('records');
    const stored = [result(table.getAllKeys()), result(table.getAll()), chrome.storage.session.get()];
    return JSON.stringify(await Promise.all(stored));
  });
  assert.ok(left.includes('sealed1/'));
  for (const secret of [...paidTo(chain), ...Object.values(chain.keys[0])]) assert.ok(!left.includes(secret));
  await unlock(1);
  await says('with 0 payments');
  holdsHistory = true;
  await unlock(0);
  await says('with 6 payments');
});
