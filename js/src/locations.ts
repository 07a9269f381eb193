// Where the package's other files are. Bundlers find them by these exact `new URL(…, import.meta.url)` forms.
import type { Worker as NodeWorker } from 'node:worker_threads';

/** The files themselves, where a bundler builds for Node. js/scripts/build-variants.js sets them. */
export const embedded: { moduleBase64?: string; workerScript?: string } = {};

const bundledModuleUrl = (): URL => new URL('../../wasm/stealthscan.wasm', import.meta.url);

/**
 * Before version 8, Vite's dev server moves this code to node_modules/.vite/deps and leaves
 * its URLs as they were. The package itself is still served, so this finds its root.
 */
function rootUnderOldVite(): URL | undefined {
  const url = bundledModuleUrl();
  return url.pathname.endsWith('/node_modules/wasm/stealthscan.wasm') ? new URL('../stealthscan/', url) : undefined;
}

export function moduleUrl(): URL {
  const root = rootUnderOldVite();
  return root ? new URL('wasm/stealthscan.wasm', root) : bundledModuleUrl();
}

export function newWebWorker(): Worker {
  const root = rootUnderOldVite();
  if (root) return new Worker(new URL('js/dist/worker.js', root), { type: 'module' });
  return new Worker(new URL('./worker.js', import.meta.url), { type: 'module' });
}

export function newNodeWorker(process: NodeJS.Process): NodeWorker {
  const threads = process.getBuiltinModule('node:worker_threads');
  // Some of the parent's flags, such as --input-type, would stop a worker from starting.
  const options = { execArgv: [], eval: Boolean(embedded.workerScript) };
  return new threads.Worker(embedded.workerScript ?? new URL('../js/dist/worker.js', bundledModuleUrl()), options);
}
