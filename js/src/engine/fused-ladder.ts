// X25519 on fused multiply-add: a side module that travels in a custom section of the module, and shares its memory.
import { LadderRace } from './ladder-race.js';

interface SideExports {
  ladder(address: number): void;
  is_fused(anyNumber: number): number;
}

/** Each module's side module, or null if this engine cannot compile it. */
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
    // Either the engine lacks relaxed SIMD, or a tool has stripped the custom section.
    return null;
  }
}

/** All instances on a thread learn from one race. */
const race = new LadderRace();

/** The imports through which one instance runs its ladders. */
export function ladderImports(module: WebAssembly.Module, memory: () => WebAssembly.Memory): WebAssembly.ModuleImports {
  // Linking is tried once, when the race first wants the fused ladder. If it fails, `ladder` stays undefined.
  let triedLinking = false;
  let ladder: SideExports['ladder'] | undefined;
  // These describe the batch of ladders that is running.
  let batchSize = 0;
  let batchStartMs = 0;
  return {
    /** The module calls this as `count` ladders start, and with 0 as they end. True sends them to `fused_ladder`. */
    ladders(count: number): boolean {
      if (count === 0) {
        race.record(batchSize, performance.now() - batchStartMs);
      } else if (race.useFused && !triedLinking) {
        ladder = linkFusedLadder(module, memory());
        triedLinking = true;
      }
      batchSize = count;
      batchStartMs = performance.now();
      return race.useFused && ladder !== undefined;
    },
    fused_ladder: (address: number) => ladder?.(address),
  };
}
