// `npm run example`: serves the wallet with Vite, on a synthetic chain.
// A browser keeps payments by origin, so the port is fixed, and the chain is kept in a file. PORT and CHAIN change them.
import { once } from 'node:events';
import { readFileSync } from 'node:fs';
import { createServer as createSocket } from 'node:net';
import { createServer } from 'vite';
import { buildCommand, root, startDevnet } from './devnet.js';
import { demoConfig, openDemoPayer } from './wallet-demo.js';

const port = Number(process.env.PORT || 5183);
const state = process.env.CHAIN || `${root}bin/example-chain.json`;

async function serve() {
  await requireFreePort();
  console.error('Building the synthetic chain…');
  buildCommand();
  const devnet = await startDevnet({
    state,
    announcements: 40_000,
    payments: 12,
    recipients: 2,
    latency: '100ms',
    'page-limit': 1000,
  });
  await openDemoPayer(devnet);
  // A new chain gets a new store, since the old one's payments are not on it.
  const store = `devnet ${JSON.parse(readFileSync(state, 'utf8')).started}`;
  const config = JSON.stringify(demoConfig(devnet, { url: '/devnet', store }));

  const vite = await createServer({
    root: `${root}js/examples/wallet`,
    resolve: { alias: { stealthscan: `${root}js/dist/index.js` } },
    server: {
      host: '127.0.0.1',
      port,
      strictPort: true,
      fs: { allow: [`${root}js`, `${root}wasm`] },
      proxy: { '/devnet': { target: devnet.rpc, rewrite: (path) => path.slice('/devnet'.length) || '/' } },
    },
    plugins: [
      {
        name: 'demo-config',
        configureServer: ({ middlewares }) => void middlewares.use('/config.json', (_, reply) => reply.end(config)),
      },
    ],
  });
  await vite.listen();
  console.log(`The wallet is at ${vite.resolvedUrls?.local[0]} until Ctrl-C. For a new chain, delete ${state}.`);
}

/** Asked first, so that a second copy never writes to the first one's chain. */
async function requireFreePort() {
  const probe = createSocket();
  try {
    await once(probe.listen(port, '127.0.0.1'), 'listening');
  } catch (cause) {
    throw new Error(
      `cannot listen on port ${process.env.PORT || port}. If the example is not running already, set PORT to a free one`,
      { cause },
    );
  }
  await once(probe.close(), 'close');
}

for (const signal of ['SIGINT', 'SIGTERM']) process.on(signal, () => process.exit());
await serve().catch((error) => {
  console.error(error.message);
  process.exit(1);
});
