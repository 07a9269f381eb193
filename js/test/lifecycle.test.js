import assert from 'node:assert/strict';
import { getEventListeners, once } from 'node:events';
import { readFileSync } from 'node:fs';
import { after, test } from 'node:test';
import { Worker } from 'node:worker_threads';
import { ClosedError, createScanner, EngineError } from 'stealthscan';
import { encodeKeys } from '../dist/keys.js';
import {
  chainFor,
  collect,
  failure,
  root,
  run,
  serve,
  serveThenHang,
  sleep,
  until,
  watchInstances,
} from './support/helpers.js';

const chain = await chainFor({ after });

async function scannerFor(t, workers = 0) {
  const scanner = await createScanner({ workers });
  t.after(() => scanner.close());
  return scanner;
}

const reason = new Error('the user left');
const stops = {
  break: {
    stop: ({ matches }) => matches.return(),
    expect: (next) => assert.deepEqual(next, { done: true, value: undefined }),
  },
  signal: { stop: ({ controller }) => controller.abort(reason), expect: (error) => assert.equal(error, reason) },
  close: { stop: ({ scanner }) => scanner.close(), expect: (error) => assert.ok(error instanceof ClosedError) },
};

for (const [name, { stop, expect }] of Object.entries(stops)) {
  for (const [workers, transport] of [
    [0, {}],
    [1, { fetch }],
  ]) {
    test(`${name} stops every request after the consumer has paused, with ${workers} workers`, async (t) => {
      const site = await serveThenHang(t, chain);
      const scanner = await scannerFor(t, workers);
      const instances = watchInstances(t);
      const controller = new AbortController();
      const matches = scanner.scan({ ...chain.options, ...transport, rpc: site.url, signal: controller.signal });
      assert.deepEqual((await matches.next()).value, chain.payments[0]);
      await until(() => site.hanging > 0, 'a request hangs');
      assert.ok(!instances.allZero());

      await stop({ matches, controller, scanner });
      assert.ok(instances.allZero());
      await until(() => site.open === 0, 'every request is closed');
      expect(await matches.next().catch((error) => error));
      assert.deepEqual(getEventListeners(controller.signal, 'abort'), []);
    });
  }

  test(`${name} ends a next() that is waiting`, async (t) => {
    const site = await serve(t, () => {});
    const scanner = await scannerFor(t);
    const controller = new AbortController();
    const matches = scanner.scan({ ...chain.options, rpc: site.url, signal: controller.signal });
    const next = matches.next().catch((error) => error);
    await until(() => site.open > 0, 'a request is open');
    await stop({ matches, controller, scanner });
    expect(await next);
    await until(() => site.open === 0, 'every request is closed');
  });
}

test('an aborted signal or a closed scanner starts nothing', async (t) => {
  const scanner = await scannerFor(t);
  const fetch = t.mock.fn();
  assert.equal(
    await failure(collect(scanner.scan({ ...chain.options, fetch, signal: AbortSignal.abort(reason) }))),
    reason,
  );
  await scanner.close();
  await assert.rejects(collect(scanner.scan({ ...chain.options, fetch })), { code: 'closed' });
  assert.throws(() => scanner.createPayment(chain.keys[0].metaAddress), { code: 'closed' });
  assert.equal(fetch.mock.callCount(), 0);
});

test("the caller's fetch may abort the scan that called it", async (t) => {
  const scanner = await scannerFor(t);
  const controller = new AbortController();
  const signals = [];
  const fetch = async (_, { signal }) => {
    signals.push(signal);
    controller.abort(reason);
    return new Response('');
  };
  assert.equal(await failure(collect(scanner.scan({ ...chain.options, fetch, signal: controller.signal }))), reason);
  assert.deepEqual(
    signals.map((signal) => signal.aborted),
    [true],
  );
});

test('a paused consumer stops the fetching', async (t) => {
  const busy = await chainFor(t, { announcements: 6000, payments: 6000, 'page-limit': 50, senders: 'public' });
  const scanner = await scannerFor(t);
  let requests = 0;
  const matches = scanner.scan({ ...busy.options, onSpan: ({ kind }) => (requests += kind === 'request') });
  const first = await matches.next();
  let paused;
  await until(async () => {
    paused = requests;
    await sleep(300);
    return paused === requests;
  }, 'the requests stop');
  assert.deepEqual(await collect(matches, [first.value]), busy.payments);
  assert.ok(paused < requests, `all ${requests} requests were made during the pause`);
});

test('the end of a scan, and close(), wipe the keys', async (t) => {
  const scanner = await scannerFor(t);
  const instances = watchInstances(t);
  await collect(scanner.scan(chain.options));
  assert.ok(instances.allZero());
  const keys = scanner.deriveIdentity(new Uint8Array(64).fill(1));
  assert.ok(instances.hold(Buffer.from(keys.viewingKey, 'hex')));
  await scanner.close();
  assert.ok(instances.allZero());
});

test("a worker wipes a scan's instance when the scan ends or fails, and when it exits", async (t) => {
  const worker = new Worker(new URL('support/watched-worker.js', import.meta.url), { execArgv: [] });
  t.after(() => worker.terminate());
  const ask = async (message) => {
    worker.postMessage(message);
    return (await once(worker, 'message'))[0];
  };
  const module = await WebAssembly.compile(readFileSync(`${root}wasm/stealthscan.wasm`));
  await ask({ type: 'load', module });
  const endings = [
    () => worker.postMessage({ type: 'close', session: 1 }),
    async () =>
      assert.equal((await ask({ type: 'job', session: 1, job: 1, payload: new Uint8Array(3) })).type, 'failed'),
    () => ask({ type: 'exit' }),
  ];
  for (const end of endings) {
    worker.postMessage({ type: 'open', session: 1 });
    worker.postMessage({ type: 'keys', session: 1, name: 'load_keys', arg: 0, input: encodeKeys(module, chain.keys) });
    assert.deepEqual(await ask({ type: 'inspect' }), { wiped: false });
    await end();
    assert.deepEqual(await ask({ type: 'inspect' }), { wiped: true });
  }
});

for (const [client, transport] of Object.entries({ 'node:http': {}, fetch: { fetch } })) {
  test(`a trap fails its own scan alone, over ${client}`, async (t) => {
    const scanner = await scannerFor(t);
    let made = 0;
    const trap = () => {
      throw new WebAssembly.RuntimeError('unreachable');
    };
    const instances = watchInstances(t, () => (made++ === 0 ? { match_job: trap } : {}));
    const [error, matches] = await Promise.all([
      failure(collect(scanner.scan({ ...chain.options, ...transport }))),
      collect(scanner.scan({ ...chain.options, ...transport })),
    ]);
    assert.ok(error instanceof EngineError);
    assert.match(error.message, /unreachable/);
    assert.deepEqual(matches, chain.payments);
    assert.ok(instances.allZero());
  });
}

/** Ways to make the real module fail, by the line that it then writes. */
const faults = {
  // That size is past the end of the input buffer.
  'slice bounds out of range': (exports) => exports.tick(0, 1 << 30),
  'out of memory': (exports) => exports.input(-1),
  // A call that traps does not give back its frame, so enough of them fill the stack.
  'stack overflow'(exports, writes) {
    writes.quietly(() => {
      for (let call = 0; call < 1e5 && !writes.said().includes('stack overflow'); call++) {
        assert.throws(() => exports.tick(0, 1 << 30));
      }
    });
    exports.tick(0, 0);
  },
};

/** Lets a test keep from the host what instances write. */
function interceptWrites() {
  const { Instance } = WebAssembly;
  let [quiet, said] = [false, ''];
  WebAssembly.Instance = class extends Instance {
    constructor(module, imports) {
      const wasi = imports.wasi_snapshot_preview1;
      const fd_write = (fd, vector, count, written) => {
        if (!quiet) return wasi.fd_write(fd, vector, count, written);
        const [address, size] = new Uint32Array(this.exports.memory.buffer, vector, 2);
        said = said.slice(-30) + Buffer.from(this.exports.memory.buffer, address, size);
        return 0;
      };
      super(module, wasi ? { ...imports, wasi_snapshot_preview1: { random_get: wasi.random_get, fd_write } } : imports);
    }
  };
  return {
    said: () => said,
    quietly(work) {
      quiet = true;
      work();
      quiet = false;
    },
    restore() {
      WebAssembly.Instance = Instance;
    },
  };
}

for (const [line, cause] of Object.entries(faults)) {
  test(`${line} is an engine error, and the next scan works`, async (t) => {
    const scanner = await scannerFor(t);
    const writes = interceptWrites();
    let made = 0;
    watchInstances(t, (exports) => (made++ === 0 ? { response_body: () => cause(exports, writes) } : {}));
    t.after(writes.restore);
    await assert.rejects(collect(scanner.scan(chain.options)), {
      code: 'engine',
      message: `the WebAssembly module failed: panic: ${line}`,
    });
    assert.deepEqual(await collect(scanner.scan(chain.options)), chain.payments);
  });
}

test('a dead worker fails the scan, and the next scan replaces it', async (t) => {
  const started = once(process, 'worker');
  const scanner = await scannerFor(t, 2);
  const [worker] = await started;
  const site = await serveThenHang(t, chain);
  const matches = scanner.scan({ ...chain.options, rpc: site.url });
  await matches.next();
  await worker.terminate();
  await assert.rejects(collect(matches), { code: 'engine', message: /a worker died/ });
  assert.deepEqual(await collect(scanner.scan(chain.options)), chain.payments);
});

test('a worker that falls silent counts as dead', async (t) => {
  const started = once(process, 'worker');
  const scanner = await scannerFor(t, 1);
  const [worker] = await started;
  const { mock } = t.mock.method(worker, 'postMessage', () => {});
  t.mock.timers.enable({ apis: ['setInterval'] });
  const failed = failure(collect(scanner.scan(chain.options)));
  await until(() => mock.calls.some((call) => call.arguments[0].type === 'job'), 'the worker has a job');
  t.mock.timers.tick(20_000);
  assert.match((await failed).message, /no answer/);
});

test('a Node script exits by itself, with workers, an abandoned scan and no close()', async () => {
  const script = `
    import { createScanner } from 'stealthscan';
    const scanner = await createScanner({ workers: 2 });
    await scanner.scan(${JSON.stringify({ ...chain.options, follow: true })}).next();
    for await (const match of scanner.scan(${JSON.stringify(chain.options)})) console.log(match.id);`;
  const { stdout } = await run(process.execPath, ['--input-type=module', '-e', script], {
    cwd: `${root}js`,
    timeout: 20_000,
  });
  assert.equal(stdout, chain.payments.map((match) => `${match.id}\n`).join(''));
});

// A wallet may abort and then clear its storage, and a late checkpoint would then cover matches that are gone.
test('no match and no callback follows an abort', async (t) => {
  const controller = new AbortController();
  const late = [];
  const note = (value) => controller.signal.aborted && late.push(value);
  const options = { ...chain.options, signal: controller.signal, onCheckpoint: note, onProgress: note };
  await assert.rejects(async () => {
    for await (const match of (await scannerFor(t)).scan(options)) {
      note(match);
      await sleep(100);
      controller.abort(reason);
    }
  }, reason);
  assert.deepEqual(late, []);
});
