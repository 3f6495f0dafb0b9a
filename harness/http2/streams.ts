// The requests of one connection, each from its first header list to the end of its response.
import type { ConnectionEvent, Refusal } from './events.js';
import { ConnectionError, contentOf, FLAG, words, type ErrorCode, type Frame } from './frames.js';
import { grpcRulesBrokenByEnd, grpcRulesBrokenByHead } from './grpc-rules.js';
import type { HeaderList } from './header-blocks.js';
import { valueOf, type Header } from './hpack.js';
import { httpRulesBrokenByEnd, httpRulesBrokenByHead } from './http-rules.js';
import { LIMITS } from './limits.js';
import type { Outbox, Response } from './outbox.js';
import { refusalOf, type ProfileName } from './profiles.js';
import type { BrokenRule, Ending } from './rules.js';

export interface Request {
  headers: Header[];
  /** Resolves when the request has ended, and never if it is cancelled or refused first. */
  body: Promise<Buffer>;
  /** Aborts when the stream or the connection ends before the response is given. */
  signal: AbortSignal;
}

export interface StreamOptions {
  profile: ProfileName;
  handle(request: Request): Promise<Response>;
  emit?(event: ConnectionEvent): void;
}

interface Stream {
  id: number;
  headers: Header[];
  chunks: Buffer[];
  bodyBytes: number;
  ended: boolean;
  deliver?(body: Buffer): void;
  answered?: true;
  /** Set while the handler is at work. */
  cancellation?: AbortController;
}

function rulesBrokenByEnd(head: Header[], ending: Ending): BrokenRule[] {
  return [...httpRulesBrokenByEnd(head, ending), ...grpcRulesBrokenByEnd(head, ending)];
}

export class Streams {
  /** The highest stream that the client has opened. */
  last = 0;
  readonly #open = new Map<number, Stream>();
  #unfinishedBytes = 0;

  constructor(
    private readonly outbox: Outbox,
    private readonly options: StreamOptions,
  ) {}

  takeHeaders({ stream: id, headers, endStream }: HeaderList): void {
    if (id % 2 === 0) throw new ConnectionError('PROTOCOL_ERROR', `a request on the even stream ${id}`);
    if (id > this.last) return this.#start(id, headers, endStream);
    if (!this.#open.has(id) && valueOf(headers, ':method') !== undefined)
      throw new ConnectionError('PROTOCOL_ERROR', `a request on stream ${id}, after one on ${this.last}`);
    const stream = this.#receiving(id);
    if (!stream) return;
    this.options.emit?.({ type: 'trailers', stream: id, headers });
    if (endStream) this.#end(stream, headers);
    else this.reset(id, 'PROTOCOL_ERROR', 'trailers that do not end the stream');
  }

  takeData(frame: Frame): void {
    const content = contentOf(frame);
    const stream = this.#receiving(frame.stream);
    if (!stream) return;
    // A copy, so that a few bytes do not keep the whole of a socket's read alive.
    if (content.length > 0) stream.chunks.push(Buffer.from(content));
    stream.bodyBytes += content.length;
    this.#unfinishedBytes += content.length;
    if (this.#unfinishedBytes > LIMITS.unfinishedBodyBytes)
      this.reset(stream.id, 'ENHANCE_YOUR_CALM', `bodies of more than ${LIMITS.unfinishedBodyBytes} bytes`);
    else if (frame.flags & FLAG.END_STREAM) this.#end(stream);
    else if (frame.payload.length > 0)
      this.outbox.send('WINDOW_UPDATE', stream.id, words(frame.payload.length));
  }

  reset(id: number, errorCode: ErrorCode, reason: string): void {
    this.#refuse(id, { frame: 'RST_STREAM', errorCode, reason });
  }

  close(id: number): void {
    const stream = this.#open.get(id);
    if (!stream) return;
    this.#open.delete(id);
    this.outbox.closeStream(id);
    if (!stream.ended) this.#unfinishedBytes -= stream.bodyBytes;
    stream.cancellation?.abort();
  }

  closeAll(): void {
    for (const id of this.#open.keys()) this.close(id);
  }

  /** Frames for a stream that is gone are ignored: they may have crossed our RST_STREAM. */
  #receiving(id: number): Stream | undefined {
    const stream = this.#open.get(id);
    if (!stream?.ended) return stream;
    this.reset(id, 'STREAM_CLOSED', 'a frame after the end of the request');
    return undefined;
  }

  #start(id: number, headers: Header[], endStream: boolean): void {
    this.last = id;
    const [path, authority] = [valueOf(headers, ':path'), valueOf(headers, ':authority')];
    this.options.emit?.({ type: 'request', stream: id, headers, path, authority });
    if (this.#open.size >= LIMITS.concurrentStreams)
      return this.reset(id, 'REFUSED_STREAM', `more than ${LIMITS.concurrentStreams} streams at once`);

    const stream: Stream = { id, headers, chunks: [], bodyBytes: 0, ended: endStream };
    this.#open.set(id, stream);
    this.outbox.openStream(id);
    const brokenRules = [...httpRulesBrokenByHead(headers), ...grpcRulesBrokenByHead(headers)];
    if (endStream) brokenRules.push(...rulesBrokenByEnd(headers, {}));
    if (!this.#admits(stream, brokenRules)) return;

    const body = new Promise<Buffer>((resolve) => (stream.deliver = resolve));
    if (endStream) stream.deliver?.(Buffer.alloc(0));
    stream.cancellation = new AbortController();
    this.options.handle({ headers, body, signal: stream.cancellation.signal }).then(
      (response) => this.#respond(stream, response),
      (error: unknown) => this.#open.has(id) && this.reset(id, 'INTERNAL_ERROR', String(error)),
    );
  }

  #end(stream: Stream, trailers?: Header[]): void {
    stream.ended = true;
    this.#unfinishedBytes -= stream.bodyBytes;
    const body = Buffer.concat(stream.chunks.splice(0));
    const brokenRules = rulesBrokenByEnd(stream.headers, { body, trailers });
    if (brokenRules.length === 0 || this.#admits(stream, brokenRules)) stream.deliver?.(body);
  }

  #admits({ id, headers }: Stream, brokenRules: BrokenRule[]): boolean {
    for (const broken of brokenRules) this.options.emit?.({ type: 'flaw', stream: id, ...broken });
    const refusal = refusalOf(this.options.profile, headers, brokenRules);
    if (refusal) this.#refuse(id, refusal);
    return !refusal;
  }

  #refuse(id: number, refusal: Refusal & { reason: string }): void {
    if (refusal.frame === 'GOAWAY') throw new ConnectionError(refusal.errorCode, refusal.reason, id);
    this.options.emit?.({ type: 'refusal', stream: id, ...refusal });
    if (refusal.frame !== 'HEADERS') {
      this.outbox.reset(id, refusal.errorCode);
      return this.close(id);
    }
    const headers: Header[] = [
      [':status', String(refusal.status)],
      ['content-type', 'application/grpc'],
      ['grpc-status', String(refusal.grpcStatus)],
    ];
    this.#respond(this.#open.get(id)!, { headers });
  }

  #respond(stream: Stream, response: Response): void {
    if (stream.answered) return;
    stream.answered = true;
    stream.cancellation = undefined;
    this.outbox.sendMessage(stream.id, response, () => {
      if (!stream.ended) this.outbox.reset(stream.id, 'NO_ERROR');
      this.close(stream.id);
    });
  }
}
