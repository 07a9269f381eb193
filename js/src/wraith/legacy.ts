// The drop-in as a wallet on SDK 1.4.5 expects it: ready once imported, and paying with the legacy tag.
import { init } from './init.js';
import { generateStealthAddress as generate } from './keys.js';
import type { GeneratedStealthAddress } from './types.js';

await init();

export * from './index.js';

/** Makes a stealth address with the legacy tag, to announce under `SCHEME_ID`. */
export function generateStealthAddress(
  spendingPubKey: Uint8Array,
  viewingPubKey: Uint8Array,
  ephemeralSeed?: Uint8Array,
): GeneratedStealthAddress {
  return generate(spendingPubKey, viewingPubKey, ephemeralSeed, { tag: 'legacy' });
}
