// Runs the trial that stdin describes, and prints its outcome. Both are JSON.
import { existsSync, readFileSync } from 'node:fs';
import { json } from 'node:stream/consumers';
import { runTrial } from './trial.js';

const spec = await json(process.stdin);
const memories = spec.watchModule ? watchMemories() : [];
const outcome = await runTrial(spec);
// A WebAssembly memory never shrinks, so its last size is its peak.
const moduleBytes = Math.max(0, ...memories.map((memory) => memory.buffer.byteLength));
console.log(JSON.stringify({ ...outcome, moduleBytes, peakBytes: peakBytes() }));

function watchMemories() {
  const seen = [];
  WebAssembly.Instance = new Proxy(WebAssembly.Instance, {
    construct(Instance, args) {
      const instance = new Instance(...args);
      if (instance.exports.memory) seen.push(instance.exports.memory);
      return instance;
    },
  });
  return seen;
}

function peakBytes() {
  // On Linux, maxRSS starts from the size of the parent process.
  if (!existsSync('/proc/self/status')) return 1024 * process.resourceUsage().maxRSS;
  return 1024 * readFileSync('/proc/self/status', 'utf8').match(/VmHWM:\s*(\d+)/)[1];
}
