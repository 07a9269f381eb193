/** Node's `process`, in Node. Its `getBuiltinModule` loads `node:` modules where no bundler sees an import. */
export const node: NodeJS.Process | undefined =
  typeof globalThis.process?.getBuiltinModule === 'function' ? globalThis.process : undefined;

/** Loads a `node:` module, in code that only Node reaches. */
export const builtin = ((id: string) => node?.getBuiltinModule(id)) as NodeJS.Process['getBuiltinModule'];

/** Under jsdom, Node's own are not globals. */
export const { TextDecoder, TextEncoder } = (node ? builtin('node:util') : globalThis) as typeof globalThis;

/** Keeps a Node script alive until the returned function is called. */
export function holdProcess(): () => void {
  const timer = node && setInterval(() => {}, 2 ** 30);
  return () => clearInterval(timer);
}

/** Says whether a pending timer keeps a Node script alive. */
export function keepAlive(timer: unknown, alive: boolean): void {
  (timer as Partial<NodeJS.Timeout> | undefined)?.[alive ? 'ref' : 'unref']?.();
}

/** The URL that relative ones resolve against, outside Node. */
export function baseUrl(): string | undefined {
  return globalThis.document?.baseURI ?? globalThis.location?.href;
}

/** Resolves a URL as `fetch` would. In Node, text with no scheme is a path. It throws a TypeError for a bad URL. */
export function resolveLocation(location: string | URL): URL {
  // A scheme of one letter is a Windows drive.
  if (node && typeof location === 'string' && !/^\s*[a-z][a-z0-9+.-]+:/i.test(location)) {
    return node.getBuiltinModule('node:url').pathToFileURL(location);
  }
  return new URL(location, baseUrl());
}
