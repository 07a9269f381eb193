// The one send that is under way, or whose result has yet to be seen.
//
// It is saved with both of its signed transactions before either is submitted. So after a reload, any tab
// can follow it to its end with no secret, and submitting the same two again cannot pay twice.
import { Transaction } from '@stellar/stellar-sdk';
import { useEffect, useSyncExternalStore } from 'react';
import { toDecimal } from './amounts';
import { Chain } from './chain';
import type { Network } from './config';
import { readSaved, savedKey } from './saved';
import type { Order, SendPlan } from './send';
import { hashOf, NotApplied, submit } from './submit';
import { messageOf } from './words';

export interface Send {
  /** `failed` means that no money moved, and `untraceable` that no server at hand can say any more. */
  stage: 'announcing' | 'paying' | 'sent' | 'failed' | 'untraceable';
  problem?: string;
  passphrase: string;
  to: string;
  amount: string;
  stealthAddress: string;
  /** The signed transactions, in base64. */
  announcement: string;
  transfer: string;
}

const KEY = savedKey('send');
const listeners = new Set<() => void>();
const isSend = (value: unknown): value is Send => typeof (value as Partial<Send> | null)?.transfer === 'string';

let current = readSaved(KEY, isSend);
/** The send that this page has just saved, and that nobody has submitted yet. */
let unsubmitted: string | undefined;

let begunHere: string | undefined;

export const isFromThisPage = (send: Send): boolean => send.stealthAddress === begunHere;

export const isRunning = (send: Send | undefined): boolean => send?.stage === 'announcing' || send?.stage === 'paying';

function show(send: Send | undefined): void {
  current = send;
  for (const listener of listeners) listener();
}
addEventListener('storage', ({ key }) => key === KEY && show(readSaved(KEY, isSend)));

function subscribe(listener: () => void): () => void {
  listeners.add(listener);
  return () => listeners.delete(listener);
}

/** Signs a plan and saves it. `useSend` then submits it. */
export function beginSend(network: Network, { to, payer, payment, stroops }: Order, plan: SendPlan): void {
  const other = readSaved(KEY, isSend);
  if (other) {
    show(other);
    return;
  }
  if (!navigator.locks) throw new Error('To send, open this wallet over HTTPS.');
  plan.announcement.sign(payer);
  plan.transfer.sign(payer);
  const send: Send = {
    stage: 'announcing',
    passphrase: network.passphrase,
    to,
    amount: toDecimal(stroops),
    stealthAddress: payment.stealthAddress,
    announcement: plan.announcement.toXDR(),
    transfer: plan.transfer.toXDR(),
  };
  try {
    localStorage.setItem(KEY, JSON.stringify(send));
  } catch (cause) {
    throw new Error('This browser’s storage is full or blocked, so nothing was sent. Free some space.', { cause });
  }
  unsubmitted = send.stealthAddress;
  begunHere = send.stealthAddress;
  show(send);
}

/** Forgets a send that has ended, once the user has seen how. */
export function dismissSend(): void {
  if (isRunning(current)) return;
  if (readSaved(KEY, isSend)?.stealthAddress === current?.stealthAddress) localStorage.removeItem(KEY);
  show(readSaved(KEY, isSend));
}

function advance(send: Send, change: Pick<Send, 'stage' | 'problem'>): void {
  const next = { ...send, ...change };
  try {
    localStorage.setItem(KEY, JSON.stringify(next));
  } catch {
    // The earlier stage is still saved, and following that comes to the same end.
  }
  show(next);
}

async function follow(network: Network, send: Send, signal: AbortSignal): Promise<void> {
  const chain = new Chain(network);
  const options = { isNew: unsubmitted === send.stealthAddress, signal };
  unsubmitted = undefined;
  const transfer = new Transaction(send.transfer, send.passphrase);
  try {
    if (send.stage === 'announcing') {
      await submit(chain, new Transaction(send.announcement, send.passphrase), options);
      advance(send, { stage: 'paying' });
    }
    await submit(chain, transfer, options);
    advance(send, { stage: 'sent' });
  } catch (error) {
    if (signal.aborted) return;
    const advice = `Look transaction ${hashOf(transfer)} up in an explorer before you try again.`;
    if (error instanceof NotApplied) advance(send, { stage: 'failed', problem: error.message });
    else advance(send, { stage: 'untraceable', problem: `${messageOf(error)} ${advice}` });
  }
}

/** Returns the send, and follows it while it runs. One tab at a time does that. */
export function useSend(network: Network): Send | undefined {
  const send = useSyncExternalStore(subscribe, () => current);
  const canFollow = isRunning(send) && send?.passphrase === network.passphrase && network.accountRpc !== '';
  const followed = canFollow ? send?.stealthAddress : undefined;
  useEffect(() => {
    if (!followed) return;
    const stop = new AbortController();
    const followIfRunning = async (): Promise<void> => {
      // Another tab may have finished it while this one waited.
      const saved = readSaved(KEY, isSend);
      if (saved?.stealthAddress === followed && isRunning(saved)) await follow(network, saved, stop.signal);
    };
    // It rejects only when it is aborted.
    navigator.locks.request(KEY, { signal: stop.signal }, followIfRunning).catch(() => {});
    return () => stop.abort();
  }, [network, followed]);
  return send;
}
