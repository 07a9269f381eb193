// Serves folders on loopback, for the example wallet and the tests.
import { once } from 'node:events';
import { readFile } from 'node:fs/promises';
import { createServer } from 'node:http';
import { extname, join } from 'node:path';

/** @type {Record<string, string>} */
const types = {
  '.css': 'text/css',
  '.html': 'text/html; charset=utf-8',
  '.js': 'text/javascript',
  '.json': 'application/json',
  '.mjs': 'text/javascript',
  '.svg': 'image/svg+xml',
  '.wasm': 'application/wasm',
};

/**
 * @param {object} options
 * @param {Record<string, string>} options.folders The folder behind each URL prefix. The first that fits is used.
 * @param {Record<string, string>} [options.texts] Fixed replies, by path.
 * @param {Record<string, string>} [options.headers]
 * @param {number} [options.port]
 */
export async function serveStatic({ folders, texts = {}, headers = {}, port = 0 }) {
  /** @param {string} path */
  async function read(path) {
    const [prefix, folder] = Object.entries(folders).find(([prefix]) => path.startsWith(prefix)) ?? [];
    return (
      texts[path] ?? (prefix && folder && readFile(join(folder, path.slice(prefix.length))).catch(() => undefined))
    );
  }

  const server = createServer(async (request, response) => {
    // Parsing resolves any "..", and nothing is decoded afterwards, so a path cannot leave its folder.
    const path = new URL(`http://localhost/${request.url?.slice(1)}`).pathname.replace(/\/$/, '/index.html');
    const body = await read(path);
    if (body === undefined) return void response.writeHead(404, headers).end('Not found');
    response
      .writeHead(200, { 'content-type': types[extname(path)] ?? 'application/octet-stream', ...headers })
      .end(body);
  });
  await once(server.listen(port, '127.0.0.1'), 'listening');
  const address = /** @type {import('node:net').AddressInfo} */ (server.address());
  return { url: `http://127.0.0.1:${address.port}/`, stop: () => server.close().closeAllConnections() };
}
