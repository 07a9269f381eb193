// One of the workers that workers.js starts.
import { scanSpans } from './parallel.js';
import { connect } from './transport.js';

const port = globalThis.process?.getBuiltinModule('node:worker_threads').parentPort ?? globalThis;

port.onmessage = async ({ data }) => {
  port.postMessage(await scanSpans(connect(data.chain.rpc), data).catch((error) => ({ error: String(error) })));
};
port.postMessage('ready');
