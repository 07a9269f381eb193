// Accounts on the devnet, worked with an unmodified @stellar/stellar-sdk.
import assert from 'node:assert/strict';
import {
  Address,
  Claimant,
  Contract,
  Keypair,
  Memo,
  Operation,
  rpc,
  TransactionBuilder,
  xdr,
} from '@stellar/stellar-sdk';

export const stroops = (amount) => BigInt(amount.replace('.', ''));

export class Customer {
  #chain;
  #server;
  #account;
  #sorobanData;

  static async fund(chain) {
    const customer = new Customer();
    customer.#chain = chain;
    customer.#server = new rpc.Server(chain.rpc, { allowHttp: true });
    customer.keypair = Keypair.random();
    customer.address = customer.keypair.publicKey();
    customer.#account = await customer.#server.requestAirdrop(customer.address);
    return customer;
  }

  /** Reads its sequence number again, after something else has used the account. */
  async reload() {
    this.#account = await this.#server.getAccount(this.address);
  }

  #builder(options) {
    const common = { fee: '100', networkPassphrase: this.#chain.passphrase };
    return new TransactionBuilder(this.#account, { ...common, ...options }).setTimeout(300);
  }

  async #send(transaction) {
    transaction.sign(this.keypair);
    const sent = await this.#server.sendTransaction(transaction);
    assert.equal(sent.status, 'PENDING', sent.errorResult?.result().switch().name);
    return sent;
  }

  /** Returns the transaction, and the ledger that took it. */
  async submit(operations, memo, cosign = () => {}) {
    const builder = this.#builder(memo && { memo: Memo.text(memo) });
    for (const operation of [operations].flat()) builder.addOperation(operation);
    const transaction = builder.build();
    cosign(transaction);
    const { status, ledger } = await this.#server.getTransaction((await this.#send(transaction)).hash);
    assert.equal(status, 'SUCCESS');
    return { transaction, ledger };
  }

  async announce(payment) {
    const call = new Contract(this.#chain.contracts[0]).call(
      'announce',
      xdr.ScVal.scvU32(payment.schemeId),
      new Address(payment.stealthAddress).toScVal(),
      xdr.ScVal.scvBytes(Buffer.from(payment.ephemeralPubKey, 'hex')),
      xdr.ScVal.scvBytes(Buffer.from(payment.metadata, 'hex')),
    );
    // Every announcement costs the same here, so only the first is simulated.
    if (!this.#sorobanData) {
      const simulated = await this.#server.simulateTransaction(this.#builder().addOperation(call).build());
      this.#sorobanData = simulated.transactionData.build();
      await this.reload();
    }
    await this.#send(this.#builder({ fee: '100000', sorobanData: this.#sorobanData }).addOperation(call).build());
  }

  open(destination, startingBalance, memo) {
    return this.submit(Operation.createAccount({ destination, startingBalance }), memo);
  }

  pay(destination, asset, amount, memo) {
    return this.submit(Operation.payment({ destination, asset, amount }), memo);
  }

  /** Makes a claimable balance, and returns its id. */
  async leave(claimants, asset, amount, memo) {
    const named = claimants.map((address) => new Claimant(address));
    const { transaction } = await this.submit(
      Operation.createClaimableBalance({ asset, amount, claimants: named }),
      memo,
    );
    return transaction.getClaimableBalanceId(0);
  }

  /** Returns what any account holds of an asset in stroops, or undefined if it has no such entry. */
  async balanceOf(address, asset) {
    const accountId = Keypair.fromPublicKey(address).xdrAccountId();
    const key = asset.isNative()
      ? xdr.LedgerKey.account(new xdr.LedgerKeyAccount({ accountId }))
      : xdr.LedgerKey.trustline(new xdr.LedgerKeyTrustLine({ accountId, asset: asset.toTrustLineXDRObject() }));
    const { entries } = await this.#server.getLedgerEntries(key);
    return entries[0]?.val.value().balance().toBigInt();
  }
}
