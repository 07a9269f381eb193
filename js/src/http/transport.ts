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
  head(status: number, retryAfter: string | null | undefined): void;
  body(chunk: Uint8Array): void;
  /** The first call counts. It may come before `head`. */
  end(failure?: Failure): void;
}

export type Cancel = () => void;

/** Starts a request. It follows no redirect, and sends no cookie or referrer. */
export function startRequest(request: HttpRequest, receiver: Receiver, ownFetch: SourceOptions['fetch']): Cancel {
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
  const dispatcher: object | undefined = Reflect.get(globalThis, Symbol.for('undici.globalDispatcher.1'));
  return (
    /internal\/deps\/undici|lazyUndici/.test(String(fetch)) && (dispatcher?.constructor.name ?? 'Agent') === 'Agent'
  );
}
