import { Instance } from './instance.js';
export declare class SharedInstance {
    #private;
    readonly module: WebAssembly.Module;
    constructor(module: WebAssembly.Module);
    get(): Instance;
    wipe(): void;
}
