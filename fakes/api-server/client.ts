// How the mock components reach an API server.
import { readFileSync } from 'node:fs';
import { request, type IncomingMessage } from 'node:http';
import { json } from 'node:stream/consumers';
import { serverIn } from './kubeconfig.js';
import type { ApiObject } from './objects.js';
import { ApiError } from './status.js';

export interface CallOptions {
  body?: unknown;
  contentType?: string;
  signal?: AbortSignal;
}

export class ApiClient {
  constructor(readonly url: string) {}

  static fromKubeconfig(path: string): ApiClient {
    return new ApiClient(serverIn(readFileSync(path, 'utf8')));
  }

  /** Gives the answer as a stream. Throws an `ApiError` for a refusal. */
  async open(method: string, path: string, options: CallOptions = {}): Promise<IncomingMessage> {
    const { body, contentType = 'application/json', signal } = options;
    const text = body === undefined ? '' : JSON.stringify(body);
    const headers = { 'content-type': contentType, 'content-length': Buffer.byteLength(text) };
    const response = await new Promise<IncomingMessage>((resolve, reject) => {
      request(this.url + path, { method, headers, signal }, resolve)
        .on('error', reject)
        .end(text);
    });
    if (response.statusCode! < 300) return response;
    const { reason, message } = (await json(response)) as { reason: string; message: string };
    throw new ApiError(response.statusCode!, reason, message);
  }

  async call<T = ApiObject>(method: string, path: string, options?: CallOptions): Promise<T> {
    return (await json(await this.open(method, path, options))) as T;
  }

  /** A strategic merge patch. */
  patch<T = ApiObject>(path: string, body: unknown): Promise<T> {
    return this.call('PATCH', path, { body, contentType: 'application/strategic-merge-patch+json' });
  }
}
