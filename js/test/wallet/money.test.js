// The example wallet shows money, sends it and withdraws it.
import assert from 'node:assert/strict';
import { createCipheriv, pbkdf2Sync } from 'node:crypto';
import { after, describe, test } from 'node:test';
import { Keypair, rpc, xdr } from '@stellar/stellar-sdk';
import { createScanner } from 'stealthscan';
import { demoConfig, demoPayer, demoSignature, openDemoPayer } from '../../examples/wallet-demo.js';
import { collect, hex } from '../support/helpers.js';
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

const stroops = (amount) => BigInt(amount.replace('.', ''));
const cents = (sum) => (Number(sum) / 1e7).toLocaleString('en-US', { minimumFractionDigits: 2 });

async function payableChain(t) {
  const chain = await walletChain(t);
  await openDemoPayer(chain);
  return chain;
}

async function balanceOf(chain, address) {
  const accountId = Keypair.fromPublicKey(address).xdrAccountId();
  const key = xdr.LedgerKey.account(new xdr.LedgerKeyAccount({ accountId }));
  const { entries } = await new rpc.Server(chain.rpc, { allowHttp: true }).getLedgerEntries(key);
  return entries[0]?.val.account().balance().toBigInt();
}

async function review(page, address, destination) {
  await button(rowOf(page, address), 'Withdraw').click();
  await fill(page, { 'To address': destination });
  await press(page, 'Review');
}

describe('the example wallet', { skip }, () => {
  test('opens on the total, and the payments with their amounts, dates and addresses', async (t) => {
    const chain = await walletChain(t);
    const page = await openWallet(t, chain);
    const total = (addresses, index) =>
      cents(addresses.reduce((sum, address) => sum + stroops(chain.balances[address][index]?.amount ?? '0'), 0n));
    const all = addressesOf(chain);
    await lists(page, all);
    await sees(page.locator('.total'), `${total(all, 0)} XLM + ${total(all, 1)} USDC`);
    await sees(page, /^Checked ledgers 1,000,000 to 1,000,999, up to \w+ \d+, \d{4}/);
    const paid = chain.payments.find(({ stealthAddress }) => chain.balances[stealthAddress].length === 1);
    const row = rowOf(page, paid.stealthAddress);
    await sees(row, `${total([paid.stealthAddress], 0)} XLM`);
    assert.equal(await row.locator('time').getAttribute('datetime'), paid.ledgerClosedAt);
    await context.grantPermissions(['clipboard-read', 'clipboard-write']);
    await press(row, 'Copy address');
    await sees(row, 'Copied');
    assert.equal(await page.evaluate(() => navigator.clipboard.readText()), paid.stealthAddress);

    await page.getByRole('button', { name: /^Shop/ }).click();
    const shop = addressesOf(chain, chain.keys[1]);
    await lists(page, shop);
    await sees(page.locator('.total'), `${total(shop, 0)} XLM`);
    await press(page, 'Receive');
    assert.deepEqual(await page.getByRole('dialog').locator('code').allTextContents(), [chain.keys[1].metaAddress]);
  });

  test('sends with either tag, sees it arrive, withdraws it, and neither stores nor sends a key', async (t) => {
    const chain = await payableChain(t);
    const payer = Keypair.random();
    await fetch(`${chain.friendbot}?addr=${payer.publicKey()}`);
    const page = await openWallet(t, chain);
    const traffic = [];
    page.on('request', (request) => traffic.push(request.url(), request.postData()));
    const addresses = addressesOf(chain);
    await press(page, 'Send');
    for (const [amount, secret, legacy] of [
      ['12.3456789', ` ${payer.secret()} `, false],
      ['40', '', true],
    ]) {
      await fill(page, {
        'To meta-address': ` ${chain.keys[1].metaAddress} `,
        'Amount in XLM': amount,
        'Secret key of the paying account': secret,
      });
      await page.getByLabel('legacy tag').setChecked(legacy);
      await button(page, 'Send payment').dblclick();
      addresses.unshift(/G\w{55}/.exec(await page.getByText(`Sent ${amount}`).textContent())[0]);
    }
    await press(page, 'Close');
    await lists(page, addresses);
    await sees(rowOf(page, addresses[1]), '12.3456789 XLM');
    const fromLedger = chain.latestLedger + 1;
    const legacy = await collect(scanner.scan({ ...chain.options, fromLedger, tags: 'legacy' }));
    assert.deepEqual([legacy.at(-1).stealthAddress, legacy.at(-1).schemeId], [addresses[0], 1]);

    const fresh = Keypair.random().publicKey();
    await review(page, addresses[1], fresh);
    await sees(page, 'This opens a new account');
    await page.getByLabel('I hold the key').check();
    await press(page.getByRole('dialog'), 'Withdraw');
    await sees(page, `Withdrawn to ${fresh}`);
    await press(page, 'Close');
    await sees(rowOf(page, addresses[1]), 'Withdrawn');
    assert.deepEqual(
      [await balanceOf(chain, addresses[1]), await balanceOf(chain, fresh)],
      [undefined, 123456789n - 200n],
    );

    const everything = `${await stored(page)} ${traffic}`;
    assert.ok(everything.includes('sendTransaction') && everything.includes(addresses[0]));
    const { viewingKey, spendingScalar } = scanner.deriveIdentity(demoSignature(1));
    for (const secret of [viewingKey, spendingScalar, demoSignature(1), payer.secret(), demoPayer.secret()]) {
      assert.ok(!everything.includes(secret));
    }
  });

  test('warns before a withdrawal links accounts, and takes an issued asset along', async (t) => {
    const chain = await payableChain(t);
    const used = Keypair.random().publicKey();
    await fetch(`${chain.friendbot}?addr=${used}`);
    const first = await openWallet(t, chain);
    await status(first, 'Up to date');
    // The second tab, which leaves the fetching to the first.
    const page = await visit(t, first.url());
    const holding = (assets) => addressesOf(chain).filter((address) => chain.balances[address].length === assets);
    const [[plain, other], [mixed]] = [holding(1), holding(2)];
    for (const [address, destination, words] of [
      [plain, other, 'another of your payments'],
      [plain, used, 'already in use'],
      [plain, plain, 'own address'],
      [plain, chain.keys[0].metaAddress, 'not a Stellar address'],
      [mixed, used, 'needs a trustline'],
    ]) {
      await review(page, address, destination);
      await sees(page, words);
      await press(page, 'Close');
    }
    const before = await balanceOf(chain, demoPayer.publicKey());
    await review(page, mixed, demoPayer.publicKey());
    await sees(page, 'your own public account');
    await press(page.getByRole('dialog'), 'Withdraw');
    assert.ok(await balanceOf(chain, mixed), 'nothing moves until the warning is accepted');
    await page.getByLabel('Link them anyway').check();
    await press(page.getByRole('dialog'), 'Withdraw');
    await sees(page, 'Withdrawn to');
    for (const tab of [page, first]) await sees(rowOf(tab, mixed), 'Withdrawn');
    const gained = (await balanceOf(chain, demoPayer.publicKey())) - before;
    assert.deepEqual(
      [await balanceOf(chain, mixed), gained],
      [undefined, stroops(chain.balances[mixed][0].amount) - 300n],
    );
  });

  test('says why it will not send, and never calls a lost reply a failure', async (t) => {
    const chain = await payableChain(t);
    const page = await openWallet(t, chain);
    const before = await balanceOf(chain, demoPayer.publicKey());
    const good = {
      'To meta-address': chain.keys[0].metaAddress,
      'Amount in XLM': '5',
      'Secret key of the paying account': '',
    };
    await press(page, 'Send');
    for (const [change, words] of [
      [{ 'To meta-address': demoPayer.publicKey() }, 'looks like a G… account'],
      [{ 'Amount in XLM': '1,500' }, 'no commas'],
      [{ 'Amount in XLM': '1' }, 'at least 1.01 XLM'],
      [{ 'Amount in XLM': '10000' }, 'can spare 9,998.49999 XLM'],
      [{ 'Secret key of the paying account': 'SABC' }, 'starts with S'],
      [{ 'Secret key of the paying account': Keypair.random().secret() }, 'does not exist'],
    ]) {
      await fill(page, { ...good, ...change });
      await press(page, 'Send payment');
      await sees(page.getByRole('alert'), words);
    }
    assert.equal(await balanceOf(chain, demoPayer.publicKey()), before);

    let submitted = 0;
    await page.route(`${chain.rpc}/`, async (route) => {
      if (route.request().postDataJSON()?.method !== 'sendTransaction' || ++submitted < 2) return route.continue();
      await route.fetch();
      await route.abort();
    });
    await fill(page, good);
    await press(page, 'Send payment');
    await sees(page, /not known whether transaction \w{64} went through/);
    await sees(page.locator('.payments'), /^5.00 XLM$/);
  });

  test('takes a key file, which cannot spend, and a signature, which can', async (t) => {
    const chain = await walletChain(t);
    const page = await openWallet(t, chain, { demo: undefined });
    await press(page, 'Add account');
    await press(page, 'Key file');
    await field(page, 'Key file or Wraith recovery kit').setInputFiles(chain.keyFile);
    await press(page, 'Add');
    await lists(page, addressesOf(chain));
    await button(page.locator('.payments'), 'Withdraw').first().click();
    await fill(page, { 'To address': demoPayer.publicKey() });
    await press(page, 'Review');
    await sees(page, 'This account is view only');
    await press(page, 'Close');

    await press(page, 'Add account');
    await press(page, 'Signature');
    await fill(page, { Signature: Buffer.from(demoSignature(1), 'hex').toString('base64') });
    await press(page, 'Add');
    await closed(page);
    assert.deepEqual(await page.locator('.account .hint').allTextContents(), [
      '3 payments · view only',
      '3 payments · can spend',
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
    await sees(page.getByRole('alert'), 'passphrase is wrong');
    await fill(page, { Passphrase: passphrase });
    await press(page, 'Add');
    await lists(page, addressesOf(chain, chain.keys[0]));
  });

  test('with no account server, asks for no address and shows no zero', async (t) => {
    const chain = await walletChain(t);
    const page = await openWallet(t, chain, {
      demo: undefined,
      network: { ...demoConfig(chain).network, accountRpc: '' },
    });
    const bodies = [];
    page.on('request', (request) => bodies.push(request.postData()));
    await addAccount(page, chain.keys[0], 'Mine');
    await sees(page, 'leaves out 3 payments of unknown amount');
    await status(page, 'Up to date');
    assert.equal(await page.textContent('.total strong'), '— XLM');
    assert.ok(!String(bodies).includes('"AAAAAAAAAA'));
  });

  test('races two scans, and stores nothing of them', async (t) => {
    const chain = await walletChain(t, { latency: '30ms', 'page-limit': 50 });
    const page = await visit(t, await serveWallet(t, demoConfig(chain)));
    await status(page, 'Up to date');
    await sees(page, '+');
    await page.getByText('unknown').first().waitFor({ state: 'detached' });
    const state = async () => [await listed(page), await page.textContent('.summary')];
    const before = await state();
    await press(page, 'Run');
    await press(page, 'Stop');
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
