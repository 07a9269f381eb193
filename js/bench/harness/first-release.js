// Builds the first release from the git history, to race against it.
import { mkdirSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { root } from '../../examples/devnet.js';
import { exchange, output, scratch } from './platforms.js';

const COMMIT = 'bc44226';
const folder = join(scratch, COMMIT);
let building;

async function build() {
  const archive = `${folder}.tar`;
  await output('git', ['archive', '-o', archive, COMMIT]).catch((cause) => {
    throw new Error(`this row needs commit ${COMMIT}. In a shallow clone, run git fetch --unshallow`, { cause });
  });
  mkdirSync(folder);
  await output('tar', ['-xf', archive, '-C', folder]);
  symlinkSync(`${root}node_modules`, join(folder, 'node_modules'));
  await Promise.all([
    output('go', ['build', '-o', 'bin/', './cmd/stealthscan', './host/bench/rows'], { cwd: folder }),
    output(process.execPath, ['node_modules/typescript/bin/tsc', '-p', 'js', '--noCheck'], { cwd: folder }),
  ]);
  return `${folder}/`;
}

/** Returns the root of its tree, with its programs in `bin` and its package in `js/dist`. */
export function firstRelease() {
  building ??= build();
  return building;
}

/** Runs a trial with that release's own host/bench/rows. */
export const inFirstReleaseGo = async (spec) => exchange(`${await firstRelease()}bin/rows`, [], spec);
