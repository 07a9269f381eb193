// All of the wallet's syncing and storing of payments.
import { useEffect, useState, useSyncExternalStore } from 'react';
import { type Inbox, indexedDbStore, type Key, type Scanner } from 'stealthscan';
import type { Network } from './config';
import { inboxOptions } from './network';

/** No URL is part of it, so the payments stay when a server moves. */
const storeName = ({ store, contract, passphrase }: Network) => `${store}/${contract}/${passphrase}`;

const subscribeToNothing = () => () => {};

/** Keeps an inbox open on a network, with some keys in it. `snapshot` is absent until it is open. */
export function useInbox(scanner: Scanner, network: Network, keys: readonly Key[]) {
  const [inbox, setInbox] = useState<Inbox>();
  const [error, setError] = useState<unknown>();
  const [attempt, setAttempt] = useState(0);

  // biome-ignore lint/correctness/useExhaustiveDependencies: a new attempt opens it again
  useEffect(() => {
    if (!network.rpc) return;
    let wanted = true;
    const opening = scanner.openInbox({ ...inboxOptions(network), store: indexedDbStore(storeName(network)) });
    opening.then(
      (opened) => wanted && setInbox(opened),
      (thrown) => wanted && setError(thrown),
    );
    return () => {
      wanted = false;
      setInbox(undefined);
      setError(undefined);
      opening.then((opened) => opened.close()).catch(() => {});
    };
  }, [scanner, network, attempt]);

  // A store holds no key, so each open needs them again. Adding one twice does nothing.
  useEffect(() => {
    let wanted = true;
    if (keys.length > 0) inbox?.add(keys).catch((thrown) => wanted && setError(thrown));
    return () => {
      wanted = false;
    };
  }, [inbox, keys]);

  const snapshot = useSyncExternalStore(inbox?.subscribe ?? subscribeToNothing, () => inbox?.snapshot());
  return { inbox, snapshot, error: snapshot?.error ?? error, retry: () => setAttempt(attempt + 1) };
}
