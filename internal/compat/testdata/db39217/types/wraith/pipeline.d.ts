export type Source<T> = AsyncIterable<T> | Iterable<T>;
export declare function pipeline<T>(source: Source<T>, capacity: number): AsyncGenerator<T, void, undefined>;
export declare function wholeSize(name: string, size: number): number;
export declare class ReadAhead<T> {
    #private;
    constructor(source: Source<T>, capacity: number, eager?: boolean);
    get length(): number;
    get closed(): boolean;
    filled(): Promise<boolean>;
    shift(): T;
    drain(): T[];
    close(): Promise<void>;
}
