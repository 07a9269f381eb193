// The peers' HTTP client: node:http in Node, as stealthscan uses, and fetch in a browser.

const headers = { 'content-type': 'application/json' };
const http = globalThis.process?.getBuiltinModule('node:http');

/**
 * `post` gives a reply's text, and `drain` only its size. `flush` resolves once a request
 * has left, so that the server works on it while the caller holds the thread.
 */
export const connect = (url) => (http ? nodeTransport(url) : browserTransport(url));

function nodeTransport(url) {
  const exchange = (body, onChunk) =>
    new Promise((resolve, reject) => {
      http
        .request(url, { method: 'POST', headers }, (response) =>
          response.on('data', onChunk).on('end', resolve).on('error', reject),
        )
        .on('error', reject)
        .end(body);
    });
  return {
    async post(body) {
      const chunks = [];
      await exchange(body, (chunk) => chunks.push(chunk));
      return asciiText(Buffer.concat(chunks));
    },
    async drain(body) {
      let size = 0;
      await exchange(body, (chunk) => {
        size += chunk.length;
      });
      return size;
    },
    flush: () => new Promise(setImmediate),
  };
}

/** Every field that a scan reads is ASCII, and Latin-1 is the cheapest way to a string. */
export const asciiText = (buffer) => buffer.toString('latin1');

function browserTransport(url) {
  const exchange = (body) => fetch(url, { method: 'POST', headers, body, credentials: 'omit' });
  return {
    post: async (body) => (await exchange(body)).text(),
    async drain(body) {
      const reader = (await exchange(body)).body.getReader({ mode: 'byob' });
      let size = 0;
      for (let next = await reader.read(new Uint8Array(256 << 10)); !next.done; ) {
        size += next.value.length;
        next = await reader.read(new Uint8Array(next.value.buffer));
      }
      return size;
    },
    flush() {},
  };
}
