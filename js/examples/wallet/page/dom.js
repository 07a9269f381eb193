/**
 * Finds an element that the page is known to have.
 * @template {Element} T
 * @param {string} selector
 * @param {new () => T} type
 * @param {ParentNode} parent
 */
export function find(selector, type, parent = document) {
  const element = parent.querySelector(selector);
  if (!(element instanceof type)) throw new Error(`the page has no ${type.name} at ${selector}`);
  return element;
}

/**
 * Text from a server or the chain enters the page only through here, so it stays text.
 * @param {string} selector
 * @param {string} text
 * @param {ParentNode} parent
 */
export function setText(selector, text, parent = document) {
  find(selector, HTMLElement, parent).textContent = text;
}

/** @param {number} value */
export const formatCount = (value) => Math.round(value).toLocaleString();
