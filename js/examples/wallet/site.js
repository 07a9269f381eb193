import { root } from '../devnet.js';
import { serveStatic } from '../static-server.js';

/**
 * Serves the page, the package, and a description of the chain to scan.
 * @param {import('../devnet.js').Devnet} devnet
 */
export function serveWallet({ rpc, contracts, keys }, port = 0) {
  return serveStatic({
    folders: {
      '/stealthscan/js/dist/': `${root}js/dist`,
      '/stealthscan/wasm/': `${root}wasm`,
      '/': `${root}js/examples/wallet/page`,
    },
    texts: { '/devnet.json': JSON.stringify({ rpc, contract: contracts[0], key: keys[0] }) },
    port,
  });
}
