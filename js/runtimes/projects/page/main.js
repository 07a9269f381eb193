// Runs the jobs that the test serves, and posts their reports.
import * as api from './node_modules/stealthscan/js/dist/index.js';
import * as wraith from './node_modules/stealthscan/js/dist/wraith/index.js';
import { exercise } from './scenario.mjs';

const { jobs, reportTo } = await (await fetch('jobs.json')).json();
const reports = [];
for (const [index, job] of jobs.entries()) {
  const store = () => api.indexedDbStore(`job ${index}`);
  reports.push(await exercise({ api, wraith, store }, job).catch((error) => ({ error: `${error}\n${error.stack}` })));
}
await fetch(reportTo, { method: 'POST', mode: 'no-cors', body: JSON.stringify(reports) });
