// Runs a trial in a fresh Chromium. No debugger is attached, since one that watches the network copies every reply.
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { existsSync, mkdtempSync, readFileSync } from 'node:fs';
import { createServer } from 'node:http';
import { delimiter, join } from 'node:path';
import { json } from 'node:stream/consumers';
import { root } from '../../examples/devnet.js';
import { serveStatic } from '../../examples/static-server.js';
import { output, scratch } from './platforms.js';

const TIMEOUT_MS = 180_000;
const FLAGS = [
  '--headless',
  '--no-sandbox',
  '--no-first-run',
  '--disable-gpu',
  '--disable-extensions',
  '--disable-component-update',
  '--disable-background-networking',
  '--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1',
];

/** The server gives .mjs no script type, so the page imports these under other names. */
const VENDORED = {
  'libsodium-wrappers-sumo': 'dist/modules-sumo-esm/libsodium-wrappers.mjs',
  'libsodium-sumo': 'dist/modules-sumo-esm/libsodium-sumo.mjs',
};

function findChromium() {
  const folders = process.env.PATH.split(delimiter);
  const candidates = folders.flatMap((folder) => [join(folder, 'chromium'), join(folder, 'chromium-browser')]);
  const path = process.env.CHROMIUM ?? candidates.find(existsSync);
  if (!path) throw new Error('no Chromium. Put chromium on PATH, or set CHROMIUM to its path');
  return path;
}

function serveSite(spec, reportUrl) {
  const imports = { stealthscan: '/js/dist/index.js' };
  const texts = { '/trial.json': JSON.stringify({ spec, reportUrl }) };
  for (const [name, file] of Object.entries(VENDORED)) {
    imports[name] = `/vendor/${name}.js`;
    texts[imports[name]] = readFileSync(join(root, 'js/node_modules', name, file), 'utf8');
  }
  texts['/index.html'] = `<!doctype html><script type="importmap">${JSON.stringify({ imports })}</script>
<script type="module" src="/js/bench/trial/page.js"></script>`;
  return serveStatic({ texts, folders: { '/js/': `${root}js`, '/wasm/': `${root}wasm` } });
}

export async function inChromium(spec) {
  const program = findChromium();
  const [chromium] = (await output(program, ['--version'])).match(/[\d.]{4,}/);
  const inbox = createServer();
  await once(inbox.listen(0, '127.0.0.1'), 'listening');
  const site = await serveSite(spec, `http://127.0.0.1:${inbox.address().port}`);
  const profile = `--user-data-dir=${mkdtempSync(join(scratch, 'profile-'))}`;
  const browser = spawn(program, [...FLAGS, profile, site.url], { stdio: 'ignore' });
  const stop = () => browser.kill();
  process.on('exit', stop);
  const ended = once(browser, 'close');
  try {
    const [report] = await Promise.race([
      once(inbox, 'request', { signal: AbortSignal.timeout(TIMEOUT_MS) }),
      ended.then(([code]) => Promise.reject(new Error(`Chromium exited early, with code ${code}`))),
    ]);
    const outcome = await json(report);
    if (outcome.error) throw new Error(`in Chromium: ${outcome.error}`);
    return { ...outcome, chromium };
  } finally {
    process.off('exit', stop);
    stop();
    site.stop();
    inbox.close().closeAllConnections();
    await ended;
  }
}
