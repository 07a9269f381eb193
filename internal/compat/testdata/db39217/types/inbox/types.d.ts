import type { StealthscanError } from '../errors.js';
import type { Keys, Match, ScanOptions, SourceOptions } from '../types.js';
export interface Store {
    read(): Promise<Iterable<[key: string, value: string]>>;
    write(changes: [key: string, value: string | null][]): Promise<void>;
}
export interface InboxOptions extends SourceOptions {
    store: Store;
    balances?: BalanceOptions | undefined;
    onPayment?: ((payment: InboxPayment) => unknown) | undefined;
}
export interface BalanceOptions {
    rpc: string | URL;
    assets?: string | readonly string[] | undefined;
}
export interface Funds {
    readonly account: 'open' | 'absent' | 'closed';
    readonly ledger: number;
    readonly balances: readonly {
        readonly asset: string;
        readonly amount: string;
    }[];
}
export interface AddOptions {
    since?: number | Date | 'now' | 'earliest' | undefined;
    checkpoint?: string | null | undefined;
    matches?: readonly Match[] | undefined;
}
export interface InboxPayment extends Readonly<Match> {
    readonly name?: string;
    readonly announcements: readonly string[];
    readonly time: string;
    readonly timeIsEstimate?: true;
    readonly funds?: Funds;
}
export interface Recipient {
    readonly metaAddress: string;
    readonly name?: string;
    readonly covered: readonly (readonly [from: number, to: number])[];
    readonly gaps: readonly (readonly [from: number, to: number])[];
}
export interface InboxWarning {
    readonly code: string;
    readonly message: string;
}
export type InboxState = 'syncing' | 'synced' | 'incomplete' | 'offline' | 'failed';
export interface Snapshot {
    readonly state: InboxState;
    readonly error?: StealthscanError;
    readonly progress: number;
    readonly tip?: {
        readonly ledger: number;
        readonly time?: string;
    };
    readonly recipients: readonly Recipient[];
    readonly payments: readonly InboxPayment[];
    readonly owed: number;
    readonly warnings: readonly InboxWarning[];
}
export interface Inbox {
    readonly add: (keys: Keys, options?: AddOptions) => Promise<void>;
    readonly remove: (metaAddress: string) => Promise<void>;
    readonly snapshot: () => Snapshot;
    readonly subscribe: (listener: () => void) => () => void;
    readonly synced: (options?: Pick<ScanOptions, 'signal'>) => Promise<void>;
    readonly refreshBalances: () => Promise<void>;
    readonly close: () => Promise<void>;
}
