// Pays a meta-address.
import { Address, Contract, Keypair, nativeToScVal, Operation, StrKey } from '@stellar/stellar-sdk';
import type { Payment } from 'stealthscan';
import { formatAmount, ONE, toDecimal } from './amounts';
import { Chain, LEAST_BALANCE, spareOf } from './chain';
import type { Network } from './config';

/** The rest pays the fee of its withdrawal. */
const LEAST_PAYMENT = LEAST_BALANCE + ONE / 100n;

const bytes = (hex: string) => nativeToScVal(Uint8Array.from(hex.match(/../g) ?? [], (pair) => parseInt(pair, 16)));

export function payerOf(secret: string): Keypair {
  if (!StrKey.isValidEd25519SecretSeed(secret)) throw new Error('The secret key is 56 characters, and starts with S.');
  return Keypair.fromSecret(secret);
}

export async function send(network: Network, payer: Keypair, payment: Payment, stroops: bigint): Promise<void> {
  if (stroops < LEAST_PAYMENT) {
    throw new Error(
      `A payment opens an account, and pays for its withdrawal. Send at least ${formatAmount(LEAST_PAYMENT)}.`,
    );
  }
  const chain = new Chain(network);
  const account = await chain.account(payer.publicKey());
  if (!account) throw new Error(`The paying account, ${payer.publicKey()}, does not exist on this network.`);
  const spare = spareOf(account);
  if (spare <= stroops) {
    throw new Error(`The paying account can spare ${formatAmount(spare > 0n ? spare : 0n)}, before fees.`);
  }

  // These must be two transactions. The announcement goes first: money that was paid with none could never be found.
  const call = new Contract(network.contract).call(
    'announce',
    nativeToScVal(payment.schemeId, { type: 'u32' }),
    new Address(payment.stealthAddress).toScVal(),
    bytes(payment.ephemeralPubKey),
    bytes(payment.metadata),
  );
  const announcement = await chain.prepare(await chain.build(payer.publicKey(), [call]));
  announcement.sign(payer);
  await chain.submit(announcement).catch((cause) => {
    throw new Error('The payment could not be announced, so it was not sent. You can try again.', { cause });
  });

  const create = Operation.createAccount({ destination: payment.stealthAddress, startingBalance: toDecimal(stroops) });
  const transfer = await chain.build(payer.publicKey(), [create]);
  transfer.sign(payer);
  await chain.submit(transfer);
}
