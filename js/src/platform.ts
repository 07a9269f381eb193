import { UnsupportedError } from './errors.js';

/** Node's `process`, in Node. Its `getBuiltinModule` loads `node:` modules where no bundler sees an import. */
export const node: NodeJS.Process | undefined =
  typeof globalThis.process?.getBuiltinModule === 'function' ? globalThis.process : undefined;

/** Loads a `node:` module, in code that only Node reaches. */
export const builtin = ((id: string) => node?.getBuiltinModule(id)) as NodeJS.Process['getBuiltinModule'];

/** In Node these come from `node:util`, because jsdom leaves them out of the globals. */
export const { TextDecoder, TextEncoder } = (node ? builtin('node:util') : globalThis) as typeof globalThis;

/** A timer with this period stays pending, and wakes the process only once in twelve days. */
const IDLE_PERIOD_MS = 2 ** 30;

/** Matches text that starts with a URL's scheme. One letter before the colon is a Windows drive, and does not match. */
const SCHEME = /^\s*[a-z][a-z0-9+.-]+:/i;

export function webCrypto(): SubtleCrypto {
  const subtle = (node ? (builtin('node:crypto') as Crypto) : globalThis.crypto)?.subtle;
  if (!subtle)
    throw new UnsupportedError('this needs WebCrypto, which a browser gives only to a page served over HTTPS');
  return subtle;
}

/** Keeps a Node script alive until the returned function is called. */
export function holdProcess(): () => void {
  const timer = node ? setInterval(() => {}, IDLE_PERIOD_MS) : undefined;
  return () => clearInterval(timer);
}

/** Sets whether a pending timer keeps a Node script alive. A browser's timer is a number, and is left as it is. */
export function keepAlive(timer: unknown, alive: boolean): void {
  const nodeTimer = timer as Partial<NodeJS.Timeout> | undefined;
  if (alive) nodeTimer?.ref?.();
  else nodeTimer?.unref?.();
}

/** The URL that relative ones resolve against, outside Node. */
function baseUrl(): string | undefined {
  return globalThis.document?.baseURI ?? globalThis.location?.href;
}

/** Resolves a URL as `fetch` would. In Node, text with no scheme is a path. It throws a TypeError for a bad URL. */
export function resolveLocation(location: string | URL): URL {
  if (node && typeof location === 'string' && !SCHEME.test(location)) {
    return node.getBuiltinModule('node:url').pathToFileURL(location);
  }
  return new URL(location, baseUrl());
}
