// The places where a trial can run. Each takes a spec, starts a fresh process, and returns the outcome.
import { execFile } from 'node:child_process';
import { mkdtempSync, readFileSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { root } from '../../examples/devnet.js';
import { serveStatic } from '../../examples/static-server.js';

export const scratch = mkdtempSync(join(tmpdir(), 'stealthscan-bench-'));
process.on('exit', () => rmSync(scratch, { recursive: true, force: true }));

/** Runs a program to its end, and returns its stdout. */
export async function output(program, args, { input = '', ...options } = {}) {
  const running = promisify(execFile)(program, args, { cwd: root, maxBuffer: 256 << 20, ...options });
  // A program that dies before it reads is reported by its exit code.
  running.child.stdin.on('error', () => {}).end(input);
  return (await running).stdout;
}

const exchange = async (program, args, spec) =>
  JSON.parse(await output(program, args, { input: JSON.stringify(spec) }));

export const inNode = (spec) => exchange(process.execPath, ['js/bench/trial/node.js'], spec);

let goBuild;

export async function inGo(spec) {
  const program = join(scratch, 'rows');
  goBuild ??= output('go', ['build', '-o', program, './host/bench/rows']);
  await goBuild;
  return exchange(program, [], spec);
}

/** The server gives .mjs no script type, so the page imports these under other names. */
const VENDORED = {
  'libsodium-wrappers-sumo': 'dist/modules-sumo-esm/libsodium-wrappers.mjs',
  'libsodium-sumo': 'dist/modules-sumo-esm/libsodium-sumo.mjs',
};

function serveSite() {
  const imports = { stealthscan: '/js/dist/index.js' };
  const texts = {};
  for (const [name, file] of Object.entries(VENDORED)) {
    imports[name] = `/vendor/${name}.js`;
    texts[imports[name]] = readFileSync(join(root, 'js/node_modules', name, file), 'utf8');
  }
  texts['/index.html'] = `<!doctype html><script type="importmap">${JSON.stringify({ imports })}</script>`;
  return serveStatic({ texts, folders: { '/js/': `${root}js`, '/wasm/': `${root}wasm` } });
}

export async function inChromium(spec) {
  const { launch, skip } = await import('../../test/support/browser.js');
  if (skip) throw new Error(skip);
  const site = await serveSite();
  let context;
  try {
    context = await launch();
    const page = await context.newPage();
    await page.goto(site.url);
    const outcome = await page.evaluate(
      async (spec) => (await import('/js/bench/trial/trial.js')).runTrial(spec),
      spec,
    );
    return { ...outcome, chromium: context.browser().version() };
  } finally {
    await context?.close();
    site.stop();
  }
}
