// X25519 on fused multiply-add: a side module that travels in a custom section of the module, and shares its memory.
import { LadderRace } from './ladder-race.js';

interface SideExports {
  ladder(address: number): void;
  is_fused(anyNumber: number): number;
}

const sideModules = new WeakMap<WebAssembly.Module, WebAssembly.Module | null>();

/** Returns the ladder, unless this engine lacks relaxed SIMD, or rounds a multiply-add twice, as it may. */
function linkFusedLadder(module: WebAssembly.Module, memory: WebAssembly.Memory): SideExports['ladder'] | undefined {
  if (!sideModules.has(module)) sideModules.set(module, compileSideModule(module));
  const side = sideModules.get(module);
  if (!side) return undefined;
  const exports = new WebAssembly.Instance(side, { main: { memory } }).exports as unknown as SideExports;
  return exports.is_fused(1) ? exports.ladder : undefined;
}

function compileSideModule(module: WebAssembly.Module): WebAssembly.Module | null {
  try {
    return new WebAssembly.Module(WebAssembly.Module.customSections(module, 'fused')[0] as ArrayBuffer);
  } catch {
    // Besides the engine, a tool that strips custom sections ends here.
    return null;
  }
}

/** All instances on a thread learn from one race. */
const race = new LadderRace();

/** The imports through which one instance runs its ladders. */
export function ladderImports(module: WebAssembly.Module, memory: () => WebAssembly.Memory): WebAssembly.ModuleImports {
  let ladder: SideExports['ladder'] | undefined;
  let linked = false;
  let running = 0;
  let start = 0;
  return {
    /** `count` ladders start, or with 0 they have ended. Returns whether they are for `fused_ladder`. */
    ladders(count: number): boolean {
      if (count === 0) race.record(running, performance.now() - start);
      else if (race.useFused && !linked) [ladder, linked] = [linkFusedLadder(module, memory()), true];
      [running, start] = [count, performance.now()];
      return race.useFused && ladder !== undefined;
    },
    fused_ladder: (address: number) => ladder?.(address),
  };
}
