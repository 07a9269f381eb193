// stealthscan, through its public API alone.
import { createScanner } from 'stealthscan';

async function collect(iterable) {
  const items = [];
  for await (const item of iterable) items.push(item);
  return items;
}

export async function scan({ chain, source, workers = 0, tags, concurrency, timeCheckpoint }) {
  const options = { keys: chain.keys, contracts: chain.contracts, tags, concurrency };
  if (source === 'packs') options.packs = chain.packs;
  else options.rpc = chain.rpc;
  if (source === 'memory') options.fetch = await (await import('./memory.js')).memoryFetch(chain);
  const scanner = await createScanner({ workers });
  return async () => {
    const start = performance.now();
    const outcome = { matches: [] };
    const onProgress = ({ announcements, bytes }) => Object.assign(outcome, { announcements, bytes });
    // The chain starts with a payment, so a checkpoint that comes before any match has saved no work.
    const onCheckpoint = () => {
      if (outcome.matches.length > 0) outcome.firstCheckpointMs ??= performance.now() - start;
    };
    for await (const match of scanner.scan({ ...options, onProgress, ...(timeCheckpoint && { onCheckpoint }) })) {
      outcome.firstMatchMs ??= performance.now() - start;
      outcome.matches.push(match);
    }
    return outcome;
  };
}

export async function stream({ chain, waitMs, sequential }) {
  const wraith = await import('stealthscan/wraith');
  const { pacedSource, WINDOW } = await import('./paced.js');
  const source = await pacedSource(chain, waitMs);
  await wraith.init();
  // The signature behind devnet's first key.
  const signature = await crypto.subtle.digest('SHA-512', new TextEncoder().encode('stealthscan demo recipient 0'));
  const { viewingKey, spendingPubKey, spendingScalar } = wraith.deriveStealthKeys(new Uint8Array(signature));
  const scanStream = sequential ? wraith.scanAnnouncementsStreamSequential : wraith.scanAnnouncementsStream;
  const [{ metaAddress }] = chain.keys;
  return async () => {
    const found = await collect(scanStream(source(), viewingKey, spendingPubKey, spendingScalar, { window: WINDOW }));
    return { matches: found.map(({ stealthAddress }) => ({ metaAddress, stealthAddress })) };
  };
}
