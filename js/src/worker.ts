// A worker's entry point. It keeps an instance of the module for each scan or inbox, and runs its jobs there.
import { Instance } from './engine/instance.js';
import { describe } from './errors.js';
import { node } from './platform.js';
import type { FromWorker, ToWorker } from './workers/messages.js';

const parent = node?.getBuiltinModule('node:worker_threads').parentPort;
/** The instance of each open session. */
const instances = new Map<number, Instance>();
/** Set by `load`, which is always the first message. */
let compiled: WebAssembly.Module;

function post(message: FromWorker): void {
  if (parent) parent.postMessage(message);
  else postMessage(message);
}

function close(session: number): void {
  instances.get(session)?.wipe();
  instances.delete(session);
}

function handle(message: ToWorker): void {
  switch (message.type) {
    case 'load':
      compiled = message.module;
      post({ type: 'loaded' });
      break;
    case 'open':
      instances.set(message.session, new Instance(compiled));
      break;
    case 'keys':
      try {
        instances.get(message.session)?.call(message.name, message.arg, message.input);
      } finally {
        message.input.fill(0);
      }
      break;
    case 'job': {
      const { session, job, payload } = message;
      const start = performance.now();
      const result = instances.get(session)?.call('match_job', 0, payload);
      if (result) post({ type: 'done', session, job, result, durationMs: performance.now() - start });
      break;
    }
    case 'close':
      close(message.session);
      break;
    case 'exit':
      for (const session of instances.keys()) close(session);
      post({ type: 'exited' });
  }
}

/** Handles a message. An error ends only the message's session, or the whole worker if it has none. */
function receive(message: ToWorker): void {
  try {
    handle(message);
  } catch (thrown) {
    if (!('session' in message)) throw thrown;
    close(message.session);
    post({ type: 'failed', session: message.session, message: describe(thrown) });
  }
}

if (parent) {
  parent.on('message', receive);
} else {
  addEventListener('message', (event) => receive(event.data));
  addEventListener('messageerror', () => {
    throw new Error('a message could not be read');
  });
}
