// Chromium has room for about 120 instances in a page and its workers, so scans there wait their turn.
import { nextTurn } from '../turns.js';

/**
 * The most instances that the running places hold together. The rest of the room is for inboxes,
 * scans that follow or are paused, and the page's other modules.
 */
const MAX_INSTANCES = 48;
const TICK_MS = 200;
/** If no loop moves for this many ticks, the paused ones may be abandoned, or waiting for a scan in the queue. */
const STANDSTILL_TICKS = 5;

/** A scan's place in the queue. */
export interface Place {
  /** How many instances the scan needs: one on this thread, and one on each worker. */
  readonly instances: number;
  /** Says whether the scan is waiting for its caller. */
  readonly isPaused: () => boolean;
  readonly start: () => void;
}

/** The places whose scans have not started, oldest first. */
const waiting = new Set<Place>();
/** The places that count toward MAX_INSTANCES. A paused scan stops counting at a standstill, though it may go on. */
const running = new Set<Place>();
/** The ticks since a running scan last started or moved. */
let stillTicks = 0;
/** Set while a tick is scheduled, as one always is while a scan waits. */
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
  // The next scan starts a turn later, because a scanner that is closing is about to end the waiting scans too.
  if (scansAreWaiting()) void nextTurn().then(admit);
}

/** Notes that a scan's loop has moved. */
export function noteStep(place: Place): void {
  if (running.has(place)) stillTicks = 0;
}

/** Starts the waiting scans that fit, in order. A scan that is too large for the limit runs alone. */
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

/** Looks for a standstill. It counts ticks and reads no clock, so that a blocked thread does not look like one. */
function tick(): void {
  ticking = false;
  stillTicks++;
  if (stillTicks >= STANDSTILL_TICKS) {
    for (const place of running) {
      if (place.isPaused()) running.delete(place);
    }
  }
  admit();
}
