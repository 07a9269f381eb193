import type { Key } from './types.js';

/** Has the console of Node, Bun and Deno show a key's meta-address alone. Its JSON stays a key file. */
export function unprinted<K extends Key>(key: K): K {
  const shown = { metaAddress: key.metaAddress };
  return Object.defineProperty(key, Symbol.for('nodejs.util.inspect.custom'), { value: () => shown });
}
