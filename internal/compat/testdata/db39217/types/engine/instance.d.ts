export type KeyCall = 'load_keys' | 'add_keys' | 'drop_key';
export type ExportName = KeyCall | 'read_key_file' | 'decode_signature' | 'derive_keys' | 'encode_meta_address' | 'decode_meta_address' | 'send' | 'check' | 'private_scalar' | 'sign' | 'step' | 'load_raw_key' | 'match_job' | 'match_list' | 'scan_start' | 'inbox_open' | 'inbox_merge' | 'inbox_start' | 'inbox_add' | 'inbox_lead' | 'inbox_remove' | 'inbox_await' | 'inbox_refresh' | 'inbox_written' | 'inbox_handed' | 'inbox_close' | 'response_head' | 'response_body' | 'response_end' | 'job_done' | 'taken' | 'tick';
export interface Effects {
    fetch(request: number, source: number, method: number, payload: string): void;
    cancel(request: number): void;
    setTimer(ms: number): void;
    runJob(job: number, payload: Uint8Array<ArrayBuffer>): void;
    deliver(kind: number, text: string): void;
}
export declare class Instance {
    #private;
    constructor(module: WebAssembly.Module, effects?: Effects, errorOf?: (report: import("../errors.js").Report) => import("../errors.js").StealthscanError);
    get version(): number;
    get wiped(): boolean;
    call(name: ExportName, arg?: number, ...parts: Uint8Array[]): Uint8Array;
    wipe(): void;
}
