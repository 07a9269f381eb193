import type { Changes } from '../inbox/records.js';
import type { Store } from '../inbox/types.js';

/** Makes a store that lasts as long as the object does. */
export function memoryStore(): Store {
  const records = new Map<string, string>();
  return {
    read: async () => new Map(records),
    write: async (changes) => applyChanges(records, changes),
  };
}

export function applyChanges(records: Map<string, string>, changes: Changes): void {
  for (const [key, value] of changes) {
    if (value === null) records.delete(key);
    else records.set(key, value);
  }
}
