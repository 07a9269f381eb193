// A source of decoded announcements that waits before each window of them.
import { readFileSync } from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';

export const WINDOW = 1000;

export async function pacedSource({ decodedFile }, waitMs) {
  const announcements = JSON.parse(readFileSync(decodedFile, 'utf8'));
  return async function* () {
    for (let i = 0; i < announcements.length; i++) {
      if (waitMs > 0 && i % WINDOW === 0) await sleep(waitMs);
      yield announcements[i];
    }
  };
}
