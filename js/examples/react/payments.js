// Shows an inbox in React. The inbox is the state, so the component keeps none of its own.
import { createElement as h, useSyncExternalStore } from 'react';

/** @param {{ inbox: import('stealthscan').Inbox }} props */
export function Payments({ inbox }) {
  const { state, payments } = useSyncExternalStore(inbox.subscribe, inbox.snapshot);
  const rows = payments.map(({ stealthAddress }) => h('li', { key: stealthAddress }, stealthAddress));
  return h('section', null, h('p', { role: 'status' }, state), h('ul', null, rows));
}
