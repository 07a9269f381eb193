// The little of WASI that a module needs: random bytes, and a way to report a panic. The rest is for Go's own runtime.
import { textOf } from '../bytes.js';

const ERRNO_BADF = 8;
const ERRNO_NOSYS = 52;
const CLOCK_REALTIME = 0;
/** The most that one call of `getRandomValues` fills. */
const MAX_RANDOM_BYTES = 65536;
/** A vector of `fd_write` is an address and then a size, each a u32. */
const VECTOR_SIZE = 8;

export function fillRandom(bytes: Uint8Array<ArrayBuffer>): void {
  for (let at = 0; at < bytes.length; at += MAX_RANDOM_BYTES) {
    crypto.getRandomValues(bytes.subarray(at, at + MAX_RANDOM_BYTES));
  }
}

export function wasiImports(memory: () => ArrayBuffer, print: (text: string) => void): WebAssembly.ModuleImports {
  const view = () => new DataView(memory());
  // Each function returns an errno, which is 0 for success, and writes its results to the addresses that it is given.
  const noStrings = (countAddress: number, sizeAddress: number): number => {
    view().setUint32(countAddress, 0);
    view().setUint32(sizeAddress, 0);
    return 0;
  };
  const functions: WebAssembly.ModuleImports = {
    args_sizes_get: noStrings,
    environ_sizes_get: noStrings,
    args_get: () => 0,
    environ_get: () => 0,
    sched_yield: () => 0,
    fd_prestat_get: () => ERRNO_BADF,
    clock_time_get(clock: number, _precision: bigint, result: number) {
      // Go takes a zero from the monotonic clock for a broken one, and a browser's coarse clock can start there.
      const ms = clock === CLOCK_REALTIME ? Date.now() : performance.now() + 1;
      view().setBigUint64(result, BigInt(Math.round(ms * 1e6)), true);
      return 0;
    },
    random_get(address: number, size: number) {
      fillRandom(new Uint8Array(memory(), address, size));
      return 0;
    },
    poll_oneoff(_subscriptions: number, _events: number, _count: number, ready: number) {
      view().setUint32(ready, 0);
      return 0;
    },
    fd_write(_fd: number, vectors: number, count: number, written: number) {
      let total = 0;
      for (let at = vectors; at < vectors + VECTOR_SIZE * count; at += VECTOR_SIZE) {
        const address = view().getUint32(at, true);
        const size = view().getUint32(at + 4, true);
        print(textOf(new Uint8Array(memory(), address, size)));
        total += size;
      }
      view().setUint32(written, total, true);
      return 0;
    },
    proc_exit(status: number) {
      throw new Error(`it exited with status ${status}`);
    },
  };
  // Any other import links too, and answers that it is not implemented.
  return new Proxy(functions, { get: (_, name: string) => functions[name] ?? (() => ERRNO_NOSYS) });
}
