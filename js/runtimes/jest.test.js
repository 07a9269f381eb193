// Runs the packed package under Jest, with no configuration.
import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { after, test } from 'node:test';
import { root, run, temporaryFolder } from '../test/support/helpers.js';
import { expectReport, here, project, smallChain } from './support.js';

const [chain, cwd] = await Promise.all([smallChain({ after }), project('jest')]);
const scenario = readFileSync(here('scenario.js'), 'utf8');
writeFileSync(join(cwd, 'scenario.js'), scenario.replace('export async', 'exports.exercise = async'));

for (const [name, node, flags] of [
  ['with its default settings', process.execPath, []],
  ['under jsdom', process.execPath, ['--env=jsdom']],
  ['under jsdom, on the current Node', process.env.CURRENT_NODE, ['--env=jsdom']],
]) {
  test(`Jest, ${name}`, async () => {
    const folder = temporaryFolder();
    const jobs = [0, 2].map((workers) => ({
      options: chain.options,
      workers,
      store: join(folder, `${workers}.inbox`),
    }));
    const env = {
      ...process.env,
      JOBS: JSON.stringify(jobs),
      REPORTS: join(folder, 'reports'),
      SEALED_KIT: `${root}internal/keytext/testdata/sealed-kit.json`,
      TMPDIR: folder,
    };
    await run(node, [here('node_modules/jest/bin/jest.js'), ...flags], { cwd, env, timeout: 240_000 });
    const reports = JSON.parse(readFileSync(env.REPORTS));
    for (const [index, job] of jobs.entries()) expectReport(reports[index], chain, job);
  });
}
