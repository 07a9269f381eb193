import { createScanner } from 'stealthscan';
import { report } from './report.js';

report(async ({ keys, rpc, contracts }) => {
  const scanner = await createScanner({ workers: 0 });
  const outcome = { matches: [] };
  const onProgress = ({ announcements }) => Object.assign(outcome, { announcements });
  for await (const match of scanner.scan({ keys, rpc, contracts, onProgress })) outcome.matches.push(match);
  return outcome;
});
