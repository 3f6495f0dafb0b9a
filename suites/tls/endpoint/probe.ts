import { request as http1Request } from 'node:http';
import type { Readable } from 'node:stream';
import type { TLSSocket } from 'node:tls';

const KEPT_BODY = 2000;

export interface Answer {
  status: number;
  body: string;
}

/** The start of a body: a health answer is short, and another may never end. */
async function startOf(body: Readable): Promise<string> {
  let text = '';
  for await (const chunk of body.setEncoding('utf8')) {
    text += String(chunk);
    if (text.length > KEPT_BODY) break;
  }
  return text.slice(0, KEPT_BODY).trim();
}

export function getOverHttp1(
  connection: TLSSocket | string,
  authority: string,
  path: string,
  signal?: AbortSignal,
): Promise<Answer> {
  const route =
    typeof connection === 'string'
      ? { socketPath: connection, agent: false }
      : { createConnection: () => connection };
  return new Promise((resolve, reject) => {
    http1Request({ ...route, path: encodePath(path), signal, headers: { host: authority } }, (response) => {
      startOf(response).then((body) => resolve({ status: response.statusCode ?? 0, body }), reject);
    })
      .on('error', reject)
      .end();
  });
}

export async function getOverHttp2(socket: TLSSocket, authority: string, path: string): Promise<Answer> {
  const { connect } = await import('node:http2');
  return new Promise((resolve, reject) => {
    const session = connect('https://localhost', { createConnection: () => socket }).on('error', reject);
    const stream = session.request({ ':path': encodePath(path), ':authority': authority });
    const hungUp = (): void => reject(new Error('the connection was closed without an answer'));
    stream.on('error', reject).on('close', hungUp);
    stream.on('response', (headers) => {
      stream.off('close', hungUp);
      startOf(stream).then((body) => resolve({ status: headers[':status'] ?? 0, body }), reject);
    });
  });
}

const encodePath = (path: string): string => path.replace(/[^!-~]+/g, encodeURIComponent);
