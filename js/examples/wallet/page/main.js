// Connects the form to the scans.
import { createScanner } from 'stealthscan';
import { find, setText } from './dom.js';
import { findPayments, replaySequentially, summarize } from './scans.js';
import { Store } from './store.js';
import { clearTimeline } from './timeline.js';
import { showError, showPayments, showProgress, showStatus } from './view.js';

const metaAddress = find('#meta-address', HTMLTextAreaElement);
const viewingKey = find('#viewing-key', HTMLInputElement);
const rpc = find('#rpc', HTMLInputElement);
const contract = find('#contract', HTMLInputElement);
const useDemo = find('#use-demo', HTMLInputElement);
const scanButton = find('#scan', HTMLButtonElement);
const forgetButton = find('#forget', HTMLButtonElement);

const [scanner, devnet] = await Promise.all([
  createScanner(),
  fetch('devnet.json').then((reply) => reply.json()),
]).catch((error) => {
  showError(error);
  throw error;
});

/** @type {AbortController | undefined} */
let running;

/** The same keys and contract may be pasted in capitals or with spaces. @param {string} text */
const plain = (text) => text.replace(/\s/g, '').toLowerCase();
const openStore = () => Store.open([plain(metaAddress.value), rpc.value.trim(), plain(contract.value)]);

/** Shows what is stored for the keys and source in the form. */
async function restore() {
  const store = await openStore();
  if (running) return store;
  showPayments(store.payments);
  showProgress();
  clearTimeline();
  showError('');
  showStatus(
    store.checkpoint
      ? 'These payments were saved. The next scan carries on from there.'
      : useDemo.checked
        ? 'Ready to scan.'
        : 'Keys are never stored. Paste the same ones again to resume.',
  );
  setText('#source', rpc.value === devnet.rpc ? 'synthetic chain' : 'your own');
  showControls(store);
  return store;
}

/** @param {Store} store */
function showControls(store) {
  scanButton.textContent = running ? 'Stop' : store.checkpoint ? 'Resume' : 'Scan';
  scanButton.classList.toggle('stop', Boolean(running));
  scanButton.disabled = false;
  forgetButton.disabled = Boolean(running) || !(store.checkpoint || store.payments.length);
  find('#inputs', HTMLFieldSetElement).disabled = Boolean(running);
}

function chooseKeys() {
  metaAddress.readOnly = viewingKey.readOnly = useDemo.checked;
  metaAddress.value = useDemo.checked ? devnet.key.metaAddress : '';
  viewingKey.value = useDemo.checked ? devnet.key.viewingKey : '';
}

async function scan() {
  running = new AbortController();
  const options = {
    keys: { metaAddress: metaAddress.value, viewingKey: viewingKey.value },
    rpc: rpc.value,
    contracts: [contract.value],
    signal: running.signal,
  };
  const store = await openStore();
  showPayments(store.payments);
  showError('');
  clearTimeline();
  showControls(store);
  // The field that had the focus is now disabled.
  scanButton.focus({ preventScroll: true });
  try {
    store.save({ scanning: true });
    const covered = await findPayments(scanner, options, store).finally(() => store.save({ scanning: false }));
    const { fromLedger, toLedger } = covered;
    if (find('#compare', HTMLInputElement).checked && fromLedger <= toLedger) {
      await replaySequentially(scanner, { ...options, fromLedger, toLedger });
    }
    showStatus(summarize(covered));
  } catch (error) {
    showStatus(options.signal.aborted ? 'Stopped. The next scan carries on from here.' : 'The scan did not finish.');
    if (!options.signal.aborted) showError(error);
  }
  running = undefined;
  showControls(store);
}

const form = find('#form', HTMLFormElement);
form.addEventListener('submit', (event) => {
  event.preventDefault();
  if (running) running.abort();
  else void scan();
});
form.addEventListener('input', ({ target }) => {
  if (target instanceof HTMLInputElement && target.name === 'keys') chooseKeys();
  if (target !== find('#compare', HTMLInputElement)) void restore();
});
forgetButton.addEventListener('click', async () => {
  (await openStore()).forget();
  await restore();
  scanButton.focus();
});

setText('#engine', `WebAssembly SIMD · ${scanner.workers} ${scanner.workers === 1 ? 'worker' : 'workers'}`);
rpc.value = devnet.rpc;
contract.value = devnet.contract;
chooseKeys();
if ((await restore()).scanning) void scan();
