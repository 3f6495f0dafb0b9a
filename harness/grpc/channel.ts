// A gRPC client straight on node:http2. A library client retries on its own, and turns a reset stream, a dead
// socket and a malformed reply into status codes, where we must tell them from what the target really said.
import {
  create,
  fromBinary,
  toBinary,
  type DescMethod,
  type MessageInitShape,
  type MessageShape,
} from '@bufbuild/protobuf';
import { connect, constants, type ClientHttp2Session, type IncomingHttpHeaders } from 'node:http2';
import { connect as connectSocket } from 'node:net';
import { messageOf } from '../model/outcomes.js';
import { formatDuration } from '../options/units.js';
import type { Deadline } from '../support/wait.js';
import type { Endpoint } from './endpoint.js';
import { frameMessage, LARGEST_BODY_BYTES, pathOf, splitMessages } from './framing.js';
import { codeName, decodeStatusMessage, type Code } from './status.js';

/** The target answered with a gRPC status. */
export interface Answer<Message> {
  broken?: undefined;
  code: Code;
  message: string;
  /** The bytes of `grpc-status-details-bin`. */
  details?: Buffer;
  /** Exactly one where a unary call succeeded. */
  messages: Message[];
}

/** It did not. `refused` is a reset stream or a GOAWAY, and `dropped` a connection that just ended. */
export interface Breakdown {
  broken: 'unreachable' | 'dropped' | 'refused' | 'timeout' | 'garbage';
  message: string;
}

export type Reply<Method extends DescMethod> = Answer<MessageShape<Method['output']>> | Breakdown;

export interface CallOptions extends Deadline {
  /** Called when the request has left us. */
  onSent?(): void;
  /** A longer reply is garbage, and is cut off. */
  mostBytes?: number;
  /** Added to the usual ones. `undefined` takes one out. */
  headers?: Record<string, string | undefined>;
}

const H2_ERRORS = Object.entries(constants).filter(([name]) =>
  /^NGHTTP2_(\w+_ERROR|REFUSED_STREAM|CANCEL|STREAM_CLOSED|ENHANCE_YOUR_CALM)$/.test(name),
);
const h2ErrorName = (code: number): string =>
  H2_ERRORS.find(([, value]) => value === code)?.[0].slice(8) ?? `error ${code}`;

interface Connection {
  session: ClientHttp2Session;
  established: boolean;
  error?: Error;
  goAwayCode?: number;
}

function decode<Method extends DescMethod>(
  method: Method,
  headers: IncomingHttpHeaders,
  body: Buffer,
): Reply<Method> {
  const garbage = (message: string): Breakdown => ({ broken: 'garbage', message });
  const status = String(headers['grpc-status']);
  if (!/^\d{1,10}$/.test(status)) {
    return garbage(
      `HTTP status ${String(headers[':status'])} with ${'grpc-status' in headers ? `the grpc-status '${status}'` : 'no grpc-status'}`,
    );
  }
  const code = codeName(Number(status));
  let messages: MessageShape<Method['output']>[];
  try {
    messages = splitMessages(body).map((bytes) => fromBinary<Method['output']>(method.output, bytes));
  } catch (error) {
    return garbage(`a body that is no ${method.output.name}: ${messageOf(error)}`);
  }
  if (code === 'OK' && method.methodKind === 'unary' && messages.length !== 1) {
    return garbage(`status OK with ${messages.length} messages in place of one`);
  }
  const details = headers['grpc-status-details-bin'];
  return {
    code,
    message: decodeStatusMessage(String(headers['grpc-message'] ?? '')),
    details: details === undefined ? undefined : Buffer.from(String(details), 'base64'),
    messages,
  };
}

function breakdownOf({ established, error, goAwayCode, session }: Connection, resetCode: number): Breakdown {
  if (!established) return { broken: 'unreachable', message: error?.message ?? 'no connection' };
  if (goAwayCode) return { broken: 'refused', message: `GOAWAY with ${h2ErrorName(goAwayCode)}` };
  if (error?.message.includes('Protocol error') || error?.message.includes('bad client magic')) {
    return { broken: 'garbage', message: 'bytes that are not HTTP/2' };
  }
  if (session.destroyed || session.closed)
    return { broken: 'dropped', message: 'the connection closed before the reply' };
  return { broken: 'refused', message: `RST_STREAM with ${h2ErrorName(resetCode)}` };
}

/** One connection to an endpoint, made at the first call and again after it ends. */
export class GrpcChannel {
  #connection?: Connection;

  /** `authority` is sent as it is, valid or not. */
  constructor(
    readonly endpoint: Endpoint,
    readonly authority = 'localhost',
  ) {}

  #connect(): Connection {
    const known = this.#connection;
    if (known && !known.session.closed && !known.session.destroyed) return known;
    const session = connect('http://localhost', {
      createConnection: () => connectSocket({ ...this.endpoint, noDelay: true }),
    });
    const connection: Connection = { session, established: false };
    session.on('connect', () => (connection.established = true));
    session.on('error', (error: Error) => (connection.error = error));
    session.on('goaway', (code) => (connection.goAwayCode = code));
    return (this.#connection = connection);
  }

  /** Sends a request and reads the whole reply. It rejects only when the signal aborts, which cancels the call. */
  call<Method extends DescMethod>(
    method: Method,
    request: MessageInitShape<Method['input']>,
    options: CallOptions,
  ): Promise<Reply<Method>> {
    const { timeoutMs, signal, onSent, mostBytes = LARGEST_BODY_BYTES } = options;
    return new Promise((resolve, reject) => {
      signal?.throwIfAborted();
      const payload = frameMessage(toBinary(method.input, create<Method['input']>(method.input, request)));
      const connection = this.#connect();
      const stream = connection.session.request({
        ':method': 'POST',
        ':path': pathOf(method),
        ':authority': this.authority,
        'content-type': 'application/grpc',
        'user-agent': 'kubeproof',
        te: 'trailers',
        // A little later than our own, so that a hang ends here and not as the server's DEADLINE_EXCEEDED.
        'grpc-timeout': `${Math.ceil(timeoutMs / 1000) + 1}S`,
        ...options.headers,
      });
      const chunks: Buffer[] = [];
      let headers: IncomingHttpHeaders | undefined;
      let length = 0;
      const settle = (reply?: Reply<Method>): void => {
        clearTimeout(timer);
        signal?.removeEventListener('abort', abort);
        if (!stream.closed) stream.close(constants.NGHTTP2_CANCEL);
        if (reply) resolve(reply);
        else reject(signal?.reason);
      };
      const abort = (): void => settle();
      const timer = setTimeout(
        () => settle({ broken: 'timeout', message: `no reply within ${formatDuration(timeoutMs)}` }),
        timeoutMs,
      );
      signal?.addEventListener('abort', abort);

      stream.on('response', (received) => (headers = received));
      stream.on('trailers', (received: IncomingHttpHeaders) => (headers = { ...headers, ...received }));
      stream.on('data', (chunk: Buffer) => {
        length += chunk.length;
        if (length <= mostBytes) chunks.push(chunk);
        else settle({ broken: 'garbage', message: `a reply that had not ended after ${mostBytes} bytes` });
      });
      stream.on(
        'error',
        (error: Error) => (connection.error ??= connection.session.destroyed ? error : undefined),
      );
      stream.on('close', () => {
        const whole =
          headers && ('grpc-status' in headers || (!stream.rstCode && !connection.session.destroyed));
        if (headers && whole) settle(decode(method, headers, Buffer.concat(chunks)));
        // The session learns why it ended only after its streams do.
        else setImmediate(() => settle(breakdownOf(connection, stream.rstCode)));
      });
      stream.end(payload, onSent);
    });
  }

  /** Drops the connection, with any calls on it. */
  close(): void {
    this.#connection?.session.destroy();
  }
}
