import type { Announcement } from './types.js';

/** An announcement as the module delivers it. */
export interface Delivered extends Announcement {
  id: string;
  ledger: number;
  ledgerClosedAt: string;
  txHash?: string;
  contractId: string;
  layout: 1 | 2;
}
