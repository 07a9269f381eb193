// What every runtime must do. It imports nothing, so that each can load the package in its own way.

const collect = async (iterable) => {
  const items = [];
  for await (const item of iterable) items.push(item);
  return items;
};
const addresses = (items) => items.map((item) => item.stealthAddress);

export async function exercise({ api, wraith, store }, { options, workers }) {
  const { keys, rpc, contracts } = options;
  const scanner = await api.createScanner({ workers });
  const scan = async (more) => addresses(await collect(scanner.scan({ ...options, ...more })));
  const report = { workers: scanner.workers, scanned: await scan() };

  const controller = new AbortController();
  const stopped = scan({ follow: true, signal: controller.signal, onProgress: () => controller.abort('enough') });
  report.aborted = await stopped.catch((reason) => reason);
  report.refused = await scan({ fromLedger: 2 }).catch((error) => error instanceof api.NotRetainedError && error.code);

  const handed = [];
  let inbox = await scanner.openInbox({ store: store(), rpc, contracts, onPayment: (paid) => handed.push(paid) });
  await inbox.add(keys);
  await inbox.synced();
  while (inbox.snapshot().owed > 0) await new Promise((resolve) => setTimeout(resolve, 10));
  await inbox.close();
  report.handed = addresses(handed).sort();

  // With no server, only the store can give the payments.
  inbox = await scanner.openInbox({ store: store(), rpc, contracts, fetch: () => new Promise(() => {}) });
  await inbox.add(keys);
  report.stored = addresses(inbox.snapshot().payments).reverse();

  const identity = scanner.deriveIdentity(Uint8Array.from({ length: 64 }, (_, i) => i));
  const payment = scanner.createPayment(identity.metaAddress);
  report.signed = { by: payment.stealthAddress, signature: [...scanner.sign(identity, payment, Uint8Array.of(1))] };

  await wraith.init();
  const own = wraith.deriveStealthKeys(Uint8Array.from({ length: 64 }, (_, i) => i));
  const found = wraith.scanAnnouncements([payment], own.viewingKey, own.spendingPubKey, own.spendingScalar);
  report.foundByDropIn = addresses(found);

  await scanner.close();
  return report;
}
