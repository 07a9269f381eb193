// Describes a devnet to the example wallet, for `npm run example` and the tests.
import { createHash } from 'node:crypto';
import { Asset, BASE_FEE, Keypair, Operation, rpc, TransactionBuilder } from '@stellar/stellar-sdk';

/** Like the devnet's recipients, it is public. */
export const demoPayer = Keypair.fromRawEd25519Seed(createHash('sha256').update('stealthscan demo payer').digest());

/**
 * The signature behind one of the devnet's recipients.
 * @param {number} index
 */
export const demoSignature = (index) =>
  createHash('sha512').update(`stealthscan demo recipient ${index}`).digest('hex');

/**
 * Opens the demo's paying account, with a trustline so that every payment can be withdrawn to it.
 * @param {import('./devnet.js').Devnet} devnet
 */
export async function openDemoPayer(devnet) {
  const server = new rpc.Server(devnet.rpc, { allowHttp: true });
  const address = demoPayer.publicKey();
  const account = await server.getAccount(address).catch(() => server.requestAirdrop(address));
  const builder = new TransactionBuilder(account, { fee: BASE_FEE, networkPassphrase: devnet.passphrase });
  for (const [code = '', issuer] of devnet.assets.map((asset) => asset.split(':'))) {
    builder.addOperation(Operation.changeTrust({ asset: new Asset(code, issuer) }));
  }
  const transaction = builder.setTimeout(60).build();
  transaction.sign(demoPayer);
  const { status } = await server.sendTransaction(transaction);
  if (status !== 'PENDING') throw new Error(`the devnet answered ${status} to the demo account's trustline`);
}

/**
 * Returns the wallet's config.json.
 * @param {import('./devnet.js').Devnet} devnet
 * @param {{ url?: string, store?: string }} options
 */
export function demoConfig(devnet, { url = devnet.rpc, store = 'wallet' } = {}) {
  const { contracts, passphrase, assets, firstLedger } = devnet;
  return {
    network: {
      rpc: url,
      packs: `${url}/packs`,
      transfers: `${url}/packs`,
      contract: contracts[0],
      passphrase,
      accountRpc: url,
      assets: assets.join(' '),
      store,
    },
    demo: {
      accounts: ['Personal', 'Shop'].map((name, index) => ({
        name,
        signature: demoSignature(index),
        since: `${firstLedger}`,
      })),
      payerSecret: demoPayer.secret(),
    },
  };
}
