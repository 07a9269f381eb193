// An unmodified @stellar/stellar-sdk against the devnet.
import assert from 'node:assert/strict';
import { after, test } from 'node:test';
import { Address, Asset, Contract, Keypair, Operation, rpc, TransactionBuilder, xdr } from '@stellar/stellar-sdk';
import { createScanner, SIGNING_MESSAGE } from 'stealthscan';
import { chainFor, collect, failure, until } from './support/helpers.js';
import { openInbox, sync } from './support/inbox.js';

const chain = await chainFor({ after }, { announcements: 50, ledgers: 100, retention: 50 });
const server = new rpc.Server(chain.rpc, { allowHttp: true });
const scanner = await createScanner();
after(() => scanner.close());

async function build(address, ...operations) {
  const builder = new TransactionBuilder(await server.getAccount(address), {
    fee: '100',
    networkPassphrase: chain.passphrase,
  });
  for (const operation of operations) builder.addOperation(operation);
  return builder.setTimeout(300).build();
}

async function submit(transaction, signer) {
  if (signer) transaction.sign(signer);
  const sent = await server.sendTransaction(transaction);
  assert.equal(sent.status, 'PENDING', sent.errorResult?.result().switch().name);
  assert.equal(sent.hash, transaction.hash().toString('hex'));
  return server.pollTransaction(sent.hash);
}

async function funded() {
  const keypair = Keypair.random();
  const account = await server.requestAirdrop(keypair.publicKey());
  assert.equal(account.sequenceNumber(), (await server.getAccount(keypair.publicKey())).sequenceNumber());
  return keypair;
}

const announcement = (payment) =>
  new Contract(chain.contracts[0]).call(
    'announce',
    xdr.ScVal.scvU32(payment.schemeId),
    new Address(payment.stealthAddress).toScVal(),
    xdr.ScVal.scvBytes(Buffer.from(payment.ephemeralPubKey, 'hex')),
    xdr.ScVal.scvBytes(Buffer.from(payment.metadata, 'hex')),
  );

test('a payment is made, found, valued, withdrawn and seen closed', async (t) => {
  const identity = scanner.deriveIdentity(Keypair.random().sign(Buffer.from(SIGNING_MESSAGE)));
  const { metaAddress, viewingKey } = identity;
  const inbox = await openInbox(t, chain, { balances: { rpc: chain.rpc } });
  assert.deepEqual((await sync(inbox, { metaAddress, viewingKey })).payments, []);

  const sender = await funded();
  const payment = scanner.createPayment(metaAddress, { tag: 'legacy' });
  const create = Operation.createAccount({ destination: payment.stealthAddress, startingBalance: '12.3456789' });
  assert.equal((await submit(await build(sender.publicKey(), create), sender)).status, 'SUCCESS');
  const announce = await server.prepareTransaction(await build(sender.publicKey(), announcement(payment)));
  const { ledger } = await submit(announce, sender);

  await until(() => inbox.snapshot().payments[0]?.funds, 'the payment has an amount');
  const [found, ...others] = inbox.snapshot().payments;
  assert.deepEqual([found.stealthAddress, others], [payment.stealthAddress, []]);
  assert.deepEqual(found.funds, { account: 'open', ledger, balances: [{ asset: 'native', amount: '12.3456789' }] });

  const home = (await funded()).publicKey();
  const merge = await build(found.stealthAddress, Operation.accountMerge({ destination: home }));
  merge.addSignature(found.stealthAddress, Buffer.from(scanner.sign(identity, found, merge.hash())).toString('base64'));
  const merged = await submit(merge);
  const moved = merged.resultXdr.result().results()[0].tr().accountMergeResult().sourceAccountBalance();
  assert.deepEqual([merged.status, moved.toBigInt()], ['SUCCESS', 123_456_789n - 100n]);

  await inbox.refreshBalances();
  assert.deepEqual(inbox.snapshot().payments[0].funds, { account: 'closed', ledger: merged.ledger, balances: [] });
});

test('an announcement reaches RPC and the packs', async () => {
  const sender = await funded();
  const payment = scanner.createPayment(chain.keys[0].metaAddress);
  const transaction = await server.prepareTransaction(await build(sender.publicKey(), announcement(payment)));
  const { status, ledger, txHash } = await submit(transaction, sender);
  assert.equal(status, 'SUCCESS');
  assert.equal((await server.getLatestLedger()).sequence, ledger);
  assert.equal((await server.sendTransaction(transaction)).status, 'DUPLICATE');

  const { keys, contracts } = chain;
  const [match, ...others] = await collect(scanner.scan({ keys, contracts, rpc: chain.rpc, fromLedger: ledger }));
  assert.deepEqual([match, others], [{ ...match, ...payment, ledger, txHash }, []]);
  const packed = await collect(scanner.scan({ keys, contracts, packs: chain.packs, fromLedger: ledger }));
  assert.deepEqual(
    packed.map(({ stealthAddress }) => stealthAddress),
    [payment.stealthAddress],
  );
});

test('the devnet says why it refuses', async () => {
  const sender = await funded();
  const address = sender.publicKey();
  const refusal = async (transaction, signer) => {
    transaction.sign(signer);
    const { status, hash, errorResult } = await server.sendTransaction(transaction);
    assert.deepEqual([status, (await server.getTransaction(hash)).status], ['ERROR', 'NOT_FOUND']);
    return errorResult.result();
  };
  const pay = Operation.payment({ destination: Keypair.random().publicKey(), asset: Asset.native(), amount: '1' });
  assert.equal((await refusal(await build(address, pay), Keypair.random())).switch().name, 'txBadAuth');
  const unknown = await refusal(await build(address, Operation.manageData({ name: 'a', value: 'b' })), sender);
  assert.equal(unknown.results()[0].switch().name, 'opNotSupported');
  const bump = TransactionBuilder.buildFeeBumpTransaction(sender, '100', await build(address, pay), chain.passphrase);
  assert.equal((await refusal(bump, sender)).switch().name, 'txFeeBumpInnerFailed');

  const { status, resultXdr } = await submit(await build(address, pay), sender);
  const [result] = resultXdr.result().results();
  assert.deepEqual([status, result.tr().paymentResult().switch().name], ['FAILED', 'paymentNoDestination']);

  const wrongCall = await build(address, new Contract(chain.contracts[0]).call('announce'));
  await assert.rejects(server.prepareTransaction(wrongCall), /announce\(scheme_id: u32/);
  assert.match((await failure(server.requestAirdrop(address))).response.data.detail, /createAccountAlreadyExist/);
});

test("a page on any origin can read friendbot's replies", async () => {
  const origin = 'http://wallet.test';
  const reply = await fetch(`${chain.friendbot}?addr=nonsense`, { method: 'POST', headers: { origin } });
  assert.deepEqual([reply.status, reply.headers.get('access-control-allow-origin')], [400, origin]);
  const headers = {
    origin,
    'access-control-request-method': 'POST',
    'access-control-request-headers': 'x-client-name',
  };
  const preflight = await fetch(chain.friendbot, { method: 'OPTIONS', headers });
  assert.equal(preflight.headers.get('access-control-allow-headers'), 'x-client-name');
});
