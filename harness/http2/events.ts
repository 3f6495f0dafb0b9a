import { errorCodeOf, FLAG, type ErrorCode, type Frame } from './frames.js';
import type { Header } from './hpack.js';
import type { BrokenRule } from './rules.js';

/** How a server turns a request, or a whole connection, away. */
export type Refusal =
  | { frame: 'RST_STREAM' | 'GOAWAY'; errorCode: ErrorCode }
  | { frame: 'HEADERS'; status: number; grpcStatus: number };

export type ConnectionEvent =
  | { type: 'open' | 'close' }
  | {
      type: 'frame';
      direction: 'in' | 'out';
      frame: string;
      stream: number;
      flags: string[];
      length: number;
      errorCode?: string;
    }
  | { type: 'request'; stream: number; headers: Header[]; path?: string; authority?: string }
  | { type: 'trailers'; stream: number; headers: Header[] }
  /** A request breaks a rule, whether or not the profile minds. */
  | ({ type: 'flaw'; stream: number } & BrokenRule)
  /** `stream` is 0 where no one request is to blame. */
  | ({ type: 'refusal'; stream: number; reason: string } & Refusal);

/** Plain JSON. A server numbers its connections from 1. */
export type Http2Event = ConnectionEvent & { connection: number };

const FLAGS_OF: Partial<Record<Frame['type'], (keyof typeof FLAG)[]>> = {
  DATA: ['END_STREAM', 'PADDED'],
  HEADERS: ['END_STREAM', 'END_HEADERS', 'PADDED', 'PRIORITY'],
  SETTINGS: ['ACK'],
  PING: ['ACK'],
  CONTINUATION: ['END_HEADERS'],
};

/** Leaves out the payload, which may hold secrets. */
export function frameEvent(direction: 'in' | 'out', frame: Frame): ConnectionEvent {
  const errorCode = errorCodeOf(frame);
  return {
    type: 'frame',
    direction,
    frame: typeof frame.type === 'number' ? `type ${frame.type}` : frame.type,
    stream: frame.stream,
    flags: FLAGS_OF[frame.type]?.filter((name) => frame.flags & FLAG[name]) ?? [],
    length: frame.payload.length,
    ...(errorCode && { errorCode }),
  };
}

/** Such as "RST_STREAM with PROTOCOL_ERROR". */
export function describeRefusal(refusal: Refusal): string {
  return refusal.frame === 'HEADERS'
    ? `HTTP status ${refusal.status}`
    : `${refusal.frame} with ${refusal.errorCode}`;
}
