// A small shop that is paid through `stealthscan sync --webhook`. docs/merchant.md explains it.
//
//   node js/examples/shop.js SECRET_FILE BOOKS_FOLDER [PORT]
//
// POST /paid takes a webhook. GET /orders/MEMO says what has been paid with that memo, in stroops of each asset.
import { mkdirSync, readdirSync, readFileSync, renameSync, writeFileSync } from 'node:fs';
import { createServer } from 'node:http';
import { join } from 'node:path';
import { Webhook } from 'standardwebhooks';

/** @typedef {import('stealthscan').Transfer} Transfer */
/** @typedef {import('node:http').IncomingMessage} Request */

const LARGEST_BODY = 65_536;

const [secretFile, books, port = '0'] = process.argv.slice(2);
if (!secretFile || !books) throw new Error('usage: node shop.js SECRET_FILE BOOKS_FOLDER [PORT]');
const webhook = new Webhook(readFileSync(secretFile, 'utf8').trim());
const folder = books;
mkdirSync(folder, { recursive: true });

/**
 * A transfer can come twice, so its id names its record, and a second copy changes nothing.
 * In a database, make the id a primary key, and credit the order in the same transaction.
 * @param {Transfer} transfer
 */
function credit(transfer) {
  const draft = join(folder, 'draft');
  writeFileSync(draft, JSON.stringify(transfer), { flush: true });
  renameSync(draft, join(folder, `${encodeURIComponent(transfer.id)}.json`));
}

/**
 * An order may be paid in parts, so this adds up every transfer with its memo.
 * @param {string} memo
 * @returns {Record<string, string>}
 */
function paidFor(memo) {
  /** @type {Record<string, string>} */
  const paid = {};
  for (const name of readdirSync(folder).filter((file) => file.endsWith('.json'))) {
    /** @type {Transfer} */
    const transfer = JSON.parse(readFileSync(join(folder, name), 'utf8'));
    if (transfer.memo?.value !== memo) continue;
    // An amount has seven decimals, and may have more digits than a Number holds.
    const stroops = BigInt(transfer.amount.replace('.', ''));
    paid[transfer.asset] = String(BigInt(paid[transfer.asset] ?? 0) + stroops);
  }
  return paid;
}

/**
 * Returns the transfer in a request, or nothing unless the request was signed with the secret.
 * @param {Request} request
 * @returns {Promise<Transfer | undefined>}
 */
async function verified(request) {
  let body = '';
  for await (const chunk of request.setEncoding('utf8')) {
    body += chunk;
    if (body.length > LARGEST_BODY) return undefined;
  }
  try {
    const headers = /** @type {Record<string, string>} */ (request.headers);
    return /** @type {{ data: Transfer }} */ (webhook.verify(body, headers)).data;
  } catch {
    return undefined;
  }
}

/**
 * @param {Request} request
 * @returns {Promise<[status: number, body?: unknown]>}
 */
async function answer(request) {
  const [, section, memo = ''] = (request.url ?? '').split('/');
  if (request.method === 'GET' && section === 'orders') return [200, paidFor(decodeURIComponent(memo))];
  if (request.method !== 'POST' || section !== 'paid') return [404];
  const transfer = await verified(request);
  if (!transfer) return [401];
  credit(transfer);
  // Only now may sync be told that the transfer is safe.
  return [204];
}

const server = createServer(async (request, response) => {
  const [status, body] = await answer(request).catch(() => /** @type {const} */ ([500, undefined]));
  response.writeHead(status, { 'content-type': 'application/json' }).end(JSON.stringify(body));
});
server.listen(Number(port), '127.0.0.1', () => {
  const address = /** @type {import('node:net').AddressInfo} */ (server.address());
  console.log(`http://127.0.0.1:${address.port}`);
});
