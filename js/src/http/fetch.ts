// Makes a request with `fetch`: the platform's, or the caller's own.
import { describe } from '../errors.js';
import { node } from '../platform.js';
import { nextTurn, turnIsSpent } from '../turns.js';
import type { SourceOptions } from '../types.js';
import { type Failure, FailureKind, failureOf } from './failure.js';
import type { Cancel, HttpRequest, Receiver } from './transport.js';

/** A browser can hand over megabytes at once. Decoding this much takes a millisecond or two. */
const SLICE_SIZE = 256 << 10;
/** Stands for any redirect, since a browser hides the real status. */
const STATUS_FOUND = 302;

type Fetch = NonNullable<SourceOptions['fetch']>;

interface Reader {
  read(): Promise<ReadableStreamReadResult<Uint8Array>>;
  cancel(): Promise<void>;
}

/** Reads a browser's network stream into one reused buffer, which saves an allocation for each chunk. */
function readerOf({ body, type }: Response): Reader | undefined {
  if (!body?.getReader) return undefined;
  // Node's responses, and those that a script made, already hold their bytes in chunks. A buffer would add a copy.
  if (node || type === 'default') return body.getReader();
  try {
    const reader = body.getReader({ mode: 'byob' });
    let buffer = new ArrayBuffer(SLICE_SIZE);
    return {
      async read() {
        const next = await reader.read(new Uint8Array(buffer));
        if (next.value) buffer = next.value.buffer;
        return next;
      },
      cancel: () => reader.cancel(),
    };
  } catch {
    // Not every browser has byte streams.
    return body.getReader();
  }
}

/** A browser gives no reason for a request that failed before its reply. */
function opaque(thrown: unknown): Failure {
  const causes =
    'the server is down, is limiting requests, has a bad certificate, or does not allow this origin by CORS';
  return { kind: FailureKind.opaque, account: `${describe(thrown)} (${causes})` };
}

function initOf({ body, headers, fresh }: HttpRequest, signal: AbortSignal): RequestInit {
  const init: RequestInit = {
    method: body === undefined ? 'GET' : 'POST',
    headers: { ...headers },
    credentials: 'omit',
    redirect: 'manual',
    referrerPolicy: 'no-referrer',
    signal,
  };
  if (body !== undefined) init.body = body;
  if (fresh) init.cache = 'no-cache';
  return init;
}

export function requestWithFetch(fetcher: Fetch, request: HttpRequest, receiver: Receiver): Cancel {
  const controller = new AbortController();
  const { signal } = controller;
  /** Set once a response with a stream has arrived. */
  let reader: Reader | undefined;
  // Aborting is enough for the platform's fetch, but the caller's own may ignore the signal.
  const cancelBody = () => void reader?.cancel().catch(() => {});

  async function feed(chunk: Uint8Array): Promise<void> {
    for (let at = 0; at < chunk.length; at += SLICE_SIZE) {
      while (turnIsSpent()) await nextTurn();
      if (signal.aborted) return;
      receiver.body(chunk.subarray(at, at + SLICE_SIZE));
    }
  }

  async function exchange(): Promise<void> {
    const response = await fetcher(request.url.href, initOf(request, signal));
    reader = readerOf(response);
    if (signal.aborted) {
      cancelBody();
      return;
    }
    const status = response.type === 'opaqueredirect' ? STATUS_FOUND : response.status;
    receiver.head(status, (name) => response.headers.get(name));
    // Some polyfills give no stream.
    if (!reader) return feed(new Uint8Array(await response.arrayBuffer()));
    for (;;) {
      const next = await reader.read();
      if (next.done || signal.aborted) return;
      await feed(next.value);
    }
  }

  exchange().then(
    () => receiver.end(),
    (thrown) => {
      const browserHidesReason = !node && !reader;
      receiver.end(browserHidesReason ? opaque(thrown) : failureOf(thrown));
    },
  );
  return () => {
    controller.abort();
    cancelBody();
  };
}
