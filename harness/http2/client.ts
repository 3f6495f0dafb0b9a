// The client's side of one HTTP/2 connection. `node:http2` silently drops a field that starts or ends with a
// space, and gRPC servers send such status messages.
import type { Socket } from 'node:net';
import {
  checkShape,
  ConnectionError,
  contentOf,
  errorCodeOf,
  FLAG,
  FrameReader,
  LARGEST_WINDOW,
  PREFACE,
  SETTING,
  type Frame,
} from './frames.js';
import { HeaderBlocks } from './header-blocks.js';
import type { Header } from './hpack.js';
import { Outbox } from './outbox.js';

/** Why a request got no whole response. `refused` is a reset stream or a GOAWAY, and `dropped` a connection that just ended. */
export interface RequestFailure {
  broken: 'unreachable' | 'dropped' | 'refused' | 'garbage';
  message: string;
}

export interface ClientRequest {
  headers: Header[];
  body: Buffer;
  onSent?(): void;
  /** For the headers, and again for the trailers. */
  onHeaders(headers: Header[]): void;
  onData(chunk: Buffer): void;
  onEnd(failure?: RequestFailure): void;
}

const NOT_BEGUN: RequestFailure = {
  broken: 'refused',
  message: 'GOAWAY before the request, as REFUSED_STREAM',
};

export class ClientConnection {
  readonly #reader = new FrameReader();
  readonly #blocks = new HeaderBlocks();
  readonly #outbox: Outbox;
  readonly #queued = new Set<ClientRequest>();
  readonly #open = new Map<number, ClientRequest>();
  readonly #unsent = new Set<number>();
  /** Unknown until the server's first settings. */
  #mostStreams?: number;
  #nextStream = 1;
  #goingAway = false;
  #fate?: RequestFailure;

  constructor(private readonly socket: Socket) {
    let connected = false;
    this.#outbox = new Outbox(socket, LARGEST_WINDOW);
    socket.on('connect', () => (connected = true));
    socket.on('data', (chunk: Buffer) => this.#read(chunk));
    socket.on('error', ({ message }) => {
      if (!connected) this.#fate = { broken: 'unreachable', message };
    });
    socket.on('close', () =>
      this.#endAbove(
        0,
        this.#fate ?? { broken: 'dropped', message: 'the connection closed before the reply' },
      ),
    );
    socket.write(PREFACE);
    // No response that we take fills a stream's window, so only the connection's is ever refilled.
    this.#outbox.greet([
      [SETTING.ENABLE_PUSH, 0],
      [SETTING.INITIAL_WINDOW_SIZE, 2 ** 30],
    ]);
  }

  get takesRequests(): boolean {
    return !this.#goingAway && this.socket.writable;
  }

  send(request: ClientRequest): void {
    this.#queued.add(request);
    this.#advance();
  }

  /** Nothing more is heard of the request. */
  cancel(request: ClientRequest): void {
    this.#queued.delete(request);
    for (const [stream, open] of this.#open) if (open === request) this.#release(stream, true);
  }

  drop(): void {
    this.socket.destroy();
  }

  #advance(): void {
    if (this.#goingAway && this.#open.size === 0) this.drop();
    for (const request of this.#queued) {
      if (this.#open.size >= (this.#mostStreams ?? 0)) return;
      const stream = this.#nextStream;
      this.#nextStream += 2;
      this.#queued.delete(request);
      this.#open.set(stream, request);
      this.#unsent.add(stream);
      this.#outbox.openStream(stream);
      this.#outbox.sendMessage(stream, request, () => {
        this.#unsent.delete(stream);
        if (request.onSent) process.nextTick(() => request.onSent?.());
      });
    }
  }

  #release(stream: number, reset: boolean): void {
    if (reset) this.#outbox.reset(stream, 'CANCEL');
    this.#open.delete(stream);
    this.#unsent.delete(stream);
    this.#outbox.closeStream(stream);
    this.#advance();
  }

  #end(stream: number, failure?: RequestFailure): void {
    const request = this.#open.get(stream);
    if (!request) return;
    this.#release(stream, !failure && this.#unsent.has(stream));
    request.onEnd(failure);
  }

  #endAbove(lastStream: number, failure: RequestFailure): void {
    const queued = [...this.#queued];
    this.#queued.clear();
    for (const request of queued) request.onEnd(failure);
    for (const stream of this.#open.keys()) if (stream > lastStream) this.#end(stream, failure);
  }

  #read(chunk: Buffer): void {
    try {
      for (const frame of this.#reader.read(chunk)) this.#take(frame);
    } catch (error) {
      if (!(error instanceof ConnectionError)) throw error;
      const message = this.#mostStreams === undefined ? 'bytes that are not HTTP/2' : error.message;
      this.#fate = { broken: 'garbage', message };
      this.drop();
    }
  }

  #take(frame: Frame): void {
    const { type, flags, stream, payload } = frame;
    if (this.#mostStreams === undefined && type !== 'SETTINGS' && type !== 'GOAWAY')
      throw new ConnectionError('PROTOCOL_ERROR', 'no settings');
    checkShape(frame);
    const list = this.#blocks.take(frame);
    if (list) {
      this.#open.get(stream)?.onHeaders(list.headers);
      if (list.endStream) this.#end(stream);
    } else if (type === 'DATA') {
      this.#outbox.returnWindow(payload.length);
      this.#open.get(stream)?.onData(contentOf(frame));
      if (flags & FLAG.END_STREAM) this.#end(stream);
    } else if (type === 'RST_STREAM') {
      this.#end(stream, { broken: 'refused', message: `RST_STREAM with ${errorCodeOf(frame)}` });
    } else if (type === 'GOAWAY') {
      this.#takeGoAway(frame);
    } else if (type === 'WINDOW_UPDATE') {
      this.#outbox.widen(stream, payload.readUInt32BE() & LARGEST_WINDOW);
    } else if (type === 'PING' && !(flags & FLAG.ACK)) {
      this.#outbox.send('PING', 0, payload, FLAG.ACK);
    } else if (type === 'SETTINGS' && !(flags & FLAG.ACK)) {
      this.#mostStreams =
        this.#outbox.applySettings(payload).get(SETTING.MAX_CONCURRENT_STREAMS) ??
        this.#mostStreams ??
        Infinity;
      this.#advance();
    }
  }

  #takeGoAway(frame: Frame): void {
    const code = errorCodeOf(frame);
    this.#goingAway = true;
    if (code !== 'NO_ERROR') this.#fate = { broken: 'refused', message: `GOAWAY with ${code}` };
    this.#endAbove(this.#fate ? 0 : frame.payload.readUInt32BE() & LARGEST_WINDOW, this.#fate ?? NOT_BEGUN);
    this.#advance();
  }
}
