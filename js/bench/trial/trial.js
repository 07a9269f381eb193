// One contender's turn, in a process or a browser of its own. host/bench/rows does the same in Go.

/** Each loads its code and its input, untimed, and returns the function to time. */
const contenders = {
  scan: async (spec) => (await import('./ours.js')).scan(spec),
  stream: async (spec) => (await import('./ours.js')).stream(spec),
  start: async (spec) => (await import('./start.js')).start(spec),
  sync: async (spec) => (await import('./inbox.js')).sync(spec),
  reopen: async (spec) => (await import('./inbox.js')).reopen(spec),
  newest: async (spec) => (await import('./inbox.js')).newest(spec),
  addKeys: async (spec) => (await import('./inbox.js')).addKeys(spec),
  idle: async (spec) => (await import('./inbox.js')).idle(spec),
  follow: async (spec) => (await import('./following.js')).follow(spec),
  tuned: async (spec) => (await import('./peer.js')).scan(spec, await import('../peers/tuned.js')),
  parallel: async (spec) => (await import('./peer.js')).scanInParallel(spec),
  baseline: async (spec) => (await import('./peer.js')).scan(spec, await import('../peers/baseline.js')),
  download: async (spec) => (await import('./floors.js')).download(spec),
  drain: async (spec) => (await import('./floors.js')).drain(spec),
};

/** Returns each pass's `ms`, with its `matches` and counts where it has them. */
export async function runTrial(spec) {
  const run = await contenders[spec.contender](spec);
  const passes = [];
  while (passes.length < spec.passes) {
    const start = performance.now();
    const outcome = await run();
    passes.push({ ms: performance.now() - start, ...outcome });
  }
  return { passes };
}
