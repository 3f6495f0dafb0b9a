import { once } from 'node:events';
import { createServer, type Http2Session } from 'node:http2';
import type { Endpoint } from './endpoint.js';
import { dispatcher, type Route } from './service.js';

export interface GrpcServer {
  close(): Promise<void>;
}

export async function serveGrpc(endpoint: Endpoint, routes: readonly Route[]): Promise<GrpcServer> {
  const answer = dispatcher(routes);
  const sessions = new Set<Http2Session>();
  const server = createServer();
  server.on('session', (session) => sessions.add(session.on('close', () => sessions.delete(session))));
  server.on('stream', (stream, headers) => {
    const chunks: Buffer[] = [];
    const cancellation = new AbortController();
    stream.on('error', () => {});
    stream.on('close', () => stream.headersSent || cancellation.abort());
    stream.on('data', (chunk: Buffer) => chunks.push(chunk));
    stream.on('end', () => {
      const request = {
        path: headers[':path'] ?? '',
        authority: headers[':authority'],
        signal: cancellation.signal,
      };
      void answer({ ...request, body: Buffer.concat(chunks) }).then(({ body, trailers }) => {
        if (stream.closed || stream.destroyed) return;
        stream.respond({ ':status': 200, 'content-type': 'application/grpc' }, { waitForTrailers: true });
        stream.on('wantTrailers', () => stream.sendTrailers(trailers)).end(body);
      });
    });
  });
  await once(server.listen(endpoint), 'listening');
  return {
    async close() {
      for (const session of sessions) session.destroy();
      await once(server.close(), 'close');
    },
  };
}
