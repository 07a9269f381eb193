// Builds the example wallet as a developer would, from a copy of its folder, and drives it as a person would.
import assert from 'node:assert/strict';
import { cpSync, mkdirSync, readFileSync, symlinkSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { after } from 'node:test';
import { build } from 'vite';
import { serveStatic } from '../../examples/static-server.js';
import { demoConfig } from '../../examples/wallet-demo.js';
import { launch, openPage, projectWithPackage, skip } from '../support/browser.js';
import { chainFor, root, sleep } from '../support/helpers.js';

export { skip };

async function buildCopy() {
  const project = await projectWithPackage();
  const filter = (path) => !/wallet.(node_modules|dist)/.test(path.slice(root.length));
  cpSync(`${root}js/examples/wallet`, project, { recursive: true, filter });
  const { stealthscan: _, ...others } = JSON.parse(readFileSync(join(project, 'package.json'))).dependencies;
  for (const [name, version] of Object.entries(others)) {
    const [installed, link] = [`${root}js/node_modules/${name}`, join(project, 'node_modules', name)];
    assert.equal(JSON.parse(readFileSync(`${installed}/package.json`)).version, version, `${name}'s version`);
    mkdirSync(dirname(link), { recursive: true });
    symlinkSync(installed, link, 'junction');
  }
  await build({ root: project, logLevel: 'error' });
  return join(project, 'dist');
}

const [site, browser] = skip ? [] : await Promise.all([buildCopy(), launch()]);
export const context = browser;
context?.setDefaultTimeout(60_000);
after(() => context?.close());

/** Two recipients, whom the wallet calls Personal and Shop. */
export const walletChain = (scope, flags) =>
  chainFor(scope, { announcements: 300, ledgers: 1000, payments: 6, recipients: 2, ...flags });

/** Serves the wallet on an origin of its own, and so with empty storage. With no config, it has the folder's own. */
export async function serveWallet(t, config) {
  const texts = config && { '/config.json': JSON.stringify(config) };
  const { url, stop } = await serveStatic({ folders: { '/': site }, texts });
  t.after(stop);
  return url;
}

export async function visit(t, url) {
  const page = await openPage(t, context, url);
  t.after(() => assert.deepEqual(page.problems, []));
  return page;
}

export const openWallet = async (t, chain, changes) =>
  visit(t, await serveWallet(t, { ...demoConfig(chain), ...changes }));

export const button = (page, name) => page.getByRole('button', { name, exact: true });
export const press = (page, name) => button(page, name).click();
export const field = (page, label) => page.getByRole('dialog').getByLabel(label, { exact: true });
export const sees = (scope, text) => scope.getByText(text).filter({ visible: true }).first().waitFor();
export const status = (page, text) => page.getByRole('status').filter({ hasText: text }).waitFor();
export const closed = (page) => page.getByRole('dialog').waitFor({ state: 'hidden' });
export const rowOf = (page, address) => page.locator('.payments li').filter({ hasText: address });

export async function fill(page, values) {
  for (const [label, value] of Object.entries(values)) await field(page, label).fill(value);
}

export async function setNetwork(page, values) {
  await press(page, 'Network');
  await fill(page, values);
  await press(page, 'Save');
  await closed(page);
}

export const networkOf = (chain, changes) => ({ ...demoConfig(chain).network, ...changes });

export async function addAccount(page, { metaAddress, viewingKey }, name) {
  await press(page, 'Add account');
  await fill(page, { 'Meta-address': metaAddress, 'Viewing key': viewingKey, Name: name });
  await press(page, 'Add');
  await closed(page);
}

/** The planted payments' addresses, newest first. */
export const addressesOf = (chain, ...keys) =>
  chain.payments
    .filter((match) => keys.length === 0 || keys.some((key) => key.metaAddress === match.metaAddress))
    .map((match) => match.stealthAddress)
    .reverse();

export const listed = (page) => page.locator('.payments code').allTextContents();

/** Waits for some addresses, whether they are folded away or not. */
export async function lists(page, addresses) {
  const sorted = async () => (await listed(page)).sort();
  for (let tries = 0; tries < 1200 && String(await sorted()) !== String(addresses.toSorted()); tries++) await sleep(50);
  assert.deepEqual(await sorted(), addresses.toSorted());
}

/** All that the page's origin has stored, as text. */
export const stored = (page) =>
  page.evaluate(async () => {
    const result = (request) =>
      new Promise((resolve) => request.addEventListener('success', () => resolve(request.result)));
    const all = [{ ...localStorage }, { ...sessionStorage }, document.cookie, location.href];
    for (const { name } of await indexedDB.databases()) {
      const database = await result(indexedDB.open(name));
      for (const table of database.objectStoreNames) {
        all.push(await result(database.transaction(table).objectStore(table).getAll()));
      }
      database.close();
    }
    return JSON.stringify(all);
  });
