export declare const INTERFACE_VERSION = 1;
export type ExportName = 'derive_keys' | 'encode_meta_address' | 'decode_meta_address' | 'send' | 'check' | 'private_scalar' | 'sign' | 'load_keys' | 'load_raw_key' | 'match_job' | 'match_list' | 'scan_start' | 'response_head' | 'response_body' | 'response_end' | 'job_done' | 'taken' | 'tick';
export interface Effects {
    fetch(request: number, source: number, method: number, payload: string): void;
    cancel(request: number): void;
    setTimer(ms: number): void;
    runJob(job: number, payload: Uint8Array<ArrayBuffer>): void;
    deliver(kind: number, text: string): void;
}
export declare class Instance {
    #private;
    constructor(module: WebAssembly.Module, effects?: Effects);
    get version(): number;
    get wiped(): boolean;
    call(name: ExportName, arg?: number, ...parts: Uint8Array[]): Uint8Array;
    wipe(): void;
}
