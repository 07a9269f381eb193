// The package's worker, which also answers whether its instances' memory is all zeros.
import { parentPort } from 'node:worker_threads';
import { watchInstances } from './helpers.js';
import '../../dist/worker.js';

const instances = watchInstances({ after() {} });
parentPort.on('message', ({ type }) => type === 'inspect' && parentPort.postMessage({ wiped: instances.allZero() }));
