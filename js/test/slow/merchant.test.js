// A shop's whole day on the devnet: customers pay, sync is killed again and again, and the money is swept.
import assert from 'node:assert/strict';
import { spawn } from 'node:child_process';
import { createHash, randomBytes } from 'node:crypto';
import { once } from 'node:events';
import { readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { createInterface } from 'node:readline';
import { test } from 'node:test';
import { Asset, Keypair, Operation } from '@stellar/stellar-sdk';
import { createScanner } from 'stealthscan';
import { Customer, stroops } from '../support/customer.js';
import { ask, chainFor, command, root, serve, sleep, temporaryFolder, until } from '../support/helpers.js';

const UNPAID = 5000;
const XLM = Asset.native();

/** Returns pauses from a fixed seed, so that a failure can be met again. */
function pauses(seed, longest) {
  let count = 0;
  return () => createHash('sha256').update(`${seed} ${count++}`).digest().readUInt32LE() % longest;
}

function start(args, input = '') {
  const child = spawn(command, args);
  const output = { stdout: '', stderr: '' };
  for (const stream of ['stdout', 'stderr']) child[stream].on('data', (text) => (output[stream] += text));
  child.stdin.on('error', () => {}).end(input);
  return { kill: () => child.kill('SIGKILL'), ended: once(child, 'close').then(([code]) => ({ code, ...output })) };
}

async function succeed(args, input) {
  const outcome = await start(args, input).ended;
  assert.equal(outcome.code, 0, outcome.stderr);
  return outcome;
}

/** Runs a command again and again, and kills it each time, until the returned function is called. */
function keepKilling(args, pause) {
  let isOver = false;
  const loop = (async () => {
    let kills = 0;
    for (; !isOver; kills++) {
      const run = start(args);
      await Promise.race([sleep(pause()), run.ended]);
      run.kill();
      const { code, stderr } = await run.ended;
      assert.equal(code, null, stderr);
    }
    return kills;
  })();
  loop.catch(() => {});
  return () => {
    isOver = true;
    return loop;
  };
}

async function openShop(t, secretFile, books) {
  const shop = spawn(process.execPath, [`${root}js/examples/shop.js`, secretFile, books]);
  t.after(() => shop.kill());
  const [url] = await once(createInterface(shop.stdout), 'line');
  return { url, paidFor: async (memo) => (await fetch(`${url}/orders/${encodeURIComponent(memo)}`)).json() };
}

test("the shop's books, the treasury and the chain agree to the stroop", async (t) => {
  const chain = await chainFor(t, { announcements: 500, ledgers: 2000, interval: '200ms' });
  const scanner = await createScanner();
  t.after(() => scanner.close());
  const folder = temporaryFolder();
  const names = ['keys.json', 'inbox.db', 'secret', 'sponsor', 'books'];
  const [keys, inbox, secretFile, sponsorFile, books] = names.map((name) => join(folder, name));
  const secret = Keypair.random().secret();
  const metaAddress = (await succeed(['keys', '--out', keys], secret)).stdout.trim();
  writeFileSync(secretFile, `whsec_${randomBytes(32).toString('base64')}\n`);
  const shop = await openShop(t, secretFile, books);
  assert.equal((await fetch(`${shop.url}/paid`, { method: 'POST', body: '{"data":{}}' })).status, 401);

  const [customer, flooder, issuer, forger, treasury, sponsor] = await Promise.all(
    Array.from({ length: 6 }, () => Customer.fund(chain)),
  );
  const [usdc, fake] = [issuer, forger].map(({ address }) => new Asset('USDC', address));
  for (const holder of [customer, treasury]) await holder.submit(Operation.changeTrust({ asset: usdc }));
  await issuer.pay(customer.address, usdc, '1000');
  writeFileSync(sponsorFile, sponsor.keypair.secret());

  const sync = ['sync', '--keys', keys, '--inbox', inbox, '--rpc', chain.rpc, '--contract', chain.contracts[0]];
  sync.push('--asset', usdc.toString(), '--webhook', `${shop.url}/paid`, '--webhook-secret-file', secretFile);
  const refused = await start(sync).ended;
  assert.equal(refused.code, 2);
  assert.match(refused.stderr, /needs --from.*whole ledgers/);
  await succeed([...sync, '--from', 'now']);
  const stopKilling = keepKilling([...sync, '--follow'], pauses('sync', 2500));
  t.after(() => stopKilling().catch(() => {}));

  const paid = [];
  async function announced() {
    const payment = scanner.createPayment(metaAddress);
    await customer.announce(payment);
    paid.push(payment.stealthAddress);
    return payment.stealthAddress;
  }
  const orders = [
    async function underpaidAndToppedUp() {
      const address = await announced();
      await customer.open(address, '40', 'order 1');
      await sleep(1500);
      await customer.pay(address, XLM, '60.0000001', 'order 1');
    },
    async function fundedFirst() {
      const payment = scanner.createPayment(metaAddress, { tag: 'legacy' });
      await customer.open(payment.stealthAddress, '12.3456789', '=1+1');
      await sleep(1500);
      await customer.announce(payment);
      await customer.announce(payment);
      paid.push(payment.stealthAddress);
    },
    async function inUsdc() {
      const address = await announced();
      await customer.leave([address], usdc, '25.5', 'order 3');
      await customer.leave([address], usdc, '0.25', 'order 3');
    },
    async function takenBack() {
      const balanceId = await customer.leave([await announced(), customer.address], usdc, '500', 'order 4');
      await sleep(1500);
      await customer.submit(Operation.claimClaimableBalance({ balanceId }));
    },
    async function forged() {
      await forger.leave([await announced()], fake, '1000000', 'order 5');
    },
    async function inBothAssets() {
      const address = await announced();
      await customer.open(address, '3', 'order 6');
      await customer.leave([address], usdc, '1', 'order 6');
    },
    async function barelyOpened() {
      await customer.open(await announced(), '1', 'order 7');
    },
  ];
  let flooded = 0;
  for (const [done, order] of orders.entries()) {
    await order();
    for (; flooded < (UNPAID * (done + 1)) / orders.length; flooded++) {
      await flooder.announce(scanner.createPayment(metaAddress));
    }
  }
  assert.ok((await stopKilling()) >= 5);

  // A run that is left alone hands a transfer over while the shop watches.
  await succeed(sync);
  const follower = start([...sync, '--follow']);
  t.after(follower.kill);
  await customer.open(await announced(), '2', 'order 8');
  await until(async () => (await shop.paidFor('order 8')).native, 'the last order is paid');
  follower.kill();
  await follower.ended;

  const want = {
    'order 1': { native: '1000000001' },
    '=1+1': { native: '123456789' },
    'order 3': { [usdc]: '257500000' },
    'order 4': {},
    'order 5': {},
    'order 6': { native: '30000000', [usdc]: '10000000' },
    'order 7': { native: '10000000' },
    'order 8': { native: '20000000' },
  };
  for (const [memo, amounts] of Object.entries(want)) assert.deepEqual(await shop.paidFor(memo), amounts, memo);
  const booked = () =>
    readdirSync(books)
      .filter((name) => name.endsWith('.json'))
      .map((name) => JSON.parse(readFileSync(join(books, name))));
  const total = (asset) => booked().reduce((sum, t) => sum + (t.asset === asset ? stroops(t.amount) : 0n), 0n);
  const listed = (await succeed(['payments', '--inbox', inbox, '--json'])).stdout.trim().split('\n');
  assert.equal(listed.length, paid.length + UNPAID);

  // Every other reply to a transaction is lost, and the first runs are killed as soon as one has been sent.
  let sweeping;
  let sent = 0;
  const lossy = await serve(t, async ({ body }, response) => {
    const reply = await ask(chain, body);
    const isSending = body.includes('sendTransaction');
    sent += Number(isSending);
    if (isSending) sweeping?.kill();
    if (isSending && sent % 2 === 0) response.destroy();
    else response.end(reply);
  });
  const sweep = ['sweep', '--inbox', inbox, '--to', treasury.address, '--rpc', lossy.url, '--asset', usdc.toString()];
  sweep.push('--sponsor-file', sponsorFile);
  const xlmOf = ({ address }) => treasury.balanceOf(address, XLM);
  const [treasuryBefore, sponsorBefore] = [await xlmOf(treasury), await xlmOf(sponsor)];
  assert.match((await succeed(sweep, secret)).stdout, /Moves 26\.7500000 USDC.*\nFees: at most.*\nIn public/);
  assert.equal(sent, 0);
  for (let run = 0; run < 2; run++) {
    sweeping = start([...sweep, '--submit'], secret);
    await sweeping.ended;
  }
  sweeping = undefined;
  await succeed([...sweep, '--submit'], secret);
  assert.match((await succeed([...sweep, '--submit'], secret)).stdout, /nothing to move/);

  // Four addresses paid for a merge. One of them first paid for four operations, and the sponsor for the rest.
  const feesOfAddresses = 4n * 100n + 4n * 100n;
  assert.equal((await xlmOf(treasury)) - treasuryBefore, total('native') - feesOfAddresses);
  assert.equal(sponsorBefore - (await xlmOf(sponsor)), (8n + 1n + 1n) * 100n);
  assert.equal(await treasury.balanceOf(treasury.address, usdc), total(usdc.toString()));
  assert.equal(await treasury.balanceOf(customer.address, usdc), 10_000_000_000n - total(usdc.toString()));
  for (const address of paid) assert.equal(await xlmOf({ address }), undefined);

  // The sweep's own moves credit nothing more.
  const before = booked();
  await succeed(sync);
  assert.deepEqual(booked(), before);
  const { stdout: csv } = await succeed(['transfers', '--inbox', inbox, '--csv']);
  assert.match(csv, /,received,12\.3456789,native,text,'=1\+1,/);
  assert.equal(csv.match(/,sent,/g).length, 7);
});
