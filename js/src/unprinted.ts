import type { Key } from './types.js';

/**
 * Keeps a key's secrets out of logs: the console of Node, Bun and Deno shows only its meta-address.
 * The key's JSON is unchanged, so it still serves as a key file.
 */
export function unprinted<K extends Key>(key: K): K {
  const shown = { metaAddress: key.metaAddress };
  return Object.defineProperty(key, Symbol.for('nodejs.util.inspect.custom'), { value: () => shown });
}
