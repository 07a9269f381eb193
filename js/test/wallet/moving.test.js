// The example wallet sends money and withdraws it, once, whatever the server and the person do.
import assert from 'node:assert/strict';
import { after, describe, test } from 'node:test';
import { Asset, Keypair, Operation } from '@stellar/stellar-sdk';
import { createScanner } from 'stealthscan';
import { demoPayer, demoSignature, openDemoPayer } from '../../examples/wallet-demo.js';
import { Customer, stroops } from '../support/customer.js';
import { collect } from '../support/helpers.js';
import {
  button,
  context,
  fill,
  openWallet,
  press,
  rowOf,
  sees,
  skip,
  status,
  stored,
  visit,
  walletChain,
} from './support.js';

const scanner = await createScanner();
after(() => scanner.close());
const XLM = Asset.native();

async function payableChain(t) {
  const chain = await walletChain(t);
  await openDemoPayer(chain);
  const [paid, mixed, toppedUp, , claimable] = chain.payments.map((match) => match.stealthAddress);
  const usdc = new Asset(...chain.assets[0].split(':'));
  return { chain, customer: await Customer.fund(chain), usdc, paid, mixed, toppedUp, claimable };
}

async function reviewSend(page, to, amount, secret = '') {
  await fill(page, { 'To meta-address': to, 'Amount in XLM': amount, 'Secret key of the paying account': secret });
  await press(page, 'Review');
}

async function confirm(page, action) {
  await page.getByLabel(/I have checked|I hold the key|Link them anyway/).check();
  await button(page.getByRole('dialog'), action).dblclick();
}

async function reviewWithdrawal(page, address, destination) {
  await button(rowOf(page, address), 'Withdraw').click();
  await fill(page, { 'To address': destination });
  await press(page, 'Review');
}

/** Has a function decide the fate of each call of some methods, in any tab. */
async function intercept(t, chain, methods, handle) {
  const handler = (route) =>
    methods.includes(route.request().postDataJSON()?.method) ? handle(route) : route.fallback();
  await context.route(`${chain.rpc}/`, handler);
  const stop = () => context.unroute(`${chain.rpc}/`, handler);
  t.after(stop);
  return stop;
}

const newMatches = (chain) => collect(scanner.scan({ ...chain.options, fromLedger: chain.latestLedger + 1 }));

/** Fails every question about a real transaction. The one about none only asks for the time. */
function unavailable(route) {
  if (/^0+$/.test(route.request().postDataJSON().params.hash)) return route.fallback();
  return route.fulfill({ status: 503, headers: { 'access-control-allow-origin': '*' } });
}

/** Gives a transaction the meta of a protocol that no SDK knows yet. */
async function fromALaterProtocol(route) {
  const response = await route.fetch();
  const json = await response.json();
  if (json.result.resultMetaXdr) json.result.resultMetaXdr = 'AAAACQAAAAA=';
  await route.fulfill({ response, json });
}

describe('the example wallet', { skip }, () => {
  test('sends with either tag, sees it arrive, withdraws it, and neither stores nor sends a key', async (t) => {
    const { chain, customer } = await payableChain(t);
    const page = await openWallet(t, chain);
    const traffic = [];
    page.on('request', (request) => traffic.push(request.url(), request.postData()));
    const { metaAddress } = chain.keys[1];
    await intercept(t, chain, ['getTransaction'], fromALaterProtocol);
    await press(page, 'Send');
    await reviewSend(page, ` ${metaAddress} `, '12.3456789', ` ${customer.keypair.secret()} `);
    await sees(page, 'has no checksum');
    await confirm(page, 'Send payment');
    await sees(page, 'Sent 12.3456789 XLM');
    const whileSaved = await stored(page);
    await press(page, 'New payment');
    await page.getByLabel('legacy tag').check();
    await reviewSend(page, scanner.withChecksum(metaAddress), '40');
    await sees(page, 'The fee is at most');
    assert.equal(await page.getByText('no checksum').count(), 0);
    await confirm(page, 'Send payment');
    await sees(page, 'Sent 40.00 XLM');
    await press(page, 'Close');
    const [first, second, ...others] = await newMatches(chain);
    assert.deepEqual([first.schemeId, second.schemeId, others], [2, 1, []]);
    await sees(rowOf(page, first.stealthAddress), '12.3456789 XLM');

    const fresh = Keypair.random().publicKey();
    await reviewWithdrawal(page, first.stealthAddress, fresh);
    await sees(page, 'This opens a new account');
    await confirm(page, 'Withdraw');
    await sees(page, `Withdrawn to ${fresh}`);
    await press(page, 'Close');
    await sees(rowOf(page, first.stealthAddress), 'Withdrawn');
    assert.equal(await customer.balanceOf(fresh, XLM), 123456789n - 200n);

    const everything = `${whileSaved} ${await stored(page)} ${traffic}`;
    assert.ok(everything.includes('sendTransaction') && everything.includes(second.stealthAddress));
    const { viewingKey, spendingScalar } = scanner.deriveIdentity(demoSignature(1));
    for (const secret of [
      viewingKey,
      spendingScalar,
      demoSignature(1),
      customer.keypair.secret(),
      demoPayer.secret(),
    ]) {
      assert.ok(!everything.includes(secret));
    }
  });

  test('says why it will not send, before it announces, and can send all that it says', async (t) => {
    const { chain } = await payableChain(t);
    const page = await openWallet(t, chain);
    const good = chain.keys[0].metaAddress;
    const mistyped = scanner.withChecksum(good).replace(/[a-f](?=\w*$)/, (letter) => letter.toUpperCase());
    await press(page, 'Send');
    for (const [to, amount, secret, words] of [
      [demoPayer.publicKey(), '5', '', 'looks like a G… account'],
      [mistyped, '5', '', 'checksum that does not fit'],
      [good, '1,500', '', 'no commas'],
      [good, '1', '', 'at least 1.01 XLM'],
      [good, '5', 'SABC', 'starts with S'],
      [good, '5', Keypair.random().secret(), 'does not exist'],
      [good, '9998.49998', '', 'After its reserve and the fees'],
    ]) {
      await reviewSend(page, to, amount, secret);
      await sees(page.getByRole('alert'), words);
    }
    const [, most] = /can send ([\d,.]+) XLM/.exec(await page.getByRole('alert').textContent());
    const stop = await intercept(t, chain, ['simulateTransaction'], () => {});
    await reviewSend(page, good, '5');
    await sees(page.getByRole('alert'), 'did not answer');
    await stop();
    await reviewSend(page, good, most.replace(',', ''));
    await confirm(page, 'Send payment');
    await sees(page, `Sent ${most}`);
  });

  test('follows a send through closing, lost replies, a reload and a second tab, and pays once', async (t) => {
    const { chain, customer } = await payableChain(t);
    const page = await openWallet(t, chain);
    const before = await customer.balanceOf(demoPayer.publicKey(), XLM);
    const loseReply = (route) => route.fetch().then(() => route.abort());
    await intercept(t, chain, ['sendTransaction'], loseReply);
    const mend = await intercept(t, chain, ['getTransaction'], unavailable);
    await press(page, 'Send');
    await reviewSend(page, chain.keys[0].metaAddress, '500');
    await confirm(page, 'Send payment');
    await sees(page, 'Announcing a payment of 500.00 XLM');
    await press(page, 'Close');
    await sees(page, 'A send is under way');
    await page.reload();
    const other = await visit(t, page.url());
    for (const tab of [page, other]) {
      await press(tab, 'Send');
      await sees(tab, 'Announcing a payment');
      await sees(tab, 'nothing that you have typed here was sent');
      assert.equal(await button(tab, 'Review').count(), 0);
    }
    await mend();
    for (const tab of [page, other]) await sees(tab, 'Sent 500.00 XLM');
    const spent = before - (await customer.balanceOf(demoPayer.publicKey(), XLM));
    assert.deepEqual([spent / 10_000_000n, (await newMatches(chain)).length], [500n, 1]);
  });

  test('does not call a send failed that a proxy has repeated', async (t) => {
    const { chain } = await payableChain(t);
    const page = await openWallet(t, chain);
    await intercept(t, chain, ['sendTransaction'], (route) => route.fetch().then(() => route.fallback()));
    await press(page, 'Send');
    await reviewSend(page, chain.keys[0].metaAddress, '7');
    await confirm(page, 'Send payment');
    await sees(page, 'Sent 7.00 XLM');
  });

  test('shows that a send failed while its dialog was closed', async (t) => {
    const { chain, customer } = await payableChain(t);
    const page = await openWallet(t, chain);
    const held = [];
    await intercept(t, chain, ['sendTransaction'], (route) => void held.push(route));
    await press(page, 'Send');
    await reviewSend(page, chain.keys[0].metaAddress, '500', customer.keypair.secret());
    await confirm(page, 'Send payment');
    await sees(page, 'Announcing');
    await press(page, 'Close');
    await customer.pay(demoPayer.publicKey(), XLM, '1');
    await held[0].continue();
    await sees(page, 'A send needs your attention');
    await press(page, 'Show the send');
    await sees(page, /was not sent.* Another transaction of the same account came first/);
  });

  test('warns before a withdrawal links accounts, refuses one that would lose money, and takes an asset along', async (t) => {
    const { chain, customer, usdc, paid, mixed, toppedUp } = await payableChain(t);
    const full = await Customer.fund(chain);
    await full.submit(Operation.changeTrust({ asset: usdc, limit: '0.0000001' }));
    const first = await openWallet(t, chain);
    await status(first, 'Up to date');
    // The second tab, which leaves the fetching to the first.
    const page = await visit(t, first.url());
    for (const [address, destination, words] of [
      [paid, toppedUp, 'another of your payments'],
      [paid, customer.address, 'already in use'],
      [paid, paid, 'own address'],
      [paid, chain.keys[0].metaAddress, 'not a Stellar address'],
      [mixed, customer.address, 'needs a trustline'],
      [mixed, usdc.issuer, 'would destroy it'],
      [mixed, full.address, 'trustline for USDC is full'],
    ]) {
      await reviewWithdrawal(page, address, destination);
      await sees(page, words);
      await press(page, 'Close');
    }
    for (const tab of [page, first]) {
      await reviewWithdrawal(tab, mixed, demoPayer.publicKey());
      await sees(tab, 'your own public account');
    }
    await press(page.getByRole('dialog'), 'Withdraw');
    assert.ok(await customer.balanceOf(mixed, XLM), 'nothing moves until the warning is accepted');
    const mend = await intercept(t, chain, ['getTransaction'], unavailable);
    await confirm(page, 'Withdraw');
    await sees(page, `Withdrawing to ${demoPayer.publicKey()}`);
    assert.equal(await page.getByLabel('To address').count(), 0);
    await press(page, 'Close');
    await mend();
    await sees(page, 'A withdrawal has gone through');
    await confirm(first, 'Withdraw');
    await sees(first, 'has been withdrawn already');
    await sees(rowOf(page, mixed), 'Withdrawn');
    assert.equal(await customer.balanceOf(demoPayer.publicKey(), usdc), stroops(chain.balances[mixed][1].amount));
  });

  test('claims USDC, with a sponsor only if the payment has no XLM', async (t) => {
    const { chain, customer, usdc, paid, claimable } = await payableChain(t);
    await customer.submit(Operation.changeTrust({ asset: usdc }));
    const page = await openWallet(t, chain);
    const amount = await rowOf(page, claimable).getByText(/USDC$/).first().textContent();
    const before = await customer.balanceOf(demoPayer.publicKey(), XLM);
    await reviewWithdrawal(page, claimable, customer.address);
    await sees(page, 'That account lends it');
    await confirm(page, 'Withdraw');
    await sees(page, 'Withdrawn to');
    await press(page, 'Close');
    await sees(rowOf(page, claimable), 'Withdrawn');
    const claimed = await customer.balanceOf(customer.address, usdc);
    assert.equal(Number(claimed) / 1e7, Number.parseFloat(amount.replace(',', '')));
    assert.equal(await customer.balanceOf(claimable, XLM), undefined);
    assert.equal(before - (await customer.balanceOf(demoPayer.publicKey(), XLM)), 800n);

    await customer.leave([paid], usdc, '1');
    await sees(rowOf(page, paid), '1.00 USDC');
    await reviewWithdrawal(page, paid, Keypair.random().publicKey());
    await sees(page, 'It stays where it is');
    await press(page, 'Close');
    await reviewWithdrawal(page, paid, demoPayer.publicKey());
    await sees(page, 'The fee comes out of it');
    await confirm(page, 'Withdraw');
    await sees(page, 'Withdrawn to');
    assert.equal(await customer.balanceOf(demoPayer.publicKey(), usdc), 10_000_000n);
  });
});
