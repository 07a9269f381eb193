import { TESTNET } from '../driver/setup.js';
import { InvalidArgumentError } from '../errors.js';

export interface StellarChainDeployment {
  network: string;
  networkPassphrase: string;
  horizonUrl: string;
  sorobanUrl: string;
  contracts: { announcer: string; names: string };
}

/** The chains that the fetchers know by name. As in the SDK, an application may add its own. */
export const DEPLOYMENTS: Record<string, StellarChainDeployment> = {
  stellar: {
    network: 'testnet',
    networkPassphrase: TESTNET.passphrase,
    horizonUrl: 'https://horizon-testnet.stellar.org',
    sorobanUrl: TESTNET.rpc,
    contracts: { announcer: TESTNET.announcer, names: 'CDEMB3MAE62ZOCCKZPTYSXR5CS5WVENPOU5MDVK4PNKTZXFVDC74AFBV' },
  },
};

export function getDeployment(chain: string): StellarChainDeployment {
  if (Object.hasOwn(DEPLOYMENTS, chain)) return DEPLOYMENTS[chain] as StellarChainDeployment;
  // The name is not quoted: it may be a misplaced URL, with an API key in it.
  throw new InvalidArgumentError(
    `No Stellar deployment has this name. Use ${Object.keys(DEPLOYMENTS).join(' or ')}. A fetcher takes an RPC URL in second place`,
  );
}
