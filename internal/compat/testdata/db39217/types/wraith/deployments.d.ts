export interface StellarChainDeployment {
    network: string;
    networkPassphrase: string;
    horizonUrl: string;
    sorobanUrl: string;
    contracts: {
        announcer: string;
        names: string;
    };
}
export declare const DEPLOYMENTS: Record<string, StellarChainDeployment>;
export declare function getDeployment(chain: string): StellarChainDeployment;
