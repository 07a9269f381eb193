// Runs the packed package in Firefox and WebKitGTK. The page reports by itself, so neither needs a driver.
import assert from 'node:assert/strict';
import { existsSync, readdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { after, test } from 'node:test';
import { serveStatic } from '../examples/static-server.js';
import { serve, temporaryFolder } from '../test/support/helpers.js';
import { expectReport, project, smallChain, start } from './support.js';

const [chain, folder] = await Promise.all([smallChain({ after }), project('page')]);

/** Each opens a URL, and rejects if the browser ends. */
const browsers = {
  Firefox(t, url) {
    const profile = temporaryFolder();
    // With no names and no proxy, it reaches only loopback.
    writeFileSync(
      join(profile, 'user.js'),
      'user_pref("network.dns.disabled", true); user_pref("network.proxy.type", 0);',
    );
    const args = ['--headless', '--no-remote', '--profile', profile, url];
    return start(t, process.env.FIREFOX ?? 'firefox-esr', args, { env: emptyHome() }).ended;
  },

  WebKitGTK: (t, url) => start(t, 'xvfb-run', ['--auto-servernum', miniBrowser(), url], { env: emptyHome() }).ended,
};

function emptyHome() {
  return { PATH: process.env.PATH, HOME: temporaryFolder() };
}

function miniBrowser() {
  const debians = readdirSync('/usr/lib').flatMap((arch) =>
    ['webkit2gtk-4.1', 'webkit2gtk-4.0'].map((name) => join('/usr/lib', arch, name, 'MiniBrowser')),
  );
  const path = process.env.MINIBROWSER ?? debians.find(existsSync);
  assert.ok(path, "install libwebkit2gtk-4.1-0, or set MINIBROWSER to the path of WebKitGTK's MiniBrowser");
  return path;
}

for (const [name, open] of Object.entries(browsers)) {
  test(name, { timeout: 300_000 }, async (t) => {
    const jobs = [0, 2].map((workers) => ({ options: chain.options, workers }));
    let report;
    const reported = new Promise((resolve) => (report = resolve));
    const collector = await serve(t, ({ body }, response) => response.end(() => report(JSON.parse(body))));
    const texts = { '/jobs.json': JSON.stringify({ jobs, reportTo: collector.url }) };
    const site = await serveStatic({ folders: { '/': folder }, texts });
    t.after(site.stop);

    const reports = await Promise.race([reported, open(t, site.url)]);
    for (const [index, job] of jobs.entries()) {
      await t.test(`with ${job.workers} workers`, () => expectReport(reports[index], chain, job));
    }
  });
}
