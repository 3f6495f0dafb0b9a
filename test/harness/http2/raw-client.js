// A client that sends exactly the frames it is told to, valid or not.
import { connect } from 'node:net';
import {
  encodeFrame,
  errorCodeOf,
  FLAG,
  FrameReader,
  headerFrames,
  PREFACE,
} from '../../../dist/harness/http2/frames.js';
import { HeaderBlocks } from '../../../dist/harness/http2/header-blocks.js';
import { encodeHeaders, valueOf } from '../../../dist/harness/http2/hpack.js';

export const frame = (type, stream, payload = [], flags = 0) => ({
  type,
  stream,
  flags,
  payload: Buffer.from(payload),
});

export const GREETING = Buffer.concat([PREFACE, encodeFrame(frame('SETTINGS', 0))]);

export const HEAD = [
  [':method', 'POST'],
  [':scheme', 'http'],
  [':path', '/pluginregistration.Registration/GetInfo'],
  [':authority', 'localhost'],
  ['content-type', 'application/grpc'],
  ['te', 'trailers'],
];

/** One gRPC message of no bytes. */
export const EMPTY_MESSAGE = Buffer.alloc(5);

export function requestFrames({ headers = HEAD, body = EMPTY_MESSAGE, trailers } = {}, stream = 1) {
  return [
    ...headerFrames(stream, encodeHeaders(headers), body === null),
    ...(body === null ? [] : [frame('DATA', stream, body, trailers ? 0 : FLAG.END_STREAM)]),
    ...(trailers ? headerFrames(stream, encodeHeaders(trailers), true) : []),
  ];
}

/** `next(wanted)` gives the next frame that is wanted, with its `headers`, or nothing if the connection ends first. */
export function rawClient(endpoint, greeting = GREETING) {
  const socket = connect(endpoint).on('error', () => {});
  socket.write(greeting);
  const [reader, blocks, inbox] = [new FrameReader(), new HeaderBlocks(), []];
  let wake = () => {};
  socket.on('close', () => wake());
  socket.on('data', (chunk) => {
    for (const received of reader.read(chunk))
      inbox.push({ ...received, headers: blocks.take(received)?.headers });
    wake();
  });
  return {
    socket,
    send: (...frames) =>
      socket.write(Buffer.concat(frames.map((each) => (Buffer.isBuffer(each) ? each : encodeFrame(each))))),
    async next(wanted = () => true) {
      while (inbox.length > 0 || !socket.closed) {
        if (inbox.length === 0) await new Promise((resolve) => (wake = resolve));
        else if (wanted(inbox[0])) return inbox.shift();
        else inbox.shift();
      }
    },
  };
}

/** How a server meets these frames: `served`, an HTTP status, a frame with its error code, or `closed`. */
export async function verdictOn(endpoint, frames, greeting) {
  const client = rawClient(endpoint, greeting);
  client.send(...frames);
  const answer = await client.next((received) => received.headers ?? errorCodeOf(received));
  client.socket.destroy();
  if (!answer) return 'closed';
  if (!answer.headers) return `${answer.type} ${errorCodeOf(answer)}`;
  const status = valueOf(answer.headers, ':status');
  return status === '200' ? 'served' : `HTTP ${status}`;
}
