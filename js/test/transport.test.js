import assert from 'node:assert/strict';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { after, describe, test } from 'node:test';
import { inspect } from 'node:util';
import { gzipSync } from 'node:zlib';
import { createScanner } from 'stealthscan';
import {
  ask,
  chainFor,
  collect,
  command,
  failure,
  ids,
  relayTo,
  root,
  run,
  serve,
  temporaryFolder,
  until,
} from './support/helpers.js';

const chain = await chainFor({ after });
const scanner = await createScanner();
after(() => scanner.close());

// The Go host's tests read the same cases.
const redirects = JSON.parse(readFileSync(`${root}host/testdata/redirects.json`));
const packs = temporaryFolder();
await run(command, ['index', '--rpc', chain.rpc, '--contract', chain.contracts[0], '--out', packs]);

for (const [client, transport] of [
  ['node:http', {}],
  ['fetch', { fetch }],
]) {
  const scan = (options) => collect(scanner.scan({ ...chain.options, ...transport, ...options }));

  describe(`over ${client}`, { concurrency: true }, () => {
    test('faults cost no payment and repeat none', async (t) => {
      // A hang takes many seconds to notice, so the test of stalling covers it.
      const faults =
        'queue-full,timeout,internal,database,http-5xx,http-429,html,cut,reset,stale-connection,reorder,indent,escape,gzip';
      const faulty = await chainFor(t, { faults, 'fault-rate': 0.25, 'page-limit': 40 });
      let retries = 0;
      const onProgress = (progress) => ({ retries } = progress);
      assert.deepEqual(await scan({ ...faulty.options, onProgress }), faulty.payments);
      assert.ok(retries > 0);
    });

    test('gzip is asked for and unpacked, and a cut gzip body is fetched again', async (t) => {
      const site = await serve(t, async (request, response) => {
        const packed = gzipSync(await ask(chain, request.body));
        response
          .writeHead(200, { 'content-encoding': 'gzip' })
          .end(site.requests.indexOf(request) === 4 ? packed.subarray(0, 30) : packed);
      });
      assert.deepEqual(await scan({ rpc: site.url }), chain.payments);
      assert.match(site.requests[0].headers['accept-encoding'], /gzip/);
    });

    test('a scan fails over, and each URL gets only its own headers', async (t) => {
      const down = await serve(t, (_, response) => response.writeHead(503).end());
      const up = await serve(t, relayTo(chain));
      const headers = { [down.url]: { 'X-Api-Key': 'for-down' }, [`${up.url}/`]: { 'X-Api-Key': 'for-up' } };
      assert.deepEqual(await scan({ rpc: [down.url, new URL(up.url)], headers }), chain.payments);
      const keysSeen = (site) => [...new Set(site.requests.map((request) => request.headers['x-api-key']))];
      assert.deepEqual([keysSeen(down), keysSeen(up)], [['for-down'], ['for-up']]);
    });

    test('a refusal shows no secret, even where the server quotes them all', async (t) => {
      const site = await serve(t, ({ url, headers }, response) => {
        const message = `${url} ${headers['x-api-key']} ${headers.authorization}`;
        response.writeHead(401).end(JSON.stringify({ jsonrpc: '2.0', error: { code: -32600, message } }));
      });
      const rpc = `${site.url.replace('//', '//me:pass%20hidden@')}/v1/path-hidden?key=query-hidden`;
      const error = await failure(scan({ rpc, headers: { 'X-Api-Key': 'header-hidden' } }));
      assert.equal(error.code, 'refused');
      assert.match(error.message, /401/);
      assert.doesNotMatch(inspect(error), new RegExp(`hidden|${btoa('me:pass hidden')}`));
      assert.equal(site.requests[0].url, '/v1/path-hidden?key=query-hidden');
      assert.equal(site.requests[0].headers.authorization, `Basic ${btoa('me:pass hidden')}`);
    });

    for (const { name, source, status, hops, location = '/{next}', followed } of redirects) {
      test(`a redirect is ${followed ? 'followed' : 'refused'}: ${name}`, async (t) => {
        const other = await serve(t, relayTo(chain));
        const site = await serve(t, (request, response) => {
          const [, hop, file] = request.url.split('/');
          if (request.headers['x-api-key'] !== 'key') return response.writeHead(401).end();
          if (Number(hop) === hops) {
            return file ? response.end(readFileSync(join(packs, file))) : relayTo(chain)(request, response);
          }
          const next = `${Number(hop) + 1}/${file ?? ''}`;
          const to = location.replace('{next}', next).replace('{host}', request.headers.host);
          response.writeHead(status, { location: to.replace('{other}', other.url) }).end('Moved');
        });
        const url = `${site.url}/0`;
        const scanning = scan({ rpc: undefined, [source]: url, headers: { [url]: { 'X-Api-Key': 'key' } } });
        if (followed) assert.deepEqual(ids(await scanning), ids(chain.payments));
        else await assert.rejects(scanning, { code: 'refused', message: new RegExp(`HTTP ${status}, a redirect`) });
        assert.deepEqual(other.requests, []);
      });
    }

    test('a signal stops a request that was redirected', async (t) => {
      const controller = new AbortController();
      const site = await serve(t, ({ url }, response) =>
        url === '/' ? response.writeHead(307, { location: '/moved' }).end() : controller.abort(),
      );
      await assert.rejects(scan({ rpc: site.url, signal: controller.signal }), { name: 'AbortError' });
      await until(() => site.open === 0, 'every request is closed');
    });

    test('a server that never answers is a stall', async (t) => {
      const site = await serve(t, () => {});
      await assert.rejects(scan({ rpc: site.url, timeoutMs: 300 }), { name: 'StalledError', code: 'stalled' });
    });
  });
}

test("fetch's own errors lose their URL", async () => {
  const warnings = [];
  const fetch = (url) => {
    throw new TypeError('fetch failed', { cause: new Error(`cannot reach ${url}`) });
  };
  const rpc = `${chain.rpc}/path-hidden?key=query-hidden`;
  const options = { ...chain.options, rpc, fetch, timeoutMs: 400, onWarning: (text) => warnings.push(text) };
  const error = await failure(collect(scanner.scan(options)));
  assert.match(error.message, /cannot reach/);
  assert.doesNotMatch(inspect([error, warnings]), /hidden/);
});

test('a replaced global fetch is used, with no cookies or referrer', async (t) => {
  const { mock } = t.mock.method(globalThis, 'fetch');
  assert.deepEqual(await collect(scanner.scan(chain.options)), chain.payments);
  const { credentials, referrerPolicy, redirect } = mock.calls[0].arguments[1];
  assert.deepEqual([credentials, referrerPolicy, redirect], ['omit', 'no-referrer', 'manual']);
});

test("node:http is used after Node's fetch has run, and fetch once it has another kind of dispatcher", async (t) => {
  const site = await serve(t, relayTo(chain));
  async function agents() {
    await collect(scanner.scan({ ...chain.options, rpc: site.url }));
    return [...new Set(site.requests.splice(0).map(({ headers }) => headers['user-agent']))];
  }
  await fetch('data:,');
  assert.deepEqual(await agents(), ['stealthscan']);

  const slot = [2, 1].map((n) => Symbol.for(`undici.globalDispatcher.${n}`)).find((name) => globalThis[name]);
  const plain = globalThis[slot];
  t.after(() => (globalThis[slot] = plain));
  globalThis[slot] = new (class ProxyAgent extends plain.constructor {})();
  assert.deepEqual(await agents(), ['node']);
});

test('chunks may be of any size, and a response may have no stream', async () => {
  const crumbs = async (_, { body }) => {
    const reply = Buffer.from(await ask(chain, body));
    const chunks = Array.from({ length: Math.ceil(reply.length / 97) }, (_, i) => reply.subarray(97 * i, 97 * (i + 1)));
    return new Response(ReadableStream.from(chunks));
  };
  const whole = async (_, { body }) => {
    const reply = new Response(' '.repeat(600_000) + (await ask(chain, body)));
    return { status: 200, headers: reply.headers, arrayBuffer: () => reply.arrayBuffer() };
  };
  for (const fetch of [crumbs, whole]) {
    assert.deepEqual(await collect(scanner.scan({ ...chain.options, fetch })), chain.payments);
  }
});

test('network: testnet names the public RPC, and refuses another network there', async () => {
  const urls = new Set();
  const fetch = async (url, { body }) => {
    urls.add(url);
    return new Response(await ask(chain, body));
  };
  await assert.rejects(collect(scanner.scan({ keys: chain.keys, network: 'testnet', fetch })), {
    code: 'wrong_network',
  });
  assert.deepEqual([...urls], ['https://soroban-testnet.stellar.org/']);
});
