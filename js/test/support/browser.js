import { existsSync, mkdirSync } from 'node:fs';
import { delimiter, join } from 'node:path';
import { root, run, skipWithout, temporaryFolder } from './helpers.js';

const names = ['chromium', 'chromium-browser'];
const executablePath =
  process.env.CHROMIUM ??
  process.env.PATH.split(delimiter)
    .flatMap((folder) => names.map((name) => join(folder, name)))
    .find(existsSync);

export const skip = skipWithout(executablePath, 'no Chromium. Put chromium on PATH, or set CHROMIUM to its path');

/** Starts Chromium with an empty profile, and returns its context. */
export async function launch(args = []) {
  const { chromium } = await import('playwright-core');
  return chromium.launchPersistentContext('', {
    executablePath,
    locale: 'en-US',
    ignoreDefaultArgs: ['--disable-extensions'],
    args: ['--disable-gpu', '--disable-quic', '--disable-component-update', ...args],
  });
}

/** Opens a page that closes with the test. `page.problems` collects its uncaught errors. */
export async function openPage(t, context, url) {
  const page = await context.newPage();
  t.after(() => page.close());
  page.problems = [];
  page.on('pageerror', (error) => page.problems.push(error.message));
  await page.goto(url);
  return page;
}

/** Returns a project folder whose node_modules holds the package, from its tarball. */
export async function projectWithPackage() {
  const project = temporaryFolder();
  const installed = join(project, 'node_modules/stealthscan');
  mkdirSync(installed, { recursive: true });
  const { stdout } = await run('npm', ['pack', '--silent', '--ignore-scripts', '--pack-destination', project], {
    cwd: root,
  });
  await run('tar', ['-xzf', join(project, stdout.trim()), '-C', installed, '--strip-components=1']);
  return project;
}
