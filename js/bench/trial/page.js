// Runs a trial in a page, and posts its outcome back.
import { runTrial } from './trial.js';

const SETTLE_MS = 500;

const { spec, reportUrl } = await (await fetch('/trial.json')).json();
// The browser is still starting its other processes.
await new Promise((resolve) => setTimeout(resolve, SETTLE_MS));
const longTasks = [];
new PerformanceObserver((list) => longTasks.push(...list.getEntries().map((task) => task.duration))).observe({
  type: 'longtask',
});
const outcome = await runTrial(spec).catch((error) => ({ error: String(error) }));
// The observer hears of a task some time after it.
await new Promise((resolve) => setTimeout(resolve, SETTLE_MS));
outcome.longTasks = longTasks;
await fetch(reportUrl, { method: 'POST', mode: 'no-cors', body: JSON.stringify(outcome) });
