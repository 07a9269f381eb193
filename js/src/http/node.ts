import type { Readable } from 'node:stream';
import { describe } from '../errors.js';
import { nextTurn, turnIsSpent } from '../turns.js';
import { FailureKind, failureOf } from './failure.js';
import type { Cancel, HttpRequest, Receiver } from './transport.js';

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
  const fail = (thrown: unknown) => {
    receiver.end(failureOf(thrown));
    cancel();
  };
  let unpacker: Readable | undefined;
  const cancel = () => {
    outgoing.destroy();
    unpacker?.destroy();
  };
  outgoing.on('error', fail);
  outgoing.on('response', (response) => {
    response.on('error', (error) => fail(`the body was cut short (${describe(error)})`));
    const decoder = decoderFor(node, response.headers['content-encoding']);
    unpacker = decoder?.on('error', fail);
    pour(decoder ? response.pipe(decoder) : response, receiver);
    receiver.head(response.statusCode ?? 0, (name) => response.headers[name]);
  });
  outgoing.end(body);
  return cancel;
}

/** Only gzip is asked for, but some proxies send what they like. */
function decoderFor(node: NodeJS.Process, encoding = '') {
  if (/gzip|deflate/i.test(encoding)) return node.getBuiltinModule('node:zlib').createUnzip({ chunkSize: 64 << 10 });
  return encoding === 'br' ? node.getBuiltinModule('node:zlib').createBrotliDecompress() : undefined;
}

/** Reads a file of a folder of packs. */
export function readFile(node: NodeJS.Process, url: URL, receiver: Receiver): Cancel {
  const file = node.getBuiltinModule('node:fs').createReadStream(url, { highWaterMark: 256 << 10 });
  const { absent, denied, broken } = FailureKind;
  const kinds: Record<string, number> = { ENOENT: absent, ENOTDIR: absent, EACCES: denied };
  file.on('error', (error: NodeJS.ErrnoException) =>
    receiver.end({ kind: kinds[error.code ?? ''] ?? broken, account: describe(error) }),
  );
  pour(file, receiver);
  return () => file.destroy();
}

function pour(stream: Readable, receiver: Receiver): void {
  stream.on('data', (chunk: Uint8Array) => {
    if (turnIsSpent()) {
      stream.pause();
      void nextTurn().then(() => stream.resume());
    }
    receiver.body(chunk);
  });
  stream.on('end', () => receiver.end());
}
