// Hands a scan's deliveries to the caller, in order.
import { stoppable } from '../async.js';
import { DeliveryKind } from '../driver/delivery.js';
import { EngineError, type StealthscanError } from '../errors.js';
import { scanError, scanMessage } from '../reports.js';
import { nextTurn, turnIsSpent } from '../turns.js';
import type { Scan } from './scan.js';

/** The module hears of taken deliveries in batches, since a call for each would slow a plain fetch. */
const TAKEN_BATCH = 64;

/** Lets another API reshape what a scan gives. */
interface Adapter<Item, Selected> {
  /** Returns what to yield for an item, or nothing to drop it. */
  select?(item: Item): Selected | undefined;
  /** Returns what to throw for an error that the module reported. */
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
    /** The deliveries that the caller has finished with, and that the module has not heard of. */
    let taken = 0;
    /** As of the last progress that the caller saw. */
    let completeLedger = 0;
    try {
      for (;;) {
        const caughtUp = taken > 0 && deliveries.length === 0;
        if (taken >= TAKEN_BATCH || caughtUp) {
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
        if (kind === DeliveryKind.done) return;
        if (kind === DeliveryKind.failed) {
          // A failure has a report only if it came from the module.
          if (text) throw translate(scanError(JSON.parse(text)));
          throw hostFailure(scan, completeLedger);
        }

        const startMs = stopwatch.begin();
        scan.paused = true;
        if (kind === DeliveryKind.checkpoint) {
          await scan.awaitCallback(options.onCheckpoint?.(text));
        } else if (kind === DeliveryKind.warning) {
          await scan.awaitCallback(options.onWarning?.(scanMessage(JSON.parse(text))));
        } else if (kind === DeliveryKind.progress) {
          const progress = stopwatch.progress(JSON.parse(text));
          completeLedger = progress.completeLedger;
          await scan.awaitCallback(options.onProgress?.(progress));
        } else {
          const selected = select(JSON.parse(text));
          if (selected !== undefined) yield selected;
        }
        scan.paused = false;
        stopwatch.handlingMs += stopwatch.end() - startMs;
        taken++;
      }
    } finally {
      scan.close();
    }
  }

  return stoppable(deliver(), () => running?.close());
}

/** Returns what to throw when the host ended the scan. An engine's failure also says how far the scan had come. */
function hostFailure(scan: Scan, completeLedger: number): unknown {
  const reason = scan.failure?.reason;
  return reason instanceof EngineError ? new EngineError(reason.message, { completeLedger }) : reason;
}
