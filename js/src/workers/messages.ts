// What a pool and its workers say to each other. A session is the instance of one scan or inbox in one worker.
import type { KeyCall } from '../engine/instance.js';

export type ToWorker =
  | { type: 'load'; module: WebAssembly.Module }
  | { type: 'open'; session: number }
  | { type: 'keys'; session: number; name: KeyCall; arg: number; input: Uint8Array }
  | { type: 'job'; session: number; job: number; payload: Uint8Array }
  | { type: 'close'; session: number }
  | { type: 'exit' };

export type FromWorker =
  | { type: 'loaded' }
  | { type: 'done'; session: number; job: number; result: Uint8Array; durationMs: number }
  | { type: 'failed'; session: number; message: string }
  | { type: 'exited' };
