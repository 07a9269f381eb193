// Starts `stealthscan devnet`, for the examples and the tests. It needs Go.
import { execFileSync, spawn } from 'node:child_process';
import { createInterface } from 'node:readline';
import { fileURLToPath } from 'node:url';

export const root = fileURLToPath(new URL('../..', import.meta.url));
export const command = `${root}bin/stealthscan${process.platform === 'win32' ? '.exe' : ''}`;

/**
 * @typedef {object} Devnet
 * @property {string} rpc
 * @property {string[]} contracts
 * @property {string} passphrase
 * @property {string[]} assets
 * @property {number} firstLedger
 * @property {import('stealthscan').Key[]} keys
 * @property {import('stealthscan').Match[]} payments
 * @property {() => void} stop
 */

export function buildCommand() {
  try {
    execFileSync('go', ['build', '-o', command, './cmd/stealthscan'], { cwd: root, stdio: 'inherit' });
  } catch (cause) {
    throw new Error('cannot build the command that serves the synthetic chain. Is Go installed?', { cause });
  }
}

/**
 * @param {Record<string, string | number>} flags
 * @returns {Promise<Devnet>}
 */
export async function startDevnet(flags) {
  const args = Object.entries(flags).map(([name, value]) => `--${name}=${value}`);
  const child = spawn(command, ['devnet', '--json', ...args], { stdio: ['ignore', 'pipe', 'pipe'] });
  const stop = () => {
    process.off('exit', stop);
    child.kill('SIGINT');
  };
  process.on('exit', stop);
  let complaint = '';
  child.stderr.on('data', (text) => {
    complaint += text;
  });
  const line = await new Promise((resolve, reject) => {
    createInterface(child.stdout).once('line', resolve);
    child.on('error', reject).on('close', () => reject(new Error(`devnet did not start: ${complaint}`)));
  });
  return { ...JSON.parse(line), stop };
}
