// Runs tests.wasm with every ladder on the side module, and posts what it prints.
const download = async (name) => new Uint8Array(await (await fetch(name)).arrayBuffer());
const [ERRNO_BADF, ERRNO_NOSYS] = [8, 52];

let printed = '';
let ladders = 0;
let memory;
let side;
let stdin = await download('vectors.json');

const bytes = (address, size) => new Uint8Array(memory.buffer, address, size);
const word = (address) => new DataView(memory.buffer).getUint32(address, true);
const setWords = (...pairs) => {
  for (const [address, value] of pairs) new DataView(memory.buffer).setUint32(address, value, true);
};

// Go passes one buffer at a time. A function that returns nothing has succeeded.
const ARGUMENTS = new TextEncoder().encode('tests\0-test.v\0');
const wasi = {
  args_sizes_get: (count, size) => setWords([count, 2], [size, ARGUMENTS.length]),
  args_get(list, text) {
    bytes(text, ARGUMENTS.length).set(ARGUMENTS);
    setWords([list, text], [list + 4, text + ARGUMENTS.indexOf(0) + 1]);
  },
  environ_sizes_get: (count, size) => setWords([count, 0], [size, 0]),
  environ_get() {},
  random_get() {},
  sched_yield() {},
  fd_prestat_get: () => ERRNO_BADF,
  poll_oneoff: (_subscriptions, _events, _count, ready) => setWords([ready, 0]),
  clock_time_get: (_clock, _precision, result) =>
    new DataView(memory.buffer).setBigUint64(result, BigInt(Date.now()) * 1_000_000n, true),
  fd_read(_fd, vector, _count, read) {
    const chunk = stdin.subarray(0, word(vector + 4));
    bytes(word(vector), chunk.length).set(chunk);
    stdin = stdin.subarray(chunk.length);
    setWords([read, chunk.length]);
  },
  fd_write(_fd, vector, _count, written) {
    printed += new TextDecoder().decode(bytes(word(vector), word(vector + 4)));
    setWords([written, word(vector + 4)]);
  },
  proc_exit(status) {
    throw `exit status ${status}, after ${ladders} fused ladders`;
  },
};

try {
  const { module, instance } = await WebAssembly.instantiate(await download('tests.wasm'), {
    wasi_snapshot_preview1: new Proxy(wasi, { get: (_, name) => wasi[name] ?? (() => ERRNO_NOSYS) }),
    stealthscan: {
      ladders: () => true,
      fused_ladder(address) {
        ladders += 2;
        side.ladder(address);
      },
    },
  });
  memory = instance.exports.memory;
  const [section] = WebAssembly.Module.customSections(module, 'fused');
  side = (await WebAssembly.instantiate(section, { main: { memory } })).instance.exports;
  if (!side.is_fused(1)) throw 'multiply-add is not fused';
  instance.exports._start();
} catch (thrown) {
  printed += thrown;
}
await fetch('report', { method: 'POST', body: printed });
