import { loadModule, type ModuleSource } from '../engine/load.js';
import { SharedInstance } from '../engine/shared-instance.js';
import { NotInitializedError } from '../errors.js';
import { moduleUrl } from '../locations.js';
import { checkOptions, rules } from '../options.js';
import { builtin } from '../platform.js';

export interface InitOptions {
  /** Where to get `stealthscan.wasm`, if not from the package. */
  module?: ModuleSource | undefined;
}

/** The load that is in progress or has succeeded. A failure clears it, so that `init` can try again. */
let loading: Promise<void> | undefined;
/** Set once a load has succeeded. */
let loaded: SharedInstance | undefined;

/** Loads the module. Later calls share the first one that succeeds. */
export async function init(options: InitOptions = {}): Promise<void> {
  checkOptions('init', options, { module: rules.any });
  loading ??= loadModule(options.module).then(
    (module) => {
      loaded = new SharedInstance(module);
    },
    (thrown) => {
      loading = undefined;
      throw thrown;
    },
  );
  return loading;
}

/** Loads the package's own file at once, in Node. Only the CommonJS copy of `wraith/legacy` calls it. */
export function initFromDisk(): void {
  loaded ??= new SharedInstance(new WebAssembly.Module(builtin('node:fs').readFileSync(moduleUrl())));
  loading ??= Promise.resolve();
}

/** Returns the loaded module with its shared instance. It throws before `init` has finished. */
export function shared(): SharedInstance {
  if (!loaded) throw new NotInitializedError("call `await init()` before using 'stealthscan/wraith'");
  return loaded;
}
