// Shares the thread with I/O and input. Timers would not do: browsers delay them by 4 ms, and by a second in hidden tabs.
import { node } from './platform.js';

const TURN_BUDGET_MS = 5;

const schedule = node ? node.getBuiltinModule('node:timers').setImmediate : messageScheduler();

function messageScheduler(): (task: () => void) => void {
  const tasks: (() => void)[] = [];
  let channel: MessageChannel | undefined;
  return (task) => {
    if (!channel) {
      channel = new MessageChannel();
      channel.port1.onmessage = () => tasks.shift()?.();
    }
    tasks.push(task);
    channel.port2.postMessage(0);
  };
}

let pendingTurn: Promise<void> | undefined;
let busySince: number | undefined;

/** Resolves once the event loop has had a turn. */
export function nextTurn(): Promise<void> {
  pendingTurn ??= new Promise((resolve) => {
    schedule(() => {
      pendingTurn = busySince = undefined;
      resolve();
    });
  });
  return pendingTurn;
}

/** Says whether to `await nextTurn()` before more work. All scans on a thread share one budget a turn. */
export function turnIsSpent(): boolean {
  if (busySince !== undefined) return performance.now() - busySince > TURN_BUDGET_MS;
  busySince = performance.now();
  void nextTurn();
  return false;
}

/**
 * Waits, if need be, for a turn that has budget left. Callers that wake together all pass before any
 * of them works. So code that many scans run at once writes this loop out, and does not call this.
 */
export async function shareThread(): Promise<void> {
  while (turnIsSpent()) await nextTurn();
}
