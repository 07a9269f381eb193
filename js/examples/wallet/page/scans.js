// The wallet's use of stealthscan.
import { formatCount } from './dom.js';
import { record } from './timeline.js';
import { showPayment, showProgress, showStatus } from './view.js';

/** @typedef {import('stealthscan').Scanner} Scanner */
/** @typedef {import('stealthscan').ScanOptions} ScanOptions */

/**
 * Scans from the stored checkpoint to the latest ledger, and returns the range that it covered.
 * @param {Scanner} scanner
 * @param {ScanOptions} options
 * @param {import('./store.js').Store} store
 */
export async function findPayments(scanner, options, store) {
  const covered = { fromLedger: 0, toLedger: 0, warning: '' };
  showStatus(store.checkpoint ? 'Resuming from the saved checkpoint…' : 'Scanning…');
  await record('pipelined', async (onSpan) => {
    const matches = scanner.scan({
      ...options,
      checkpoint: store.checkpoint,
      onCheckpoint: (checkpoint) => store.save({ checkpoint }),
      onProgress(progress) {
        covered.fromLedger = progress.fromLedger;
        covered.toLedger = progress.toLedger;
        showProgress(progress);
      },
      onWarning(message) {
        covered.warning = message;
        showStatus(message);
      },
      onSpan,
    });
    for await (const match of matches) if (store.add(match)) showPayment(match);
  });
  return covered;
}

/**
 * Scans a range again a page at a time, only to draw it.
 * @param {Scanner} scanner
 * @param {ScanOptions} options
 */
export async function replaySequentially(scanner, options) {
  showStatus('Every payment is found. Scanning the same ledgers sequentially, to compare…');
  await record('sequential', async (onSpan) => {
    for await (const _ of scanner.scan({ ...options, sequential: true, onSpan }));
  });
}

/** @param {{ fromLedger: number, toLedger: number, warning: string }} covered */
export function summarize({ fromLedger, toLedger, warning }) {
  if (fromLedger > toLedger) return 'Done. No ledger has closed since the last scan.';
  return `Done. Scanned ledgers ${formatCount(fromLedger)} to ${formatCount(toLedger)}. ${warning}`;
}
