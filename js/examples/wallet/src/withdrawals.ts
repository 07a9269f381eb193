// The withdrawals that are under way, or whose result has yet to be seen. They outlast their dialog.
import { useEffect, useState } from 'react';
import type { Network } from './config';
import { type Signers, type Withdrawal, withdraw } from './withdraw';
import { explainError, type Notice } from './words';

export interface Withdrawing {
  plan: Withdrawal;
  stage: 'running' | 'done' | 'failed';
  problem?: Notice;
}

export function useWithdrawals(network: Network) {
  const [withdrawals, setAll] = useState<Readonly<Record<string, Withdrawing>>>({});

  // A withdrawal is safe to begin again, but its result would go unseen.
  const isAnyRunning = Object.values(withdrawals).some(({ stage }) => stage === 'running');
  useEffect(() => {
    if (!isAnyRunning) return;
    const askFirst = (event: Event) => event.preventDefault();
    addEventListener('beforeunload', askFirst);
    return () => removeEventListener('beforeunload', askFirst);
  }, [isAnyRunning]);

  async function begin(plan: Withdrawal, signers: Signers): Promise<void> {
    const set = (state: Omit<Withdrawing, 'plan'>) =>
      setAll((all) => ({ ...all, [plan.payment.stealthAddress]: { plan, ...state } }));
    set({ stage: 'running' });
    try {
      await withdraw(network, plan, signers);
      set({ stage: 'done' });
    } catch (error) {
      set({ stage: 'failed', problem: explainError(error) });
    }
  }

  /** Forgets one that has ended, once the user has seen how. */
  function dismiss(stealthAddress: string): void {
    setAll((all) => {
      const { [stealthAddress]: seen, ...others } = all;
      return seen?.stage === 'running' ? all : others;
    });
  }
  return { withdrawals, begin, dismiss };
}
