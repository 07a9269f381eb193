// Runs one scan for the Go tests, in Node or in a page. They put this file beside a build of the package.
import { createScanner } from './js/dist/index.js';

const tests = globalThis.location?.origin ?? process.argv[2];
const report = (path, body) => fetch(`${tests}/${path}`, { method: 'POST', body: JSON.stringify(body) });

const { stopAfter, ...options } = await (await fetch(`${tests}/job`)).json();
const outcome = { matchIds: [], warnings: [] };
let scanner;
try {
  scanner = await createScanner();
  const matches = scanner.scan({
    ...options,
    onCheckpoint: () => report('checkpoint'),
    onProgress: ({ retries }) => Object.assign(outcome, { retries }),
    onWarning: (message) => outcome.warnings.push(message),
  });
  for await (const { id } of matches) {
    outcome.matchIds.push(id);
    await report('match');
    if (outcome.matchIds.length === stopAfter) break;
  }
} catch (error) {
  Object.assign(outcome, { code: error.code, message: error.message });
}
await report('outcome', outcome);
await scanner?.close();
