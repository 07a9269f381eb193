import { find, formatCount, setText } from './dom.js';

const list = find('#payments', HTMLOListElement);
const template = find('#payment', HTMLTemplateElement);
const bar = find('#progress', HTMLProgressElement);
const dates = new Intl.DateTimeFormat(undefined, {
  month: 'short',
  day: 'numeric',
  hour: 'numeric',
  minute: '2-digit',
});

/** @param {import('./store.js').Payment} payment */
export function showPayment({ stealthAddress, ledger, ledgerClosedAt }) {
  const row = document.importNode(template.content, true);
  setText('code', stealthAddress, row);
  find('code', HTMLElement, row).title = stealthAddress;
  setText('.where', `Ledger ${formatCount(ledger)}`, row);
  const closedAt = Date.parse(ledgerClosedAt ?? '');
  if (closedAt) setText('time', dates.format(closedAt), row);
  list.prepend(row);
  showCount();
}

/** @param {import('./store.js').Payment[]} payments */
export function showPayments(payments) {
  list.replaceChildren();
  showCount();
  for (const payment of payments) showPayment(payment);
}

function showCount() {
  setText('#found', formatCount(list.childElementCount));
  find('#empty', HTMLElement).hidden = list.childElementCount > 0;
}

/** @param {import('stealthscan').Progress} [progress] */
export function showProgress(progress) {
  const { announcements = 0, elapsedMs = 0, ledgers = 0, fromLedger = 0, toLedger = 0 } = progress ?? {};
  setText('#announcements', formatCount(announcements));
  setText('#rate', formatCount(elapsedMs ? (announcements * 1000) / elapsedMs : 0));
  setText('#ledgers', formatCount(ledgers));
  const total = toLedger - fromLedger + 1;
  bar.value = total > 0 ? ledgers / total : 1;
}

/** @param {string} text */
export const showStatus = (text) => setText('#status', text);

/** @param {unknown} error */
export const showError = (error) => setText('#error', error instanceof Error ? error.message : String(error));
