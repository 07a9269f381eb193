// Runs a trial in a page, and posts its outcome back.
import { runTrial } from './trial.js';

const SETTLE_MS = 500;

const { spec, reportUrl } = await (await fetch('/trial.json')).json();
// The browser is still starting its other processes.
await new Promise((resolve) => setTimeout(resolve, SETTLE_MS));
const outcome = await runTrial(spec).catch((error) => ({ error: String(error) }));
await fetch(reportUrl, { method: 'POST', mode: 'no-cors', body: JSON.stringify(outcome) });
