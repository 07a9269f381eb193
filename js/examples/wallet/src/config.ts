// What the site serves as config.json.

/** Each field is as a person types it. An optional one may be empty. */
export interface Network {
  rpc: string;
  packs: string;
  /** The index that amounts come from. It learns nothing of your addresses, and is trusted about money. */
  transfers: string;
  contract: string;
  passphrase: string;
  /** For sending and withdrawing. Unlike `rpc`, it learns which addresses are yours. */
  accountRpc: string;
  /** `CODE:ISSUER`, with spaces or commas between. */
  assets: string;
  store: string;
}

/** How long any server is given to answer. */
export const TIMEOUT_MS = 10_000;

export interface Config {
  /** The defaults, which a person can change. */
  network: Network;
  /** Secrets that every visitor gets, so only for a test chain: accounts that open by themselves, and one to pay from. */
  demo?: { accounts: { name: string; signature: string; since: string }[]; payerSecret: string };
}

export async function loadConfig(): Promise<Config> {
  try {
    const config: Config = await (await fetch('config.json', { cache: 'no-cache' })).json();
    if (!config.network) throw new Error('it has no "network"');
    return config;
  } catch (cause) {
    throw new Error('The wallet could not read its config.json. Saved payments are safe.', { cause });
  }
}
