// What it costs to get going: code to download, and time before the first request.
import { once } from 'node:events';
import { mkdtempSync, readFileSync } from 'node:fs';
import { createServer } from 'node:http';
import { join } from 'node:path';
import { gzipSync } from 'node:zlib';
import { command, root } from '../../examples/devnet.js';
import { median } from '../harness/bench.js';
import { atMost, kilobytes, ms, times, under } from '../harness/figures.js';
import { output, scratch } from '../harness/platforms.js';

const gzippedSize = (bytes) => gzipSync(bytes, { level: 9 }).length;

export async function module(bench) {
  const modulePath = `${root}wasm/stealthscan.wasm`;
  const bytes = readFileSync(modulePath);
  const size = gzippedSize(bytes);
  const { start } = await bench.race({ start: { contender: 'start', modulePath } }, { passes: 1 });
  return {
    title: 'The module',
    table: [
      ['module', 'size', 'gzipped', 'bytes to ready, in Node'],
      ['stealthscan.wasm', kilobytes(bytes.length), kilobytes(size), ms(start.ms)],
    ],
    targets: [atMost('size, gzipped', size, 800e3, kilobytes), atMost('bytes to ready, in Node', start.ms, 100, ms)],
  };
}

/** Runs a scan against a server that refuses it, and returns how long its first request took to come. */
async function untilFirstRequest({ keyFile, contracts }, flags, home) {
  let arrived;
  const server = createServer((_request, response) => {
    arrived ??= performance.now();
    response.writeHead(401).end();
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  const rpc = `http://127.0.0.1:${server.address().port}`;
  const args = ['scan', '--keys', keyFile, '--contract', contracts[0], '--rpc', rpc, ...flags];
  const env = { HOME: home, XDG_CACHE_HOME: home, LocalAppData: home };
  const start = performance.now();
  const ending = await output(command, args, { env }).catch((error) => error);
  server.close().closeAllConnections();
  if (!arrived) throw new Error(`the command made no request: ${ending}`);
  return arrived - start;
}

export async function commandLine(bench) {
  const chain = await bench.chain({ announcements: 100 });
  const [first, second, native] = [[], [], []];
  for (let run = 0; run < bench.runs; run++) {
    const home = mkdtempSync(join(scratch, 'home-'));
    first.push(await untilFirstRequest(chain, [], home));
    second.push(await untilFirstRequest(chain, [], home));
    native.push(await untilFirstRequest(chain, ['--engine', 'native'], home));
  }
  return {
    title: 'The command line, from its start to its first request',
    table: [
      ['run', 'median'],
      ['the first, which compiles the module', ms(median(first))],
      ['the second', ms(median(second))],
      ['with `--engine native`', ms(median(native))],
    ],
    targets: [under('the second run', median(second), 300, ms)],
  };
}

/** Builds the files for a browser, minified, and adds up all that a page would fetch. */
async function bundledSize(files) {
  const { build } = await import('vite');
  const input = files.map((file) => join(root, 'js', file));
  const bundle = await build({
    root: join(root, 'js'),
    configFile: false,
    logLevel: 'error',
    build: {
      write: false,
      target: 'esnext',
      assetsInlineLimit: 0,
      rolldownOptions: { input, preserveEntrySignatures: 'strict' },
    },
  });
  return bundle.output.reduce((sum, file) => sum + gzippedSize(file.code ?? file.source), 0);
}

export async function size() {
  const peer = (name) => bundledSize([name, 'paging', 'transport'].map((file) => `bench/peers/${file}.js`));
  const sizes = {
    'stealthscan, with its module and worker': await bundledSize(['dist/index.js']),
    'tuned peer': await peer('tuned'),
    baseline: await peer('baseline'),
  };
  return {
    title: 'Code to download',
    table: [
      ['contender', 'minified and gzipped', 'size against tuned peer'],
      ...Object.entries(sizes).map(([name, bytes]) => [name, kilobytes(bytes), times(bytes / sizes['tuned peer'])]),
    ],
    targets: [],
  };
}
