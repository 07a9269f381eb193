// The example wallet shows money, and takes keys.
import assert from 'node:assert/strict';
import { createCipheriv, pbkdf2Sync } from 'node:crypto';
import { after, describe, test } from 'node:test';
import { Asset } from '@stellar/stellar-sdk';
import jsQR from 'jsqr';
import { createScanner } from 'stealthscan';
import { demoConfig, demoSignature } from '../../examples/wallet-demo.js';
import { Customer, stroops } from '../support/customer.js';
import { hex } from '../support/helpers.js';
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
  rowOf,
  sees,
  serveWallet,
  skip,
  status,
  stored,
  visit,
  walletChain,
} from './support.js';

const scanner = await createScanner();
after(() => scanner.close());

const cents = (sum) => (Number(sum) / 1e7).toLocaleString('en-US', { minimumFractionDigits: 2 });

describe('the example wallet', { skip }, () => {
  test('shows what each payment was paid, counts only what is yours, and names no address', async (t) => {
    const chain = await walletChain(t);
    const customer = await Customer.fund(chain);
    const fake = new Asset('USDC', customer.address);
    const [paid, mixed, toppedUp, withdrawn, claimable, unpaid] = chain.payments.map((match) => match.stealthAddress);
    await customer.leave([unpaid], fake, '1000000');
    await customer.leave([paid, customer.address], Asset.native(), '5000');
    await customer.pay(paid, Asset.native(), '1', '<b>\u202eevil');
    const page = await visit(t, 'about:blank');
    const traffic = [];
    page.on('request', (request) => traffic.push(request.url(), request.postData()));
    await page.goto(await serveWallet(t, demoConfig(chain)));
    await status(page, 'Up to date');

    const held = (address, index) => stroops(chain.balances[address][index]?.amount ?? '0');
    const xlm = held(paid, 0) + held(mixed, 0) + held(toppedUp, 0) + stroops('1.0000000');
    const claim = await rowOf(page, claimable).locator('.amount').textContent();
    const usdc = held(mixed, 1) + BigInt(Math.round(Number.parseFloat(claim.replace(',', '')) * 1e7));
    await sees(page.locator('.total'), `${cents(xlm)} XLM + ${cents(usdc)} USDC`);
    const unfolded = await page.locator('.payments > ol code').allTextContents();
    assert.deepEqual(unfolded, [claimable, withdrawn, toppedUp, mixed, paid]);
    await sees(page, '1 announcement with no money');
    await sees(rowOf(page, withdrawn), 'Withdrawn');
    assert.equal(await rowOf(page, toppedUp).locator('.transfer').count(), 2);
    await sees(rowOf(page, paid), `1.00 XLM from ${customer.address.slice(0, 6)}`);
    await sees(rowOf(page, paid).locator('bdi'), '<b>');
    await sees(rowOf(page, paid), '1 transfer not counted');
    await sees(page, /^Checked ledgers 1,000,000 to 1,001,\d+, up to \w+ \d+, \d{4}/);
    await context.grantPermissions(['clipboard-read', 'clipboard-write']);
    await press(rowOf(page, paid), 'Copy address');
    await sees(rowOf(page, paid), 'Copied');
    assert.equal(await page.evaluate(() => navigator.clipboard.readText()), paid);
    const lookups = traffic.filter((body) => body?.includes('getLedgerEntries') && body.includes('"AAAAAAAAAA'));
    assert.deepEqual([lookups, /G[A-Z2-7]{55}/.test(traffic)], [[], false]);
  });

  test('shows the address to give out with its checksum, and as a QR code', async (t) => {
    const chain = await walletChain(t);
    const page = await openWallet(t, chain);
    await page.getByRole('button', { name: /^Shop/ }).click();
    await lists(page, addressesOf(chain, chain.keys[1]));
    await press(page, 'Receive');
    const published = scanner.withChecksum(chain.keys[1].metaAddress);
    assert.deepEqual(await page.getByRole('dialog').locator('code').allTextContents(), [published]);
    const picture = (await page.locator('.qr').screenshot()).toString('base64');
    const { pixels, width, height } = await page.evaluate(async (picture) => {
      const image = await createImageBitmap(await (await fetch(`data:image/png;base64,${picture}`)).blob());
      const canvas = new OffscreenCanvas(image.width, image.height).getContext('2d');
      canvas.drawImage(image, 0, 0);
      const { data, width, height } = canvas.getImageData(0, 0, image.width, image.height);
      return { pixels: [...data], width, height };
    }, picture);
    assert.equal(jsQR(Uint8ClampedArray.from(pixels), width, height).data, published);
  });

  test('takes a key file, which cannot spend, and a signature, which can', async (t) => {
    const chain = await walletChain(t);
    const page = await openWallet(t, chain, { demo: undefined });
    await press(page, 'Add account');
    await press(page, 'Key file');
    await field(page, 'Key file or Wraith recovery kit').setInputFiles(chain.keyFile);
    await press(page, 'Add');
    await press(page, 'It is mine');
    await lists(page, addressesOf(chain));
    await sees(page.locator('.total'), 'USDC');
    assert.equal(await button(page, 'Withdraw').count(), 0);

    await press(page, 'Add account');
    await press(page, 'Signature');
    await fill(page, { Signature: Buffer.from(demoSignature(1), 'hex').toString('base64') });
    await press(page, 'Add');
    await sees(page.getByRole('dialog'), scanner.withChecksum(chain.keys[1].metaAddress));
    await press(page, 'It is mine');
    await closed(page);
    assert.deepEqual(await page.locator('.account .hint').allTextContents(), [
      '3 payments · view only',
      '2 payments · can spend',
    ]);
    const everything = await stored(page);
    const { viewingKey, spendingScalar } = scanner.deriveIdentity(demoSignature(1));
    for (const secret of [viewingKey, spendingScalar, demoSignature(1)]) assert.ok(!everything.includes(secret));
  });

  test('opens a recovery kit with its passphrase', async (t) => {
    const chain = await walletChain(t);
    const { metaAddress, viewingKey } = chain.keys[0];
    const [salt, iv, passphrase] = [Buffer.alloc(16, 1), Buffer.alloc(12, 2), ' with spaces '];
    const cipher = createCipheriv('aes-256-gcm', pbkdf2Sync(passphrase, salt, 100_000, 32, 'sha256'), iv);
    const inside = JSON.stringify({ version: 1, chain: 'stellar', metaAddress, viewingScalarHex: viewingKey });
    const ciphertext = hex(Buffer.concat([cipher.update(inside), cipher.final(), cipher.getAuthTag()]));
    const kit = JSON.stringify({ version: 1, salt: hex(salt), iv: hex(iv), iterations: 100_000, ciphertext });
    const page = await openWallet(t, chain, { demo: undefined });
    await press(page, 'Add account');
    await press(page, 'Key file');
    const file = { name: 'kit.json', mimeType: 'application/json', buffer: Buffer.from(kit) };
    await field(page, 'Key file or Wraith recovery kit').setInputFiles(file);
    await press(page, 'Add');
    await sees(page.getByRole('alert'), 'needs its passphrase');
    await fill(page, { Passphrase: passphrase });
    await press(page, 'Add');
    await press(page, 'It is mine');
    await lists(page, addressesOf(chain, chain.keys[0]));
  });

  test('with no index, asks for no address and shows no zero', async (t) => {
    const chain = await walletChain(t);
    const page = await openWallet(t, chain, {
      demo: undefined,
      network: networkOf(chain, { transfers: '' }),
    });
    const bodies = [];
    page.on('request', (request) => bodies.push(request.postData()));
    await addAccount(page, chain.keys[0], 'Mine');
    await sees(page, 'may leave out some of 3 payments');
    assert.equal(await page.textContent('.total strong'), '— XLM');
    assert.ok(!String(bodies).includes('"AAAAAAAAAA'));
  });

  test('races two scans, and stores nothing of them', async (t) => {
    const chain = await walletChain(t, { latency: '100ms', 'page-limit': 20 });
    const page = await visit(t, await serveWallet(t, demoConfig(chain)));
    await status(page, 'Up to date');
    await sees(page, '+');
    await page.getByText('unknown').first().waitFor({ state: 'detached' });
    const state = async () => [await listed(page), await page.textContent('.summary')];
    const before = await state();
    await press(page, 'Run');
    await sees(page.locator('.sequential'), /\d s$/);
    await press(page, 'Stop');
    await sees(page.locator('.sequential'), 'Stopped');
    assert.equal(await page.locator('.verdict').count(), 0);
    await press(page, 'Run');
    await sees(page, /× as fast over \d+ announcements/);
    const drawn = await page
      .locator('.race path')
      .evaluateAll((paths) => paths.map((path) => path.getBBox().width > 0));
    assert.deepEqual(drawn, [true, true, true, true]);
    assert.deepEqual(await state(), before);
    assert.equal(await page.evaluate(async () => (await indexedDB.databases()).length), 1);
  });
});
