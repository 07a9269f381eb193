// Installs the package as its users do, from a clean copy of the source and with no Go.
import assert from 'node:assert/strict';
import { cpSync, existsSync, writeFileSync } from 'node:fs';
import { delimiter, join } from 'node:path';
import { after, test } from 'node:test';
import { pathToFileURL } from 'node:url';
import { chainFor, root, run, temporaryFolder } from '../test/support/helpers.js';

const chain = await chainFor({ after });
const withoutNpmSettings = Object.entries(process.env).filter(
  ([name]) => !/^npm_(config_(local_)?prefix|package_)/.test(name),
);
const env = {
  ...Object.fromEntries(withoutNpmSettings),
  PATH: process.env.PATH.split(delimiter)
    .filter((folder) => !existsSync(join(folder, 'go')) || existsSync(join(folder, 'sh')))
    .join(delimiter),
  npm_config_prefer_offline: 'true',
  npm_config_audit: 'false',
  npm_config_update_notifier: 'false',
};
const sh = async (cwd, ...[program, ...args]) => (await run(program, args, { cwd, env })).stdout.trim();

const clone = temporaryFolder();
const sources = ['package.json', 'package-lock.json', '.gitignore', 'LICENSE', 'wasm/stealthscan.wasm'];
for (const path of [
  ...sources,
  ...['src', 'scripts', 'tsconfig.json', 'package.json', '.gitignore', '.npmignore'].map((name) => `js/${name}`),
]) {
  cpSync(join(root, path), join(clone, path), { recursive: true });
}
await sh(clone, 'git', 'init');
await sh(clone, 'git', 'add', '.');
await sh(
  clone,
  'git',
  '-c',
  'user.name=test',
  '-c',
  'user.email=test@example.com',
  'commit',
  '--no-gpg-sign',
  '-m',
  'Copy',
);
await sh(clone, 'npm', 'ci', '--ignore-scripts');
const tarball = join(clone, await sh(clone, 'npm', 'pack', '--silent'));

const script = `
  const { createScanner } = require('stealthscan');
  const wraith = require('stealthscan/wraith');
  (async () => {
    if ((await import('stealthscan')).createScanner !== createScanner) throw new Error('two copies');
    await wraith.init({ module: require.resolve('stealthscan/stealthscan.wasm') });
    const scanner = await createScanner({ workers: 1 });
    for await (const match of scanner.scan(${JSON.stringify(chain.options)})) console.log(match.id);
  })();`;

async function install(spec) {
  const project = temporaryFolder();
  writeFileSync(join(project, 'package.json'), '{}');
  await sh(project, 'npm', 'install', spec);
  assert.deepEqual(
    (await sh(project, process.execPath, '-e', script)).split('\n'),
    chain.payments.map((match) => match.id),
  );
  return project;
}

test('the tarball installs with no dependency, scans, and has types that need no others', async () => {
  const project = await install(tarball);
  assert.equal((await sh(project, 'npm', 'ls', '--all', '--parseable')).split('\n').length, 2);
  writeFileSync(
    join(project, 'use.mts'),
    `import { createScanner, type Match } from 'stealthscan';
     import { pipeline } from 'stealthscan/wraith';
     for await (const match of pipeline((await createScanner()).scan({ keys: '' }), 1)) match satisfies Match;`,
  );
  const tsc = join(root, 'node_modules/typescript/bin/tsc');
  await sh(
    project,
    process.execPath,
    tsc,
    '--strict',
    '--noEmit',
    '--module',
    'nodenext',
    '--skipDefaultLibCheck',
    'use.mts',
  );
});

test('a git URL installs and scans', () => install(`git+${pathToFileURL(clone)}`).then(() => {}));

test('publint and attw pass', async () => {
  const tool = (name) => join(root, 'js/node_modules/.bin', name);
  await sh(clone, tool('publint'), 'run', tarball, '--strict');
  await sh(clone, tool('attw'), tarball, '--no-definitely-typed', '--exclude-entrypoints', 'stealthscan.wasm');
});
