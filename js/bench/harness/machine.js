// Says what a run was measured on.
import { readFileSync } from 'node:fs';
import { arch, availableParallelism, cpus, totalmem, type } from 'node:os';
import { root } from '../../examples/devnet.js';
import { output } from './platforms.js';

const LIBRARIES = ['libsodium-wrappers-sumo', '@stellar/stellar-sdk', '@noble/curves', '@noble/hashes'];

export async function describeMachine() {
  const versionOf = (name) => JSON.parse(readFileSync(`${root}js/node_modules/${name}/package.json`)).version;
  const go = (await output('go', ['env', 'GOVERSION'])).trim().replace('go', 'Go ');
  const [, wazero] = readFileSync(`${root}go.mod`, 'utf8').match(/wazero v(\S+)/);
  const memory = `${Math.round(totalmem() / 2 ** 30)} GiB`;
  const hardware = [cpus()[0]?.model, `${availableParallelism()} cores`, memory, `${type()} on ${arch()}`];
  const libraries = LIBRARIES.map((name) => `\`${name}\` ${versionOf(name)}`);
  return `${hardware.join(', ')}. ${[`Node ${process.versions.node}`, go, `wazero ${wazero}`, ...libraries].join(', ')}`;
}
