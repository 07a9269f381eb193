// Gets the compiled module, or an error that says what is wrong with the file or the platform.
import { textOf, typeNameOf } from '../bytes.js';
import { describe, InvalidArgumentError, ModuleLoadError, StealthscanError, UnsupportedError } from '../errors.js';
import { embedded, moduleUrl } from '../locations.js';
import { isLocation } from '../options.js';
import { node, resolveLocation } from '../platform.js';
import { nextTurn } from '../turns.js';
import { Instance } from './instance.js';
import { RELEASE, releaseName } from './release.js';

/** `stealthscan.wasm` as a URL, a path in Node, its bytes, or a compiled `WebAssembly.Module`. */
export type ModuleSource = string | URL | ArrayBuffer | ArrayBufferView | object;

const MAGIC = [0x00, 0x61, 0x73, 0x6d];
/** A module whose one type is a function that takes a v128. */
const SIMD_PROBE = Uint8Array.of(...MAGIC, 1, 0, 0, 0, 1, 5, 1, 0x60, 1, 0x7b, 0);
const REMEDY = 'Serve the stealthscan.wasm of this release, and pass its URL as the `module` option';

/** How errors refer to a module that the caller passed as bytes, or already compiled. */
const GIVEN = 'the given module';

interface ModuleFile {
  bytes: Uint8Array<ArrayBuffer>;
  /** How errors refer to the file. It leaves out a URL's query, which may hold a secret. */
  name: string;
}

export async function loadModule(source: ModuleSource | null | undefined): Promise<WebAssembly.Module> {
  if (typeof WebAssembly !== 'object') {
    throw new UnsupportedError('WebAssembly is missing or turned off here, and stealthscan needs it');
  }
  if (!WebAssembly.validate(SIMD_PROBE)) {
    throw new UnsupportedError('this engine has no WebAssembly SIMD, which stealthscan needs. Update the browser');
  }
  if (typeNameOf(source) === 'WebAssembly.Module') return checked(source as WebAssembly.Module, GIVEN);
  if (ArrayBuffer.isView(source)) {
    return compile(new Uint8Array(source.buffer as ArrayBuffer, source.byteOffset, source.byteLength), GIVEN);
  }
  if (typeNameOf(source) === 'ArrayBuffer') return compile(new Uint8Array(source as ArrayBuffer), GIVEN);
  if (source === undefined || source === null || isLocation(source)) {
    const { bytes, name } = await read(source);
    return compile(bytes, name);
  }
  throw new InvalidArgumentError('module must be a URL, bytes or a WebAssembly.Module');
}

/** Reads the module from a location, or with none, the package's own copy. */
async function read(location: string | URL | null | undefined): Promise<ModuleFile> {
  let name = 'stealthscan.wasm';
  if (node && !location && embedded.moduleBase64) {
    return { bytes: node.getBuiltinModule('node:buffer').Buffer.from(embedded.moduleBase64, 'base64'), name };
  }
  try {
    const url = location ? resolveLocation(location) : moduleUrl();
    if (url.username || url.password) throw new Error('its URL may not hold a user name or password');
    name = url.protocol === 'data:' ? 'the data: URL' : url.href.replace(/[?#].*/, '');
    if (node && url.protocol === 'file:') return { bytes: node.getBuiltinModule('node:fs').readFileSync(url), name };
    const response = await fetch(url);
    if (!response.ok) throw new Error(`HTTP ${response.status}`);
    return { bytes: new Uint8Array(await response.arrayBuffer()), name };
  } catch (thrown) {
    throw new ModuleLoadError(`cannot load ${name}: ${describe(thrown)}. ${REMEDY}`);
  }
}

async function compile(bytes: Uint8Array<ArrayBuffer>, name: string): Promise<WebAssembly.Module> {
  if (!MAGIC.every((byte, at) => bytes[at] === byte)) {
    const isPage = /^\s*</.test(textOf(bytes.subarray(0, 64)));
    throw new ModuleLoadError(`${name} is ${isPage ? 'an HTML page, ' : ''}not WebAssembly. ${REMEDY}`);
  }
  try {
    return await checked(await WebAssembly.compile(bytes), name);
  } catch (thrown) {
    if (thrown instanceof StealthscanError) throw thrown;
    // The probe is known to be sound. If it does not compile either, the platform is at fault and not the file.
    await WebAssembly.compile(SIMD_PROBE).catch(() => {
      throw new UnsupportedError(
        "compiling WebAssembly is forbidden here. Add 'wasm-unsafe-eval' to script-src in the Content Security Policy",
      );
    });
    throw new ModuleLoadError(`${name} is damaged or cut short: ${describe(thrown)}. ${REMEDY}`);
  }
}

/** Returns the module if it is stealthscan's, and of this release. */
async function checked(module: WebAssembly.Module, name: string): Promise<WebAssembly.Module> {
  const exported = WebAssembly.Module.exports(module).map((entry) => entry.name);
  if (!['version', 'scan_start'].every((needed) => exported.includes(needed))) {
    throw new ModuleLoadError(`${name} is WebAssembly, but not stealthscan's module. ${REMEDY}`);
  }
  const { version } = new Instance(module);
  if (version !== RELEASE) {
    throw new ModuleLoadError(`${name} is from another release than ${releaseName(RELEASE)}. ${REMEDY}`);
  }
  // The module's first start has held the thread for long enough, so the event loop gets a turn.
  await nextTurn();
  return module;
}
