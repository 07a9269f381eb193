// Starts a request on the client that suits it, and follows its redirects.
import { node } from '../platform.js';
import type { SourceOptions } from '../types.js';
import type { Failure } from './failure.js';
import { requestWithFetch } from './fetch.js';
import { readFile, requestWithNode } from './node.js';

export interface HttpRequest {
  url: URL;
  headers: Record<string, string>;
  /** A request with a body is a POST. */
  body?: string;
  /** Go past any cache. */
  fresh: boolean;
}

/** Hears of a response, never before `startRequest` returns. A chunk is valid only during the call. */
export interface Receiver {
  head(status: number, header: (name: 'location' | 'retry-after') => string | null | undefined): void;
  body(chunk: Uint8Array): void;
  /** The first call counts. It may come before `head`. */
  end(failure?: Failure): void;
}

export type Cancel = () => void;

const MAX_REDIRECTS = 5;
const GET_REDIRECTS = [301, 302, 303, 307, 308];
/** The other statuses would turn a POST into a GET. */
const POST_REDIRECTS = [307, 308];

/** The classes of the dispatcher that Node's fetch has by default. It has none before its first use. */
const DEFAULT_DISPATCHERS = [undefined, 'Agent', 'Dispatcher1Wrapper'];

/** Starts a request. It sends no cookie or referrer, and outside a browser follows the redirects that the Go host does. */
export function startRequest(
  request: HttpRequest,
  receiver: Receiver,
  ownFetch: SourceOptions['fetch'],
  redirects = 0,
): Cancel {
  /** Set if the response is a redirect to follow. The receiver then hears nothing of it, unless it fails. */
  let target: URL | undefined;
  /** Set once this request has ended or was cancelled. */
  let over = false;
  let cancel = send(request, ownFetch, {
    head(status, header) {
      if (redirects < MAX_REDIRECTS) target = redirectTarget(request, status, header('location'));
      if (!target) receiver.head(status, header);
    },
    body(chunk) {
      // A redirect's body is read and dropped, so that its connection can be used again.
      if (!target) receiver.body(chunk);
    },
    end(failure) {
      if (over) return;
      over = true;
      if (!target || failure) receiver.end(failure);
      else cancel = startRequest({ ...request, url: target }, receiver, ownFetch, redirects + 1);
    },
  });
  return () => {
    over = true;
    cancel();
  };
}

/** Returns where a redirect leads, if it keeps the origin and the method. A browser shows no location. */
function redirectTarget({ url, body }: HttpRequest, status: number, location?: string | null): URL | undefined {
  const followed = body === undefined ? GET_REDIRECTS : POST_REDIRECTS;
  if (!location || !followed.includes(status)) return undefined;
  try {
    const target = new URL(location, url);
    target.username = '';
    target.password = '';
    const keepsOrigin = target.protocol === url.protocol && target.host === url.host;
    return keepsOrigin ? target : undefined;
  } catch {
    return undefined;
  }
}

function send(request: HttpRequest, ownFetch: SourceOptions['fetch'], receiver: Receiver): Cancel {
  if (node && request.url.protocol === 'file:') return readFile(node, request.url, receiver);
  if (node && !ownFetch && fetchIsNodesOwn()) return requestWithNode(node, request, receiver);
  return requestWithFetch(ownFetch ?? fetch, request, receiver);
}

/**
 * Node's fetch takes about twice the CPU of node:http, so it is used only where someone
 * has replaced it, or has given it a dispatcher of another kind, such as a proxy or a mock.
 */
function fetchIsNodesOwn(): boolean {
  if (typeof fetch !== 'function') return true;
  // undici 8 keeps its dispatcher under 2, and a wrapper of that under 1. An older undici may still set 1.
  const dispatchers = [1, 2].map(
    (slot) => Reflect.get(globalThis, Symbol.for(`undici.globalDispatcher.${slot}`))?.constructor.name,
  );
  const isBuiltIn = /internal\/deps\/undici|lazyUndici/.test(String(fetch));
  return isBuiltIn && dispatchers.every((name) => DEFAULT_DISPATCHERS.includes(name));
}
