// Shares the thread with I/O and input. Timers would not do: browsers delay them by 4 ms, and by a second in hidden tabs.
import { node } from './platform.js';

/** How long this package may hold the thread before the event loop gets a turn. */
const TURN_BUDGET_MS = 5;

const schedule = node ? node.getBuiltinModule('node:timers').setImmediate : messageScheduler();

/** Returns a browser's stand-in for `setImmediate`. */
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

/** Set while a turn is scheduled. All who wait for a turn share it. */
let pendingTurn: Promise<void> | undefined;
/** When work began in this turn, if any has. While it is set, a turn is scheduled that clears it. */
let busySince: number | undefined;

/** Resolves once the event loop has had a turn. */
export function nextTurn(): Promise<void> {
  pendingTurn ??= new Promise((resolve) => {
    schedule(() => {
      pendingTurn = undefined;
      busySince = undefined;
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
 * Waits, if need be, for a turn that has budget left.
 *
 * Callers that wake in the same turn all pass this check before any of them starts to work, and together they can
 * overrun the budget. So code that many scans run at once has its own copy of this loop, right before its work.
 */
export async function shareThread(): Promise<void> {
  while (turnIsSpent()) await nextTurn();
}
