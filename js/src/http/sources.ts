// The URLs and headers of a scan's sources.
import { utf8 } from '../bytes.js';
import { InvalidArgumentError } from '../errors.js';
import { isRecord } from '../options.js';
import { node, resolveLocation } from '../platform.js';
import type { SourceOptions } from '../types.js';
import type { HttpRequest } from './transport.js';

/** The `method` of the module's `fetch` import. */
const Method = { post: 0, get: 1, getFresh: 2 } as const;

export interface Source {
  /** What the module is told of the source. It gets the URL and the headers' values, to keep them out of messages. */
  settings: { kind: Kind } & ({ label: string } | { url: string; headerValues: string[] });
  /** Makes the request that the module asked for. The payload is the body of a POST, or the relative path of a GET. */
  request(method: number, payload: string): HttpRequest;
}

/** The kinds of source, in the order that the module takes them. */
const KINDS = ['rpc', 'packs', 'transfers', 'balances'] as const;

type Kind = (typeof KINDS)[number];
type Locations = Record<Kind, readonly (string | URL)[]>;
type HeaderMap = Record<string, string>;

const HEADER_NAME = /^[\w!#$%&'*+.^`|~-]+$/;
const PRINTABLE_ASCII = /^[\t -~]*$/;

export function makeSources(locations: Locations, headers: SourceOptions['headers']): Source[] {
  const all = KINDS.flatMap((kind) => locations[kind].map((location) => ({ kind, url: parseUrl(kind, location) })));
  const byUrl = headersByUrl(headers ?? {}, all, locations.rpc.length);
  return all.map(({ kind, url }) => makeSource(kind, url, byUrl.get(url.href) ?? {}));
}

function tryUrl(location: string | URL): URL | undefined {
  try {
    return resolveLocation(location);
  } catch {
    return undefined;
  }
}

function parseUrl(kind: Kind, location: string | URL): URL {
  const takesFolder = (kind === 'packs' || kind === 'transfers') && node;
  const url = String(location).trim() ? tryUrl(location) : undefined;
  if (url) {
    // A browser extension serves its own files under a scheme such as chrome-extension.
    const isServed = /^(https?|.+-extension):$/.test(url.protocol);
    const isFolder = takesFolder && url.protocol === 'file:';
    if (isServed || isFolder) return url;
  }
  throw new InvalidArgumentError(
    `${kind} must be a URL that starts with https:// or http://${takesFolder ? ', or a folder' : ''}`,
  );
}

/** Reads the `headers` option, which holds either headers by URL, or plain headers for the only RPC server. */
function headersByUrl(
  headers: Record<string, unknown>,
  sources: { url: URL }[],
  rpcCount: number,
): Map<string | undefined, HeaderMap> {
  const hrefs = sources.map(({ url }) => url.href);
  const byUrl = new Map<string | undefined, HeaderMap>();
  if (Object.values(headers).every(isRecord)) {
    for (const [location, forUrl] of Object.entries(headers)) {
      const href = tryUrl(location)?.href ?? '';
      if (!hrefs.includes(href)) {
        throw new InvalidArgumentError('headers names a URL that is not in rpc, packs, transfers or balances');
      }
      byUrl.set(href, checkHeaders(forUrl as Record<string, unknown>));
    }
  } else if (rpcCount === 1) {
    // RPC servers come first among the sources.
    byUrl.set(hrefs[0], checkHeaders(headers));
  } else {
    throw new InvalidArgumentError(
      "plain headers need exactly one rpc URL, so that an API key goes to its provider alone. Give them by URL: { [url]: { 'X-Api-Key': … } }",
    );
  }
  return byUrl;
}

function checkHeaders(headers: Record<string, unknown>): HeaderMap {
  const checked: HeaderMap = {};
  for (const [name, value] of Object.entries(headers)) {
    if (!HEADER_NAME.test(name)) throw new InvalidArgumentError('headers holds an invalid header name');
    if (typeof value !== 'string' || !PRINTABLE_ASCII.test(value.trim())) {
      throw new InvalidArgumentError(`the header ${name} must be a string of printable ASCII`);
    }
    checked[name.toLowerCase()] = value.trim();
  }
  return checked;
}

function makeSource(kind: Kind, given: URL, extraHeaders: HeaderMap): Source {
  // fetch refuses a URL with credentials, so they travel as a header.
  const headers = { ...basicAuthorization(given), ...extraHeaders };
  const url = new URL(given);
  url.username = '';
  url.password = '';
  url.hash = '';
  return {
    settings:
      url.protocol === 'file:'
        ? { kind, label: decode(url.pathname) }
        : { kind, url: given.href, headerValues: Object.values(headers) },
    request(method, payload) {
      if (method === Method.post) {
        return { url, headers: { 'content-type': 'application/json', ...headers }, body: payload, fresh: false };
      }
      const file = new URL(url);
      file.pathname = `${url.pathname.replace(/\/$/, '')}/${payload}`;
      return { url: file, headers, fresh: method === Method.getFresh };
    },
  };
}

function basicAuthorization({ username, password }: URL): HeaderMap {
  if (!username && !password) return {};
  const credentials = utf8(`${decode(username)}:${decode(password)}`);
  return { authorization: `Basic ${btoa(String.fromCharCode(...credentials))}` };
}

/** Undoes percent-encoding. Text that is not validly encoded stays as it is. */
function decode(component: string): string {
  try {
    return decodeURIComponent(component);
  } catch {
    return component;
  }
}
