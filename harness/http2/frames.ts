// The frames of RFC 9113, section 4 and 6, as bytes.
export const PREFACE = Buffer.from('PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n');
export const DEFAULT_WINDOW = 65_535;
export const LARGEST_WINDOW = 2 ** 31 - 1;
/** The size that every peer must take. We neither send nor allow more. */
export const LARGEST_FRAME_BYTES = 16_384;

const HEADER_BYTES = 9;

const FRAME_TYPES = [
  'DATA',
  'HEADERS',
  'PRIORITY',
  'RST_STREAM',
  'SETTINGS',
  'PUSH_PROMISE',
  'PING',
  'GOAWAY',
  'WINDOW_UPDATE',
  'CONTINUATION',
] as const;

const ERROR_CODES = [
  'NO_ERROR',
  'PROTOCOL_ERROR',
  'INTERNAL_ERROR',
  'FLOW_CONTROL_ERROR',
  'SETTINGS_TIMEOUT',
  'STREAM_CLOSED',
  'FRAME_SIZE_ERROR',
  'REFUSED_STREAM',
  'CANCEL',
  'COMPRESSION_ERROR',
  'CONNECT_ERROR',
  'ENHANCE_YOUR_CALM',
  'INADEQUATE_SECURITY',
  'HTTP_1_1_REQUIRED',
] as const;

export type FrameType = (typeof FRAME_TYPES)[number];
export type ErrorCode = (typeof ERROR_CODES)[number];

export const FLAG = { ACK: 0x1, END_STREAM: 0x1, END_HEADERS: 0x4, PADDED: 0x8, PRIORITY: 0x20 } as const;

export const SETTING = {
  HEADER_TABLE_SIZE: 1,
  ENABLE_PUSH: 2,
  MAX_CONCURRENT_STREAMS: 3,
  INITIAL_WINDOW_SIZE: 4,
  MAX_FRAME_SIZE: 5,
  MAX_HEADER_LIST_SIZE: 6,
} as const;

export interface Frame {
  /** A number for a type that RFC 9113 does not define. */
  type: FrameType | number;
  flags: number;
  stream: number;
  payload: Buffer;
}

/** The peer broke a rule that ends the connection. */
export class ConnectionError extends Error {
  constructor(
    readonly code: ErrorCode,
    message: string,
    /** The request that is to blame, if one is. */
    readonly stream = 0,
  ) {
    super(message);
  }
}

export const errorNumber = (code: ErrorCode): number => ERROR_CODES.indexOf(code);

/** The error code that a RST_STREAM or a GOAWAY carries. */
export function errorCodeOf({ type, payload }: Frame): string | undefined {
  const offset = type === 'GOAWAY' ? 4 : 0;
  if ((type !== 'GOAWAY' && type !== 'RST_STREAM') || payload.length < offset + 4) return undefined;
  const number = payload.readUInt32BE(offset);
  return ERROR_CODES[number] ?? `error ${number}`;
}

/** A payload of 32-bit numbers. */
export function words(...values: number[]): Buffer {
  const payload = Buffer.allocUnsafe(4 * values.length);
  values.forEach((value, index) => payload.writeUInt32BE(value, 4 * index));
  return payload;
}

export function encodeSettings(settings: [id: number, value: number][]): Buffer {
  return Buffer.concat(settings.flatMap(([id, value]) => [Buffer.of(id >> 8, id), words(value)]));
}

export function encodeFrame({ type, flags, stream, payload }: Frame): Buffer {
  const bytes = Buffer.allocUnsafe(HEADER_BYTES + payload.length);
  bytes.writeUIntBE(payload.length, 0, 3);
  bytes[3] = typeof type === 'number' ? type : FRAME_TYPES.indexOf(type);
  bytes[4] = flags;
  bytes.writeUInt32BE(stream, 5);
  payload.copy(bytes, HEADER_BYTES);
  return bytes;
}

/** A header block as HEADERS, and as many CONTINUATION frames as it needs. */
export function headerFrames(stream: number, block: Buffer, endStream: boolean): Frame[] {
  const count = Math.max(1, Math.ceil(block.length / LARGEST_FRAME_BYTES));
  return Array.from({ length: count }, (_, index) => ({
    type: index === 0 ? 'HEADERS' : 'CONTINUATION',
    flags: (index === 0 && endStream ? FLAG.END_STREAM : 0) | (index === count - 1 ? FLAG.END_HEADERS : 0),
    stream,
    payload: block.subarray(index * LARGEST_FRAME_BYTES, (index + 1) * LARGEST_FRAME_BYTES),
  }));
}

/** What a DATA or HEADERS frame carries, without its padding and its priority. */
export function contentOf({ type, flags, payload }: Frame): Buffer {
  const padded = flags & FLAG.PADDED;
  const start = (padded ? 1 : 0) + (type === 'HEADERS' && flags & FLAG.PRIORITY ? 5 : 0);
  if (start > payload.length)
    throw new ConnectionError('FRAME_SIZE_ERROR', `a ${type} frame that is too short for its flags`);
  const end = payload.length - (padded ? payload[0]! : 0);
  if (end < start) throw new ConnectionError('PROTOCOL_ERROR', `a ${type} frame with more padding than room`);
  return payload.subarray(start, end);
}

const HAS_LENGTH: Partial<Record<Frame['type'], (length: number, flags: number) => boolean>> = {
  PRIORITY: (length) => length === 5,
  RST_STREAM: (length) => length === 4,
  SETTINGS: (length, flags) => (flags & FLAG.ACK ? length === 0 : length % 6 === 0),
  PING: (length) => length === 8,
  GOAWAY: (length) => length >= 8,
  WINDOW_UPDATE: (length) => length === 4,
};

/** Throws unless the frame's length and stream suit its type. */
export function checkShape({ type, flags, stream, payload }: Frame): void {
  if (typeof type === 'number') return;
  const forConnection = type === 'SETTINGS' || type === 'PING' || type === 'GOAWAY';
  if (type !== 'WINDOW_UPDATE' && forConnection !== (stream === 0))
    throw new ConnectionError('PROTOCOL_ERROR', `a ${type} frame on stream ${stream}`);
  if (HAS_LENGTH[type]?.(payload.length, flags) === false)
    throw new ConnectionError('FRAME_SIZE_ERROR', `a ${type} frame of ${payload.length} bytes`);
}

/** Cuts a stream of bytes into frames. It keeps less than one frame between calls. */
export class FrameReader {
  #rest: Buffer = Buffer.alloc(0);
  #awaited: Buffer;

  /** `preface` must come before the first frame. */
  constructor(preface: Buffer = Buffer.alloc(0)) {
    this.#awaited = preface;
  }

  *read(chunk: Buffer): Generator<Frame> {
    const matched = Math.min(chunk.length, this.#awaited.length);
    if (matched > 0 && chunk.compare(this.#awaited, 0, matched, 0, matched) !== 0)
      throw new ConnectionError('PROTOCOL_ERROR', 'bytes that are not the HTTP/2 connection preface');
    this.#awaited = this.#awaited.subarray(matched);

    const bytes = this.#rest.length > 0 ? Buffer.concat([this.#rest, chunk]) : chunk;
    let offset = matched;
    while (offset + HEADER_BYTES <= bytes.length) {
      const length = bytes.readUIntBE(offset, 3);
      if (length > LARGEST_FRAME_BYTES)
        throw new ConnectionError('FRAME_SIZE_ERROR', `a frame of ${length} bytes`);
      const end = offset + HEADER_BYTES + length;
      if (end > bytes.length) break;
      yield {
        type: FRAME_TYPES[bytes[offset + 3]!] ?? bytes[offset + 3]!,
        flags: bytes[offset + 4]!,
        stream: bytes.readUInt32BE(offset + 5) & LARGEST_WINDOW,
        payload: bytes.subarray(offset + HEADER_BYTES, end),
      };
      offset = end;
    }
    this.#rest = bytes.subarray(offset);
  }
}
