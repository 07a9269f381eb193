// Hands a scan's deliveries to the caller, in order.
import { stoppable } from '../async.js';
import { Kind } from '../driver/driver.js';
import { EngineError, type StealthscanError, scanError, scanMessage } from '../errors.js';
import { nextTurn, turnIsSpent } from '../turns.js';
import type { Scan } from './scan.js';

/** The module hears of taken deliveries in batches, since a call for each would slow a plain fetch. */
const TAKEN_BATCH = 64;

/** Lets another API reshape what a scan gives. */
interface Adapter<Item, Selected> {
  /** Returns nothing to drop the item. */
  select?(item: Item): Selected | undefined;
  translate?(error: StealthscanError): StealthscanError;
}

/** Starts a scan at the first `next()`, and yields its matches or announcements. No scan means an empty range. */
export function stream<Item, Selected = Item>(
  start: () => Scan | undefined,
  { select = (item) => item as unknown as Selected, translate = (error) => error }: Adapter<Item, Selected> = {},
): AsyncGenerator<Selected, void, undefined> {
  let running: Scan | undefined;

  async function* deliver(): AsyncGenerator<Selected, void, undefined> {
    const scan = start();
    if (!scan) return;
    running = scan;
    const { deliveries, options, stopwatch } = scan;
    let taken = 0;
    let completeLedger = 0;
    try {
      for (;;) {
        if (taken >= TAKEN_BATCH || (taken > 0 && deliveries.length === 0)) {
          scan.taken(taken);
          taken = 0;
          while (turnIsSpent()) await nextTurn();
        }
        const delivery = deliveries.shift();
        if (!delivery) {
          await scan.nextDelivery();
          continue;
        }
        const { kind, text } = delivery;
        if (kind === Kind.done) return;
        if (kind === Kind.failed)
          throw text ? translate(scanError(JSON.parse(text))) : hostFailure(scan, completeLedger);

        const since = stopwatch.begin();
        scan.paused = true;
        if (kind === Kind.checkpoint) {
          await scan.settled(options.onCheckpoint?.(text));
        } else if (kind === Kind.warning) {
          await scan.settled(options.onWarning?.(scanMessage(JSON.parse(text))));
        } else if (kind === Kind.progress) {
          const progress = stopwatch.progress(JSON.parse(text));
          completeLedger = progress.completeLedger;
          await scan.settled(options.onProgress?.(progress));
        } else {
          const selected = select(JSON.parse(text));
          if (selected !== undefined) yield selected;
        }
        scan.paused = false;
        stopwatch.handlingMs += stopwatch.end() - since;
        taken++;
      }
    } finally {
      scan.close();
    }
  }

  return stoppable(deliver(), () => running?.close());
}

function hostFailure(scan: Scan, completeLedger: number): unknown {
  const reason = scan.failure?.reason;
  return reason instanceof EngineError ? new EngineError(reason.message, { completeLedger }) : reason;
}
