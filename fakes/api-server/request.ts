import type { IncomingMessage } from 'node:http';
import type { Resource } from './resources.js';
import { ApiError, badRequest } from './status.js';

/** The real server's limit. */
const MAX_BODY_BYTES = 3 * 1024 * 1024;

export type Verb = 'get' | 'list' | 'watch' | 'create' | 'update' | 'patch' | 'delete';

/** A request for a resource, as its URL and its method describe it. */
export interface Route {
  verb: Verb;
  resource: Resource;
  namespace?: string;
  /** Empty for a collection. */
  name: string;
  subresource?: 'status';
  query: URLSearchParams;
}

const COLLECTION_VERBS: Record<string, Verb> = { GET: 'list', POST: 'create' };
const OBJECT_VERBS: Record<string, Verb> = { GET: 'get', PUT: 'update', PATCH: 'patch', DELETE: 'delete' };
const PATH =
  /^\/(?:api\/(v1)|apis\/([^/]+\/[^/]+))(?:\/namespaces\/([^/]+)(?!\/status$))?\/([^/]+)(?:\/([^/]+)(?:\/(status))?)?$/;

export const isSet = (query: URLSearchParams, flag: string): boolean =>
  ['true', '1'].includes(query.get(flag) ?? '');

export function routeOf(method: string, url: URL, resources: readonly Resource[]): Route {
  const [, core, grouped, namespace, plural, name = '', status] = PATH.exec(url.pathname) ?? [];
  const resource = resources.find((one) => one.plural === plural && one.apiVersion === (core ?? grouped));
  if (!resource || (namespace && !resource.namespaced) || (status && !resource.hasStatus)) {
    throw new ApiError(404, 'NotFound', 'the server could not find the requested resource', {});
  }
  const verb = (name ? OBJECT_VERBS : COLLECTION_VERBS)[method];
  if (!verb || (status && verb === 'delete') || (verb === 'create' && resource.namespaced && !namespace)) {
    throw new ApiError(405, 'MethodNotAllowed', `${method} is not allowed on ${url.pathname}`, {});
  }
  const query = url.searchParams;
  return {
    verb: verb === 'list' && isSet(query, 'watch') ? 'watch' : verb,
    resource,
    namespace,
    name: decodeURIComponent(name),
    subresource: status ? 'status' : undefined,
    query,
  };
}

export function mediaTypeOf(request: IncomingMessage): string {
  return (request.headers['content-type'] ?? 'application/json').split(';')[0]!.trim();
}

export const unsupportedMediaType = (type: string): ApiError =>
  new ApiError(415, 'UnsupportedMediaType', `the fake API server reads JSON and its patches, not ${type}`);

/** Gives `undefined` for an empty body. */
export async function readBody(request: IncomingMessage): Promise<unknown> {
  const chunks: Buffer[] = [];
  let size = 0;
  for await (const chunk of request as AsyncIterable<Buffer>) {
    size += chunk.length;
    if (size <= MAX_BODY_BYTES) chunks.push(chunk);
  }
  if (size > MAX_BODY_BYTES) {
    throw new ApiError(413, 'RequestEntityTooLarge', `the limit for a body is ${MAX_BODY_BYTES} bytes`);
  }
  if (size === 0) return undefined;
  if (!mediaTypeOf(request).endsWith('json')) throw unsupportedMediaType(mediaTypeOf(request));
  try {
    return JSON.parse(Buffer.concat(chunks).toString());
  } catch {
    throw badRequest('the body is not JSON');
  }
}
