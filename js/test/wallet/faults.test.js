// What goes wrong for a person who uses the example wallet, and what it then says.
import assert from 'node:assert/strict';
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { createServer } from 'node:net';
import { createInterface } from 'node:readline';
import { after, describe, test } from 'node:test';
import { Keypair } from '@stellar/stellar-sdk';
import { demoConfig } from '../../examples/wallet-demo.js';
import { root, run, startOf, temporaryFolder } from '../support/helpers.js';
import {
  addAccount,
  addressesOf,
  button,
  closed,
  context,
  field,
  fill,
  listed,
  lists,
  networkOf,
  openWallet,
  press,
  sees,
  serveWallet,
  setNetwork,
  skip,
  status,
  stored,
  visit,
  walletChain,
} from './support.js';

const chain = await walletChain({ after }, { 'page-limit': 50 });
const all = addressesOf(chain);
const OTHER_CONTRACT = 'CAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAABSC4';

/** Leaves requests for the older half of the chain unanswered. */
const holdHistory = (scope) =>
  scope.route(`${chain.rpc}/`, (route) => {
    if (!(startOf(route.request().postDataJSON() ?? {}) < chain.oldestLedger + 500)) return route.continue();
  });

describe('the example wallet', { skip }, () => {
  test('carries on when `npm run example` is stopped half way and started again', async (t) => {
    const spare = createServer().listen(0, '127.0.0.1');
    await once(spare, 'listening');
    const env = { ...process.env, PORT: spare.address().port, CHAIN: `${temporaryFolder()}/chain.json` };
    const args = [`${root}js/examples/serve-wallet.js`];
    await assert.rejects(run(process.execPath, args, { env }), /set PORT to a free one/);
    await once(spare.close(), 'close');
    async function start() {
      const child = spawn(process.execPath, args, { env, stdio: ['ignore', 'pipe', 'ignore'] });
      const ended = once(child, 'exit');
      const stop = () => child.kill('SIGINT') && ended;
      t.after(stop);
      for await (const line of createInterface(child.stdout)) {
        const [url] = /(?<=The wallet is at )\S+/.exec(line) ?? [];
        if (url) return { url, stop };
      }
      assert.fail('the example did not start');
    }
    const first = await start();
    const page = await visit(t, first.url);
    await page.locator('.payments li').first().waitFor();
    await first.stop();
    const before = await listed(page);
    await page.goto('about:blank');

    const second = await start();
    assert.equal(second.url, first.url);
    await page.route('**/devnet', (route) => route.abort());
    await page.goto(second.url);
    for (const address of before) await sees(page, address);
    await page.unrouteAll();
    await status(page, 'Up to date');
    assert.ok((await listed(page)).length >= 12);
  });

  test('keeps its payments when a URL or a contract is written another way', async (t) => {
    const page = await openWallet(t, chain);
    await lists(page, all);
    await page.route(`${chain.rpc}/**`, (route) => route.abort());
    await setNetwork(page, { 'RPC server': ` ${chain.rpc}/ `, 'Announcer contract': chain.contracts[0].toLowerCase() });
    await page.reload();
    await lists(page, all);
  });

  test('loses nothing when the slower of two tabs is closed', async (t) => {
    const url = await serveWallet(t, { ...demoConfig(chain), network: networkOf(chain, { packs: '' }) });
    const slow = await visit(t, 'about:blank');
    await holdHistory(slow);
    await slow.goto(url);
    await slow.locator('.payments li').first().waitFor();
    const fast = await visit(t, url);
    await fast.locator('.payments li').first().waitFor();
    assert.ok((await listed(slow)).length < all.length);
    await slow.close();
    await lists(fast, all);
    await fast.route(`${chain.rpc}/`, (route) => route.abort());
    await fast.reload();
    await lists(fast, all);
  });

  test('shows and erases nothing without the viewing key, and asks for it after a reload', async (t) => {
    const [mine, other] = chain.keys;
    const page = await openWallet(t, chain, { demo: undefined });
    await setNetwork(page, { 'RPC server': `${chain.rpc}/` });
    await addAccount(page, { ...mine, metaAddress: ` ${mine.metaAddress.toUpperCase()} ` }, 'Savings');
    await lists(page, addressesOf(chain, mine));
    await page.route(`${chain.rpc}/`, (route) => route.abort());
    await page.reload();
    await sees(page, 'Enter them again to see the payments of Savings');
    await press(page, 'Network');
    assert.equal(await field(page, 'RPC server').inputValue(), `${chain.rpc}/`);
    await press(page, 'Close');

    await press(page, 'Enter keys');
    assert.equal(
      await field(page, 'Meta-address')
        .inputValue()
        .then((text) => text.toLowerCase()),
      mine.metaAddress,
    );
    await press(page, 'Unlock');
    await fill(page, { 'Viewing key': other.viewingKey });
    await press(page, 'Unlock');
    await sees(page.getByRole('alert'), 'viewing key');
    await press(page, 'Close');
    assert.deepEqual(await listed(page), []);
    await press(page, 'Remove Savings');
    await press(page, 'Take it off the list');
    await closed(page);

    await addAccount(page, mine, 'Savings');
    await lists(page, addressesOf(chain, mine));
    await press(page, 'Remove Savings');
    assert.ok((await stored(page)).includes(addressesOf(chain, mine)[0]), 'it asks first');
    await press(page, 'Erase its payments');
    await closed(page);
    assert.ok(!(await stored(page)).includes(addressesOf(chain, mine)[0]));
  });

  test('reads the preferences of version 1, and starts without damaged ones', async (t) => {
    const page = await openWallet(t, chain, { demo: undefined });
    async function reloadWith(accounts, network) {
      await page.evaluate((saved) => Object.assign(localStorage, saved), {
        'wallet.v1.accounts': accounts,
        'wallet.v1.network': network,
      });
      await page.reload();
    }
    await reloadWith(`[{"name":"Old","metaAddress":"${chain.keys[0].metaAddress}"}]`, '{"store":"older"}');
    await sees(page, 'the payments of Old');
    await press(page, 'Network');
    assert.equal(await field(page, 'Store name').inputValue(), 'older');
    await reloadWith('[null]', '{"rpc":');
    await addAccount(page, chain.keys[0], 'Mine');
    await lists(page, addressesOf(chain, chain.keys[0]));
  });

  test('opens each dialog clean, and keeps names distinct', async (t) => {
    const [first, second] = chain.keys;
    const page = await openWallet(t, chain, { demo: undefined });
    const names = () => page.locator('.accounts li:not(:first-child) b').allTextContents();
    await addAccount(page, first, '');
    await addAccount(page, second, '');
    await press(page, 'Remove Account 1');
    await press(page, 'Erase its payments');
    await addAccount(page, first, '');
    assert.deepEqual(await names(), ['Account 2', 'Account 1']);
    await press(page, 'Edit Account 1');
    await fill(page, { Name: 'account 2' });
    await press(page, 'Save');
    await sees(page.getByRole('alert'), 'Another account is called');
    await fill(page, { Name: 'Rent' });
    await press(page, 'Save');

    await page.reload();
    await page.getByRole('button', { name: /^Rent/ }).click();
    await fill(page, { 'Viewing key': second.viewingKey });
    await press(page, 'Unlock');
    await sees(page.getByRole('alert'), 'does not belong');
    await page.keyboard.press('Escape');
    await page.getByRole('button', { name: /^Account 2/ }).click();
    assert.deepEqual(
      [await field(page, 'Viewing key').inputValue(), await page.getByRole('alert').textContent()],
      ['', ''],
    );
    await press(page, 'Close');
    await press(page, 'Network');
    await fill(page, { 'Store name': 'abandoned' });
    await press(page, 'Close');
    await press(page, 'Network');
    assert.equal(await field(page, 'Store name').inputValue(), 'wallet');
  });

  test('names the mistake in an address, and does not save it', async (t) => {
    const page = await openWallet(t, chain);
    for (const [label, text, words] of [
      ['RPC server', new URL(chain.rpc).host, 'RPC server: an address must start with https://'],
      ['Account server', page.url(), 'Account server: that is not a Stellar RPC server'],
      ['Packs', `${chain.packs}/wrong`, 'Packs: there is no manifest.json at that address (HTTP 404)'],
      ['Index of transfers', `${chain.packs}/transfers`, 'there is no transfers/manifest.json'],
      ['Network passphrase', 'Another', 'RPC server: that is on the network'],
      ['Assets', 'USDC', 'Assets: write each'],
    ]) {
      await press(page, 'Network');
      await fill(page, { [label]: text });
      await press(page, 'Save');
      await sees(page.getByRole('alert'), words);
      await press(page, 'Close');
    }
    assert.equal(await page.evaluate(() => localStorage.getItem('wallet.v1.network')), null);
  });

  test('says which dates a restore has not checked, and how to check them', async (t) => {
    const brief = await walletChain(t, { retention: 300 });
    const page = await openWallet(t, brief, { demo: undefined, network: networkOf(brief, { packs: '' }) });
    await addAccount(page, brief.keys[0], 'Old');
    await status(page, 'Older history is unchecked');
    await sees(page, /Nothing before \w+ \d+, \d{4}.* has been checked for Old.* add packs under Network/);
    await setNetwork(page, { Packs: brief.packs });
    await lists(page, addressesOf(brief, brief.keys[0]));
    await sees(page, 'Checked ledgers 1,000,000');
    await press(page, 'Old is no older');
    await status(page, 'Up to date');

    await press(page, 'Edit Old');
    await fill(page, { 'First day': new Date(Date.now() - 10 * 86_400_000).toISOString().slice(0, 10) });
    await press(page, 'Save');
    await status(page, 'Some history is missing');
    await sees(page, /No server has ledgers .* to 999,999, from about \w+ \d+/);
  });

  test('says at once that a server is days behind', async (t) => {
    const page = await visit(t, 'about:blank');
    await page.addInitScript(() => {
      const { now } = Date;
      Date.now = () => now() + 3 * 86_400_000;
    });
    await page.goto(await serveWallet(t, demoConfig(chain)));
    await page
      .getByRole('status')
      .filter({ hasText: /Up to date|behind/ })
      .waitFor();
    assert.equal(await page.getByRole('status').textContent(), 'The server may be behind');
    await sees(page, 'later payments are missing');
  });

  test("keeps its payments past RPC's retention, shows the gap, and fills it from packs", async (t) => {
    const brief = await walletChain(t, { ledgers: 20, retention: 20 });
    const page = await openWallet(t, brief, { network: networkOf(brief, { packs: '' }) });
    await status(page, 'Up to date');
    const url = page.url();
    await page.goto('about:blank');
    // Each of these closes a ledger.
    for (let n = 0; n < 30; n++) await fetch(`${brief.friendbot}?addr=${Keypair.random().publicKey()}`);
    await page.goto(url);
    await status(page, 'Some history is missing');
    await sees(page, /No server has ledgers 1,000,020 to 1,000,029, from about \w+ \d+/);
    await sees(page, 'Checked ledgers 1,000,000 to 1,000,019 and 1,000,030 to 1,000,049');
    await lists(page, addressesOf(brief));
    await setNetwork(page, { Packs: brief.packs });
    await sees(page, 'Checked ledgers 1,000,000 to 1,000,049');
    await status(page, 'Up to date');
  });

  test('says in every tab that the payments are safe while the chain is stopped, and then carries on', async (t) => {
    const state = `${temporaryFolder()}/chain.json`;
    const stopping = await walletChain(t, { state });
    const first = await openWallet(t, stopping);
    await status(first, 'Up to date');
    const pages = [first, await visit(t, first.url())];
    await status(pages[1], 'Up to date');
    stopping.stop();
    for (const page of pages) {
      await status(page, 'Offline');
      await sees(page, 'payments are safe, and the wallet will keep trying');
      await sees(page, 'Checked ledgers 1,000,000 to 1,000,999');
      assert.doesNotMatch(await page.innerText('main'), /fetch|CORS|timeout/i);
      await lists(page, addressesOf(stopping));
    }
    await walletChain(t, { state, port: new URL(stopping.rpc).port });
    for (const page of pages) await status(page, 'Up to date');
  });

  test('goes on warning of a wrong contract, and refuses a malformed one', async (t) => {
    const page = await openWallet(t, chain, { network: networkOf(chain, { packs: '', transfers: '' }) });
    await lists(page, all);
    await press(page, 'Network');
    await fill(page, { 'Announcer contract': 'CABC' });
    await press(page, 'Save');
    await sees(page.getByRole('alert'), /contract/i);
    await press(page, 'Close');
    await setNetwork(page, { 'Announcer contract': OTHER_CONTRACT });
    await status(page, 'Wrong contract');
    await page.reload();
    for (const tab of [page, await visit(t, page.url())]) {
      await status(tab, 'Wrong contract');
      await sees(tab, 'The contract does not exist on this network');
      await sees(tab, 'None found, but there may be some');
    }
    await setNetwork(page, { 'Announcer contract': chain.contracts[0] });
    await lists(page, all);
  });

  for (const [width, fontSize] of [
    [320, 16],
    [360, 32],
    [1280, 32],
  ]) {
    test(`hides and cuts off nothing at ${width} px, with ${fontSize} px text`, async (t) => {
      const page = await openWallet(t, chain);
      await page.setViewportSize({ width, height: 640 });
      const session = await context.newCDPSession(page);
      await session.send('Page.setFontSizes', { fontSizes: { standard: fontSize } });
      await status(page, 'Up to date');
      assert.equal(await page.evaluate(() => getComputedStyle(document.documentElement).fontSize), `${fontSize}px`);
      const { y, height } = await page.getByRole('status').boundingBox();
      assert.ok(y + height < 640, 'the status is above the fold');
      for (const caption of ['Matches while', 'Waits for a page']) await sees(page, caption);
      const overflowing = () =>
        page.evaluate(() =>
          [...document.querySelectorAll('html, body *:not(.unseen, input, svg *)')]
            .filter((node) => node.clientWidth > 0 && node.scrollWidth > node.clientWidth + 1)
            .map((node) => node.outerHTML.slice(0, 80)),
        );
      assert.deepEqual(await overflowing(), []);
      for (const name of ['Send', 'Receive', 'Network', 'Add account', 'Withdraw']) {
        await button(page, name).first().click();
        await page.getByRole('dialog').waitFor();
        for (const area of await page.getByRole('dialog').locator('textarea').all()) {
          await area.fill(chain.keys[0].metaAddress);
          assert.ok(await area.evaluate((node) => node.scrollHeight <= node.clientHeight + 1), 'an address is cut off');
        }
        assert.deepEqual(await overflowing(), [], name);
        await page.keyboard.press('Escape');
      }
    });
  }

  test('takes an account by keyboard alone, and gives the focus back', async (t) => {
    const page = await openWallet(t, chain, { demo: undefined });
    await status(page, 'No account is open');
    const hasFocus = (locator) => locator.evaluate((node) => node === document.activeElement);
    async function tabTo(locator) {
      for (let stops = 0; !(await hasFocus(locator)); stops++) {
        assert.ok(stops < 20, `Tab never reaches ${locator}`);
        await page.keyboard.press('Tab');
      }
    }
    await tabTo(button(page, 'Add account'));
    await page.keyboard.press('Enter');
    await tabTo(field(page, 'Meta-address'));
    await page.keyboard.insertText(chain.keys[0].metaAddress);
    await tabTo(field(page, 'Viewing key'));
    await page.keyboard.insertText(chain.keys[0].viewingKey);
    await page.keyboard.press('Enter');
    await lists(page, addressesOf(chain, chain.keys[0]));
    assert.ok(await hasFocus(button(page, 'Add account')));
    await tabTo(button(page, 'Run'));
  });

  test('asks for a network as it is copied, and says when there are no payments', async (t) => {
    const empty = await walletChain(t, { payments: 0 });
    const page = await visit(t, await serveWallet(t));
    await fill(page, {
      'RPC server': empty.rpc,
      'Announcer contract': empty.contracts[0],
      'Network passphrase': empty.passphrase,
    });
    await press(page, 'Save');
    await sees(page, 'Add or unlock an account to see its payments');
    await addAccount(page, empty.keys[0], 'Mine');
    await press(page, 'Mine is no older');
    await sees(page, 'No payments in the ledgers checked');
  });

  test('says that its module is missing', async (t) => {
    const page = await visit(t, 'about:blank');
    await page.route('**/*.wasm', (route) => route.fulfill({ status: 404 }));
    await page.goto(await serveWallet(t, demoConfig(chain)));
    await sees(page.getByRole('alert'), 'could not load its scanner');
    await page.unrouteAll();
    await press(page, 'Reload');
    await lists(page, all);
  });

  test('says that storage is full, and carries on once it is not', async (t) => {
    const url = await serveWallet(t, demoConfig(chain));
    const page = await visit(t, 'about:blank');
    const session = await context.newCDPSession(page);
    const origin = new URL(url).origin;
    await session.send('Storage.overrideQuotaForOrigin', { origin, quotaSize: 1 });
    await page.goto(url);
    await status(page, 'Stopped');
    await sees(page, 'storage is full, blocked or was cleared');
    await session.send('Storage.overrideQuotaForOrigin', { origin });
    await press(page, 'Try again');
    await lists(page, all);

    await page.evaluate(() => {
      for (let size = 1 << 23; size >= 1; size >>= 1) {
        try {
          localStorage.setItem(size, 'x'.repeat(size));
        } catch {}
      }
    });
    await setNetwork(page, { 'RPC server': `${chain.rpc}/` });
    await sees(page, 'settings will be gone after a reload');
  });

  test("shows a person's and a server's markup as text", async (t) => {
    const page = await openWallet(t, chain, { demo: undefined });
    await addAccount(page, chain.keys[0], '<i>mine</i>');
    await sees(page.locator('.payments'), '<i>mine</i>');
    const error = { code: -32601, message: '<i>theirs</i>' };
    await page.route(`${chain.rpc}/`, (route) =>
      route.fulfill({
        json: { jsonrpc: '2.0', id: route.request().postDataJSON().id, error },
        headers: { 'access-control-allow-origin': '*' },
      }),
    );
    await page.locator('.notices details').filter({ hasText: '<i>theirs</i>' }).first().waitFor();
    assert.equal(await page.locator('i').count(), 0);
  });
});
