import { type ModuleSource } from '../engine/load.js';
import { SharedInstance } from '../engine/shared-instance.js';
export interface InitOptions {
    module?: ModuleSource | undefined;
}
export declare function init(options?: InitOptions): Promise<void>;
export declare function initFromDisk(): void;
export declare function shared(): SharedInstance;
