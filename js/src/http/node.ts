// Makes a request with Node's own modules, over HTTP or from a folder.
import type { Readable, Transform } from 'node:stream';
import { describe } from '../errors.js';
import { nextTurn, turnIsSpent } from '../turns.js';
import { FailureKind, failureOf } from './failure.js';
import type { Cancel, HttpRequest, Receiver } from './transport.js';

const UNZIP_CHUNK_SIZE = 64 << 10;
const FILE_CHUNK_SIZE = 256 << 10;

export function requestWithNode(node: NodeJS.Process, request: HttpRequest, receiver: Receiver): Cancel {
  const { url, body } = request;
  const http = url.protocol === 'https:' ? node.getBuiltinModule('node:https') : node.getBuiltinModule('node:http');
  const outgoing = http.request(url, {
    method: body === undefined ? 'GET' : 'POST',
    headers: {
      'accept-encoding': 'gzip',
      'user-agent': 'stealthscan',
      ...(request.fresh && { 'cache-control': 'no-cache' }),
      ...request.headers,
    },
  });
  /** Set once a compressed response has arrived. */
  let decoder: Transform | undefined;
  const cancel = (): void => {
    outgoing.destroy();
    decoder?.destroy();
  };
  const fail = (thrown: unknown): void => {
    receiver.end(failureOf(thrown));
    cancel();
  };
  outgoing.on('error', fail);
  outgoing.on('response', (response) => {
    response.on('error', (error) => fail(`the body was cut short (${describe(error)})`));
    decoder = decoderFor(node, response.headers['content-encoding']);
    decoder?.on('error', fail);
    feed(decoder ? response.pipe(decoder) : response, receiver);
    receiver.head(response.statusCode ?? 0, (name) => response.headers[name]);
  });
  outgoing.end(body);
  return cancel;
}

/** Returns the stream that decompresses a body, if any. Only gzip is asked for, but some proxies send others. */
function decoderFor(node: NodeJS.Process, encoding = ''): Transform | undefined {
  if (/gzip|deflate/i.test(encoding)) {
    return node.getBuiltinModule('node:zlib').createUnzip({ chunkSize: UNZIP_CHUNK_SIZE });
  }
  if (encoding === 'br') return node.getBuiltinModule('node:zlib').createBrotliDecompress();
  return undefined;
}

/** Reads a file of a folder of packs. */
export function readFile(node: NodeJS.Process, url: URL, receiver: Receiver): Cancel {
  const file = node.getBuiltinModule('node:fs').createReadStream(url, { highWaterMark: FILE_CHUNK_SIZE });
  file.on('error', (error: NodeJS.ErrnoException) =>
    receiver.end({ kind: fileFailureKind(error.code), account: describe(error) }),
  );
  feed(file, receiver);
  return () => file.destroy();
}

function fileFailureKind(code: string | undefined): number {
  if (code === 'ENOENT' || code === 'ENOTDIR') return FailureKind.absent;
  if (code === 'EACCES') return FailureKind.denied;
  return FailureKind.broken;
}

/** Passes a stream to the receiver, and pauses it whenever the event loop is due a turn. */
function feed(stream: Readable, receiver: Receiver): void {
  stream.on('data', (chunk: Uint8Array) => {
    if (turnIsSpent()) {
      stream.pause();
      void nextTurn().then(() => stream.resume());
    }
    receiver.body(chunk);
  });
  stream.on('end', () => receiver.end());
}
