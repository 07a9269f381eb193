export type Rule = readonly [description: string, accepts: (value: unknown) => boolean];
export declare const isRecord: (value: unknown) => value is Record<string, unknown>;
export declare const wholeNumber: (most: number, least?: number) => Rule;
export declare const oneOf: (...names: string[]) => Rule;
export declare const rules: {
    any: [string, () => true];
    boolean: [string, (value: unknown) => value is boolean];
    callback: [string, (value: unknown) => value is Function];
    count: Rule;
    date: [string, (value: unknown) => boolean];
    ledger: Rule;
    signal: [string, (value: unknown) => boolean];
    text: [string, (value: unknown) => value is string];
    texts: [string, (value: unknown) => boolean];
    url: [string, (value: unknown) => value is string | URL];
    urls: [string, (value: unknown) => boolean];
};
export declare function checkOptions<Options extends object>(owner: string, options: Options, known: Record<keyof Options, Rule>): void;
export declare function listOf<T>(value: T | readonly T[] | null | undefined): readonly T[];
