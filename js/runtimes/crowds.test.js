// Chromium has room for about 120 instances of the module, and these tests want more.
import assert from 'node:assert/strict';
import { join } from 'node:path';
import { after, test } from 'node:test';
import { serveStatic } from '../examples/static-server.js';
import { launch, openPage, projectWithPackage } from '../test/support/browser.js';
import { ids } from '../test/support/helpers.js';
import { addresses } from '../test/support/inbox.js';
import { smallChain } from './support.js';

const [chain, folder, context] = await Promise.all([smallChain({ after }), projectWithPackage(), launch()]);
const site = await serveStatic({
  folders: { '/': join(folder, 'node_modules/stealthscan/') },
  texts: { '/index.html': '<!doctype html><link rel="icon" href="data:,">' },
});
after(() => Promise.all([context.close(), site.stop()]));

/** Runs a function in a new page, which has `scanner`, `options` and some helpers as globals. */
async function inPage(t, workers, task) {
  const page = await openPage(t, context, site.url);
  await page.evaluate(
    async ([options, workers]) => {
      const { createScanner } = await import('/js/dist/index.js');
      Object.assign(globalThis, {
        options,
        scanner: await createScanner({ workers }),
        times: (count, make) => Promise.all(Array.from({ length: count }, make)),
        scan: (more) => Array.fromAsync(scanner.scan({ ...options, ...more }), (match) => match.id),
        silent: () => new Promise(() => {}),
      });
    },
    [chain.options, workers],
  );
  const result = await page.evaluate(task);
  assert.deepEqual(page.problems, []);
  return result;
}

const limit = { timeout: 240_000 };
const paid = ids(chain.payments);

for (const workers of [0, 4]) {
  test(`150 scans at once wait their turn, with ${workers} workers`, limit, async (t) => {
    assert.deepEqual(await inPage(t, workers, () => times(150, () => scan())), Array(150).fill(paid));
  });
}

test("150 of the drop-in's streams wait their turn", limit, async (t) => {
  const found = await inPage(t, 0, async () => {
    const wraith = await import('/js/dist/wraith/index.js');
    await wraith.init();
    // The signature behind devnet's first key.
    const signature = await crypto.subtle.digest('SHA-512', new TextEncoder().encode('stealthscan demo recipient 0'));
    const keys = wraith.deriveStealthKeys(new Uint8Array(signature));
    return times(150, () => {
      const source = wraith.fetchAnnouncementsStream('stellar', options.rpc, { contracts: options.contracts });
      const matches = wraith.scanAnnouncementsStream(source, keys.viewingKey, keys.spendingPubKey, keys.spendingScalar);
      return Array.fromAsync(matches, (match) => match.stealthAddress);
    });
  });
  // Like the SDK, it yields a payment as often as it was announced.
  assert.deepEqual(
    found.map((all) => [...new Set(all)]),
    Array(150).fill(addresses(chain.payments)),
  );
});

test('a scan that waits makes no request, and a signal or close() ends it', limit, async (t) => {
  const outcome = await inPage(t, 0, async () => {
    const running = times(48, () => scan({ fetch: silent }).catch((error) => error.code));
    let requests = 0;
    const fetch = () => silent(requests++);
    const closed = scan({ fetch }).catch((error) => error.code);
    const aborted = await scan({ fetch, signal: AbortSignal.timeout(200) }).catch((error) => error.name);
    await scanner.close();
    return { running: [...new Set(await running)], closed: await closed, aborted, requests };
  });
  assert.deepEqual(outcome, { running: ['closed'], closed: 'closed', aborted: 'TimeoutError', requests: 0 });
});

test('scans that follow, or that their loops have left paused, hold up no other', limit, async (t) => {
  const found = await inPage(t, 4, async () => {
    void times(10, () => scan({ follow: true, fetch: silent }));
    // Each stops at its first report of progress, with its pages unanswered.
    const fetchLittle = (url, init) => (init.body.includes('getEvents') ? silent() : fetch(url, init));
    await times(
      10,
      () => new Promise((paused) => scan({ fetch: fetchLittle, timeoutMs: 1e6, onProgress: () => silent(paused()) })),
    );
    return scan();
  });
  assert.deepEqual(found, paid);
});

test('where there is no room at all, the error says what to do', limit, async (t) => {
  const message = await inPage(t, 0, () =>
    times(150, () => scan({ follow: true, fetch: silent })).catch((error) => `${error.code}: ${error.message}`),
  );
  assert.match(message, /^engine: there is no memory for another instance.*one scan or inbox/);
});
