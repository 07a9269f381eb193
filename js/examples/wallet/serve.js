// `npm run example`: starts a synthetic chain, and serves the wallet that scans it. PORT picks the page's port.
import { buildCommand, startDevnet } from '../devnet.js';
import { serveWallet } from './site.js';

console.error('Building the synthetic chain…');
buildCommand();
const devnet = await startDevnet({ announcements: 40_000, payments: 12, latency: '100ms', 'page-limit': 1000 });
const { url } = await serveWallet(devnet, Number(process.env.PORT ?? 0));
console.log(`The wallet is at ${url} until Ctrl-C.`);
for (const signal of ['SIGINT', 'SIGTERM']) process.on(signal, () => process.exit());
