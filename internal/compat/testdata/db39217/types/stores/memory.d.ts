import type { Changes } from '../inbox/records.js';
import type { Store } from '../inbox/types.js';
export declare function memoryStore(): Store;
export declare function applyChanges(records: Map<string, string>, changes: Changes): void;
