// Prints a key file's payments, and resumes where the last run ended:
//
//   node js/examples/scan.js KEY_FILE RPC_URL CONTRACT [STATE_FILE]
import { existsSync, readFileSync, renameSync, writeFileSync } from 'node:fs';
import { createScanner } from 'stealthscan';

const [keyFile, rpc, contract, stateFile] = process.argv.slice(2);
if (!keyFile || !rpc || !contract) {
  console.error('usage: node scan.js KEY_FILE RPC_URL CONTRACT [STATE_FILE]');
  process.exit(2);
}

const scanner = await createScanner({ workers: 2 });
const matches = scanner.scan({
  keys: readFileSync(keyFile),
  rpc,
  contracts: [contract],
  checkpoint: stateFile && existsSync(stateFile) ? readFileSync(stateFile, 'utf8') : undefined,
  onCheckpoint(checkpoint) {
    if (!stateFile) return;
    writeFileSync(`${stateFile}.new`, checkpoint);
    renameSync(`${stateFile}.new`, stateFile);
  },
  onWarning: console.warn,
});
for await (const match of matches) console.log(match.ledger, match.stealthAddress);
await scanner.close();
