// Calls a side module's exports on a memory. stdin has them as JSON, and stdout gets the memory afterwards.
import { json } from 'node:stream/consumers';
import { setFlagsFromString } from 'node:v8';

if (Number.parseInt(process.versions.node, 10) < 22) setFlagsFromString('--experimental-wasm-relaxed-simd');
const input = await json(process.stdin);
const contents = Buffer.from(input.memory, 'base64');
const memory = new WebAssembly.Memory({ initial: Math.ceil(contents.length / 65536) });
new Uint8Array(memory.buffer).set(contents);
const { instance } = await WebAssembly.instantiate(Buffer.from(input.module, 'base64'), { main: { memory } });
if (instance.exports.is_fused(1)) {
  for (const { name, args } of input.calls) instance.exports[name](...args);
  process.stdout.write(new Uint8Array(memory.buffer, 0, contents.length));
}
