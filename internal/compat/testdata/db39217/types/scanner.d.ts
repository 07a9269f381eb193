import type { Scanner, ScannerOptions } from './types.js';
export declare function createScanner(options?: ScannerOptions): Promise<Scanner>;
