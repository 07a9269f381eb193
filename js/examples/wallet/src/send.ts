// Works out the two transactions that pay a meta-address.
import { Address, Contract, type Keypair, nativeToScVal, Operation, type Transaction } from '@stellar/stellar-sdk';
import type { Payment } from 'stealthscan';
import { formatAmount, ONE, toDecimal } from './amounts';
import { Chain, LEAST_BALANCE, spareOf } from './chain';
import type { Network } from './config';

/** The rest pays the fee of its withdrawal. */
const LEAST_PAYMENT = LEAST_BALANCE + ONE / 100n;

export interface Order {
  /** The meta-address, as it was typed. */
  to: string;
  payer: Keypair;
  payment: Payment;
  stroops: bigint;
}

/** These must be two. The announcement goes first, since money that was paid with none could never be found. */
export interface SendPlan {
  announcement: Transaction;
  transfer: Transaction;
  /** The most that both can cost, in stroops. */
  fee: bigint;
}

const bytes = (hex: string) => nativeToScVal(Uint8Array.from(hex.match(/../g) ?? [], (pair) => parseInt(pair, 16)));

/** A meta-address in one case has no checksum. The library refuses one in mixed case whose checksum is wrong. */
export function hasChecksum(metaAddress: string): boolean {
  const digits = metaAddress.slice(metaAddress.lastIndexOf(':'));
  return /[a-f]/.test(digits) && /[A-F]/.test(digits);
}

/** Returns them unsigned, or says why the order cannot be paid. */
export async function planSend(network: Network, { payer, payment, stroops }: Order): Promise<SendPlan> {
  if (stroops < LEAST_PAYMENT) {
    throw new Error(
      `A payment opens an account, and pays for its withdrawal. Send at least ${formatAmount(LEAST_PAYMENT)}.`,
    );
  }
  const chain = new Chain(network);
  const account = await chain.account(payer.publicKey());
  if (!account) throw new Error(`The paying account, ${payer.publicKey()}, does not exist on this network.`);

  const build = await chain.builderFor(payer.publicKey(), account);
  const call = new Contract(network.contract).call(
    'announce',
    nativeToScVal(payment.schemeId, { type: 'u32' }),
    new Address(payment.stealthAddress).toScVal(),
    bytes(payment.ephemeralPubKey),
    bytes(payment.metadata),
  );
  const announcement = await chain.prepare(build([call]));
  const transfer = build([
    Operation.createAccount({ destination: payment.stealthAddress, startingBalance: toDecimal(stroops) }),
  ]);
  const fee = BigInt(announcement.fee) + BigInt(transfer.fee);
  const most = spareOf(account) - fee;
  if (stroops > most) {
    throw new Error(
      `After its reserve and the fees, the paying account can send ${formatAmount(most > 0n ? most : 0n)}.`,
    );
  }
  return { announcement, transfer, fee };
}
