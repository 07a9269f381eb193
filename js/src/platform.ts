/** Node's `process`, in Node. Its `getBuiltinModule` loads `node:` modules where no bundler sees an import. */
export const node: NodeJS.Process | undefined =
  typeof globalThis.process?.getBuiltinModule === 'function' ? globalThis.process : undefined;

/** Lets a Node script exit although this timer is pending. */
export function unref<Timer>(timer: Timer): Timer {
  (timer as { unref?: () => void }).unref?.();
  return timer;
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
