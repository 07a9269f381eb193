// Scans the same ledgers twice, to draw them. It has a scanner of its own and no store, so it cannot touch the wallet.
import { createScanner, type Key, type Span } from 'stealthscan';
import type { Network } from './config';
import { inboxOptions } from './network';

export type Runner = 'pipelined' | 'sequential';

export interface Run {
  /** Requests that overlap take different lanes. */
  spans: (Span & { lane: number })[];
  lanes: number;
  elapsedMs: number;
  announcements: number;
  finished: boolean;
}

export async function race(
  network: Network,
  keys: readonly Key[],
  signal: AbortSignal,
  onChange: (runner: Runner, run: Run) => void,
): Promise<void> {
  const { rpc, passphrase } = inboxOptions(network);
  const scanner = await createScanner();
  let toLedger: number | undefined;
  try {
    for (const runner of ['pipelined', 'sequential'] as const) {
      const run: Run = { spans: [], lanes: 1, elapsedMs: 0, announcements: 0, finished: false };
      const laneEnds: number[] = [];
      const matches = scanner.scan({
        rpc,
        contracts: network.contract,
        passphrase,
        keys,
        signal,
        toLedger,
        sequential: runner === 'sequential',
        onSpan(span) {
          let lane = 0;
          if (span.kind === 'request') {
            while ((laneEnds[lane] ?? 0) > span.startMs) lane++;
            laneEnds[lane] = span.endMs;
          }
          run.spans.push({ ...span, lane });
          run.lanes = Math.max(run.lanes, lane + 1);
        },
        onProgress(progress) {
          toLedger = progress.toLedger || toLedger;
          run.elapsedMs = progress.elapsedMs;
          run.announcements = progress.announcements;
          onChange(runner, { ...run });
        },
      });
      for await (const _ of matches);
      onChange(runner, { ...run, finished: true });
    }
  } finally {
    await scanner.close();
  }
}
