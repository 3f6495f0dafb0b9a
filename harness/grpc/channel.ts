// A gRPC client on our own frame layer. A library client retries on its own, and turns a reset stream, a dead
// socket and a malformed reply into status codes, where we must tell them from what the target really said.
import {
  create,
  fromBinary,
  toBinary,
  type DescMethod,
  type MessageInitShape,
  type MessageShape,
} from '@bufbuild/protobuf';
import { connect } from 'node:net';
import { ClientConnection, type ClientRequest, type RequestFailure } from '../http2/client.js';
import type { Header } from '../http2/hpack.js';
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
  contentType?: string;
  /** Exactly one where a unary call succeeded. */
  messages: Message[];
}

/** It did not. */
export interface Breakdown {
  broken: RequestFailure['broken'] | 'timeout';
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

function decode<Method extends DescMethod>(
  method: Method,
  headers: Record<string, string | undefined>,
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
    message: decodeStatusMessage(headers['grpc-message'] ?? ''),
    details: details === undefined ? undefined : Buffer.from(details, 'base64'),
    contentType: headers['content-type'],
    messages,
  };
}

/** One connection to an endpoint, made at the first call and again after it ends. */
export class GrpcChannel {
  #connection?: ClientConnection;

  /** `authority` is sent as it is, valid or not. */
  constructor(
    readonly endpoint: Endpoint,
    readonly authority = 'localhost',
  ) {}

  /** Whether the next call would go over the connection of the last. */
  get isConnected(): boolean {
    return this.#connection?.takesRequests ?? false;
  }

  #headersFor(method: DescMethod, { timeoutMs, headers }: CallOptions): Header[] {
    const all: Record<string, string | undefined> = {
      ':method': 'POST',
      ':scheme': 'http',
      ':path': pathOf(method),
      ':authority': Buffer.from(this.authority).toString('latin1'),
      'content-type': 'application/grpc',
      'user-agent': 'kubeproof',
      te: 'trailers',
      // A little later than our own, so that a hang ends here and not as the server's DEADLINE_EXCEEDED.
      'grpc-timeout': `${Math.ceil(timeoutMs / 1000) + 1}S`,
      ...headers,
    };
    return Object.entries(all).filter((header): header is Header => header[1] !== undefined);
  }

  /** Sends a request and reads the whole reply. It rejects only when the signal aborts, which cancels the call. */
  call<Method extends DescMethod>(
    method: Method,
    message: MessageInitShape<Method['input']>,
    options: CallOptions,
  ): Promise<Reply<Method>> {
    const { timeoutMs, signal, onSent, mostBytes = LARGEST_BODY_BYTES } = options;
    return new Promise((resolve, reject) => {
      signal?.throwIfAborted();
      const body = frameMessage(toBinary(method.input, create<Method['input']>(method.input, message)));
      if (!this.#connection?.takesRequests)
        this.#connection = new ClientConnection(connect({ ...this.endpoint, noDelay: true }));
      const connection = this.#connection;
      const chunks: Buffer[] = [];
      const fields: Header[] = [];
      let length = 0;

      const settle = (reply?: Reply<Method>): void => {
        clearTimeout(timer);
        signal?.removeEventListener('abort', abort);
        connection.cancel(request);
        if (reply) resolve(reply);
        else reject(signal?.reason);
      };
      const abort = (): void => settle();
      const timer = setTimeout(
        () => settle({ broken: 'timeout', message: `no reply within ${formatDuration(timeoutMs)}` }),
        timeoutMs,
      );
      const request: ClientRequest = {
        headers: this.#headersFor(method, options),
        body,
        onSent,
        onHeaders: (headers) =>
          fields.push(...headers.filter(([name]) => /^(grpc-|:status$|content-type$)/.test(name))),
        onData(chunk) {
          chunks.push(chunk);
          if ((length += chunk.length) > mostBytes)
            settle({ broken: 'garbage', message: `a reply that had not ended after ${mostBytes} bytes` });
        },
        onEnd: (failure) =>
          settle(failure ?? decode(method, Object.fromEntries(fields), Buffer.concat(chunks))),
      };
      signal?.addEventListener('abort', abort);
      connection.send(request);
    });
  }

  /** Drops the connection, with any calls on it. */
  close(): void {
    this.#connection?.drop();
  }
}
