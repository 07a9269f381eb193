import assert from 'node:assert/strict';
import { after, before, describe, test } from 'node:test';
import { serveWallet } from '../examples/wallet/site.js';
import { launch, openPage, skip } from './support/browser.js';
import { chainFor, root, run, startOf, temporaryFolder } from './support/helpers.js';

const chain = await chainFor(
  { after },
  { announcements: 3000, payments: 12, recipients: 2, latency: '50ms', 'page-limit': 200 },
);
const addressesOf = (key) =>
  chain.payments.filter((match) => match.metaAddress === key.metaAddress).map((match) => match.stealthAddress);

test('the Node example prints the payments, and then resumes', async () => {
  const args = [
    `${root}js/examples/scan.js`,
    chain.keyFile,
    chain.rpc,
    chain.contracts[0],
    `${temporaryFolder()}/state`,
  ];
  const expected = chain.payments.map((match) => `${match.ledger} ${match.stealthAddress}\n`).join('');
  assert.equal((await run(process.execPath, args)).stdout, expected);
  assert.equal((await run(process.execPath, args)).stdout, '');
});

describe('the example wallet', { skip }, () => {
  let context;
  before(async () => {
    context = await launch();
  });
  after(() => context.close());

  async function openWallet(t) {
    const site = await serveWallet(chain);
    t.after(site.stop);
    const page = await openPage(t, context, site.url);
    await status(page, 'Ready');
    return page;
  }
  const status = (page, text) => page.getByRole('status').filter({ hasText: text }).waitFor();
  const shown = async (page) => (await page.locator('#payments code').allTextContents()).reverse();
  const press = (page, name) => page.getByRole('button', { name, exact: true }).click();

  test('scans by keyboard at the width of a phone, and draws both timelines', async (t) => {
    const page = await openWallet(t);
    await page.setViewportSize({ width: 360, height: 740 });
    for (let stops = 0; stops < 6; stops++) await page.keyboard.press('Tab');
    await page.keyboard.press('Enter');
    await status(page, 'Done');
    assert.deepEqual(await shown(page), addressesOf(chain.keys[0]));
    assert.match(await page.textContent('#pipelined output'), /× as fast/);
    const drawn = (canvases) =>
      canvases.map(
        (canvas) => new Set(canvas.getContext('2d').getImageData(0, 0, canvas.width, canvas.height).data).size > 10,
      );
    assert.deepEqual(await page.locator('canvas').evaluateAll(drawn), [true, true]);
    assert.equal(await page.evaluate(() => document.documentElement.scrollWidth), 360);
    assert.deepEqual(page.problems, []);
  });

  test('stops, resumes after a reload, and stores no key', async (t) => {
    const page = await openWallet(t);
    const stored = () => page.evaluate(() => Object.values(localStorage).join());
    let holding = true;
    const starts = [];
    // While holding, requests past the third payment get no answer.
    await page.route(`${chain.rpc}/`, (route) => {
      const start = startOf(route.request().postDataJSON() ?? {});
      starts.push(start);
      if (!(holding && start > chain.payments[2].ledger)) return route.continue();
    });
    await press(page, 'Scan');
    await page.waitForFunction(
      () => /"checkpoint"/.test(Object.values(localStorage)) && /"ledger":/.test(Object.values(localStorage)),
    );
    await press(page, 'Stop');
    await status(page, 'Stopped');
    const before = await shown(page);
    assert.ok(before.length < addressesOf(chain.keys[0]).length);

    await page.reload();
    await status(page, 'saved');
    assert.deepEqual(await shown(page), before);
    await page.getByLabel('compare').uncheck();
    await press(page, 'Resume');
    await status(page, 'Resuming');
    holding = false;
    starts.length = 0;
    await page.reload();
    await status(page, /Done|Every payment/);
    assert.deepEqual(await shown(page), addressesOf(chain.keys[0]));
    assert.ok(!starts.includes(chain.oldestLedger), 'it started over');
    for (const secret of Object.values(chain.keys[0])) assert.ok(!(await stored()).includes(secret));
  });

  test("takes pasted keys, explains a wrong one, and shows a server's markup as text", async (t) => {
    const page = await openWallet(t);
    await page.getByLabel('My keys').check();
    await page.getByLabel('compare').uncheck();
    await page.getByLabel('Meta-address').fill(` ${chain.keys[1].metaAddress}\n`);
    await page.getByLabel('Viewing key').fill(chain.keys[0].viewingKey);
    await press(page, 'Scan');
    await page
      .getByRole('alert')
      .filter({ hasText: /viewing key/ })
      .waitFor();
    await page.getByLabel('Viewing key').fill(chain.keys[1].viewingKey);
    await press(page, 'Scan');
    await status(page, 'Done');
    assert.deepEqual(await shown(page), addressesOf(chain.keys[1]));

    await press(page, 'Start over');
    const json = { jsonrpc: '2.0', error: { code: -32601, message: '<b>bold</b>' } };
    await page.route(`${chain.rpc}/`, (route) =>
      route.fulfill({
        json: { ...json, id: route.request().postDataJSON().id },
        headers: { 'access-control-allow-origin': '*' },
      }),
    );
    await press(page, 'Scan');
    await page.getByRole('alert').filter({ hasText: '<b>bold</b>' }).waitFor();
    assert.deepEqual(await shown(page), []);
  });
});
