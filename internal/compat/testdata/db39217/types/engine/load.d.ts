export type ModuleSource = string | URL | ArrayBuffer | ArrayBufferView | object;
export declare function loadModule(source: ModuleSource | null | undefined): Promise<WebAssembly.Module>;
