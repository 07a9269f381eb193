// From the module's bytes to a scanner that has answered a call, for the release in any `tree`.
import { readFileSync } from 'node:fs';
import { pathToFileURL } from 'node:url';

export async function start({ tree }) {
  const { createScanner } = await import(pathToFileURL(`${tree}js/dist/index.js`));
  const module = readFileSync(`${tree}wasm/stealthscan.wasm`);
  return async () => {
    const scanner = await createScanner({ module });
    scanner.deriveIdentity(new Uint8Array(64).fill(1));
  };
}
