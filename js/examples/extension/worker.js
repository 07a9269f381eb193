// The browser stops this worker whenever it likes. The store has all the progress, so each start only opens it again.
import { createScanner, indexedDbStore, sealedStore } from 'stealthscan';

const loading = createScanner();
/** @type {import('stealthscan').Inbox | undefined} */
let inbox;
/** Requests take turns, so that a lock cannot overtake an opening. @type {Promise<unknown>} */
let turn = Promise.resolve();

const status = () =>
  inbox ? `${inbox.snapshot().state}, with ${inbox.snapshot().payments.length} payments` : 'locked';
/** @param {import('stealthscan').Key} key */
async function open(key) {
  const seed = new TextEncoder().encode(`store:${key.viewingKey}`);
  const derived = new Uint8Array(await crypto.subtle.digest('SHA-512', seed));
  // Each account has a store of its own, whose name says nothing of it.
  const store = sealedStore(indexedDbStore(derived.subarray(32, 40).join('.')), derived.subarray(0, 32));
  const network = await (await fetch('network.json')).json();
  const opened = await (await loading).openInbox({ ...network, store });
  inbox = opened;
  opened.subscribe(() => {
    chrome.action.setBadgeText({ text: `${opened.snapshot().payments.length}` });
    chrome.runtime.sendMessage(status()).catch(() => {}); // The popup may be closed.
  });
  await opened.add(key);
}

/** @param {{ signature?: string, lock?: true }} request */
async function serve({ signature, lock }) {
  if (lock || signature || inbox?.snapshot().error) {
    await inbox?.close();
    inbox = undefined;
  }
  if (lock || signature) await Promise.all([chrome.storage.session.clear(), chrome.action.setBadgeText({ text: '' })]);
  if (signature) {
    const { metaAddress, viewingKey } = (await loading).deriveIdentity(signature);
    await open({ metaAddress, viewingKey });
    // This storage is in memory alone. It outlasts the worker, and not the browser.
    await chrome.storage.session.set({ key: { metaAddress, viewingKey } });
    await chrome.alarms.create('sync', { periodInMinutes: 0.5 });
  }
  const { key } = await chrome.storage.session.get('key');
  if (!key) await chrome.alarms.clear('sync');
  else if (!inbox) await open(/** @type {import('stealthscan').Key} */ (key));
  return status();
}

/** @param {Parameters<typeof serve>[0]} request */
const inTurn = (request) => (turn = turn.then(() => serve(request)).catch((error) => error.message));

// A stopped worker is woken only for listeners that it added before its first await.
chrome.alarms.onAlarm.addListener(() => inTurn({}));
chrome.runtime.onMessage.addListener((request, _, reply) => {
  inTurn(request).then(reply);
  return true;
});
