const form = /** @type {HTMLFormElement} */ (document.querySelector('form'));
const output = /** @type {HTMLOutputElement} */ (document.querySelector('output'));

/** @param {object} request */
async function ask(request) {
  output.textContent = await chrome.runtime.sendMessage(request);
}

form.addEventListener('reset', () => ask({ lock: true }));
form.addEventListener('submit', (event) => {
  event.preventDefault();
  ask({ signature: form.signature.value });
  form.signature.value = '';
});
chrome.runtime.onMessage.addListener((status) => output.replaceChildren(status));
ask({});
