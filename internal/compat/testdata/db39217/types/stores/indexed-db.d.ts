import type { Store } from '../inbox/types.js';
export declare function indexedDbStore(name: string): Store;
