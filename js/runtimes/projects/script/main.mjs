import { createRequire } from 'node:module';
import process from 'node:process';
import * as api from 'stealthscan';
import * as wraith from 'stealthscan/wraith';
import { exercise } from './scenario.mjs';

if (createRequire(import.meta.url)('stealthscan').createScanner !== api.createScanner) {
  throw new Error('require and import give two copies');
}
const job = JSON.parse(process.argv[2]);
console.log(JSON.stringify(await exercise({ api, wraith, store: () => api.fileStore(job.store) }, job)));
