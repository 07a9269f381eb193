// The parallel peer's workers. Each downloads, parses and matches its own spans, so only matches cross threads.
import { joined } from './paging.js';

const threads = globalThis.process?.getBuiltinModule('node:worker_threads');
const SCRIPT = new URL('./worker.js', import.meta.url);

/** Each returns a function that sends a message, if it is given one, and awaits the worker's next. */
function startInNode() {
  const { once } = process.getBuiltinModule('node:events');
  const worker = new threads.Worker(SCRIPT, { execArgv: [] });
  return async (message) => {
    worker.ref();
    if (message) worker.postMessage(message);
    const [answer] = await once(worker, 'message');
    worker.unref();
    return answer;
  };
}

function startOnWeb() {
  const worker = new Worker(SCRIPT, { type: 'module' });
  return (message) =>
    new Promise((resolve, reject) => {
      worker.onmessage = ({ data }) => resolve(data);
      worker.onerror = (event) => reject(new Error(event.message ?? "a worker's script could not be loaded"));
      if (message) worker.postMessage(message);
    });
}

/** Returns a function that shares a scan's spans among the workers. */
export async function startWorkers(count) {
  const workers = Array.from({ length: count }, threads ? startInNode : startOnWeb);
  await Promise.all(workers.map((ask) => ask()));
  return async ({ spans, ...rest }) => {
    const share = (i) => spans.slice((spans.length * i) / count, (spans.length * (i + 1)) / count);
    const outcomes = await Promise.all(workers.map((ask, i) => ask({ ...rest, spans: share(i) })));
    for (const { error } of outcomes) if (error) throw new Error(error);
    return joined(outcomes);
  };
}
