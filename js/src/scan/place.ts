// Chromium has room for about 120 instances in a page and its workers, so scans there wait their turn.
import { nextTurn } from '../turns.js';

/** It leaves room for inboxes, scans that follow or are paused, and the page's other modules. */
const MAX_INSTANCES = 48;
const TICK_MS = 200;
/** If no loop moves for this many ticks, the paused ones may be abandoned, or waiting for a scan in the queue. */
const STANDSTILL_TICKS = 5;

export interface Place {
  readonly instances: number;
  readonly isPaused: () => boolean;
  readonly start: () => void;
}

const waiting = new Set<Place>();
const running = new Set<Place>();
let stillTicks = 0;
let ticking = false;

export const scansAreWaiting = (): boolean => waiting.size > 0;

/** Starts a scan now if there is room, and otherwise once earlier ones have left. */
export function takePlace(place: Place): void {
  waiting.add(place);
  admit();
}

export function leavePlace(place: Place): void {
  running.delete(place);
  waiting.delete(place);
  // Not at once, since a scanner that is closing is about to end the waiting scans too.
  if (scansAreWaiting()) void nextTurn().then(admit);
}

/** Notes that a scan's loop has moved. */
export function noteStep(place: Place): void {
  if (running.has(place)) stillTicks = 0;
}

function admit(): void {
  for (const place of waiting) {
    const wanted = [...running].reduce((sum, { instances }) => sum + instances, place.instances);
    if (running.size > 0 && wanted > MAX_INSTANCES) break;
    waiting.delete(place);
    running.add(place);
    stillTicks = 0;
    place.start();
  }
  if (ticking || !scansAreWaiting()) return;
  ticking = true;
  setTimeout(tick, TICK_MS);
}

/** It counts ticks and reads no clock, so that a blocked thread does not look like a standstill. */
function tick(): void {
  ticking = false;
  if (++stillTicks >= STANDSTILL_TICKS) {
    for (const place of running) if (place.isPaused()) running.delete(place);
  }
  admit();
}
