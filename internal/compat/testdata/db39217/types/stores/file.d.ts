import type { Store } from '../inbox/types.js';
export declare function fileStore(path: string | URL): Store;
