import assert from 'node:assert/strict';
import { once } from 'node:events';
import { test } from 'node:test';
import {
  encodeSettings,
  FLAG,
  headerFrames,
  PREFACE,
  SETTING,
  words,
} from '../../../dist/harness/http2/frames.js';
import { encodeHeaders } from '../../../dist/harness/http2/hpack.js';
import { LIMITS } from '../../../dist/harness/http2/limits.js';
import { EMPTY_MESSAGE, frame, HEAD, rawClient, requestFrames, verdictOn } from './raw-client.js';
import { serve } from './serve.js';

const { ACK, END_HEADERS, END_STREAM, PADDED, PRIORITY } = FLAG;
const BLOCK = encodeHeaders(HEAD);
const OPEN = frame('HEADERS', 1, BLOCK, END_HEADERS);
const BODY = frame('DATA', 1, EMPTY_MESSAGE, END_STREAM);
const block = (...bytes) => frame('HEADERS', 1, bytes, END_HEADERS);
const setting = (id, value) => frame('SETTINGS', 0, encodeSettings([[id, value]]));
const repeat = (count, make) => Array.from({ length: count }, (_, index) => make(index));

/** One field of 4 KB in the table, and then a byte for each use of it. */
const SWELLING = [0x40, ...encodeHeaders([['a', 'b'.repeat(4000)]]).subarray(1), ...Buffer.alloc(300, 0xbe)];

const CASES = {
  served: {
    'padding and a priority': [
      frame('HEADERS', 1, [2, 0, 0, 0, 0, 16, ...BLOCK, 0, 0], END_HEADERS | PADDED | PRIORITY),
      frame('DATA', 1, [3, ...EMPTY_MESSAGE, 0, 0, 0], END_STREAM | PADDED),
    ],
    'a block cut after each byte': [
      frame('HEADERS', 1),
      ...[...BLOCK].map((byte) => frame('CONTINUATION', 1, [byte])),
      frame('CONTINUATION', 1, [], END_HEADERS),
      BODY,
    ],
    'a table size update first': [block(0x20, ...BLOCK), BODY],
    'unknown frames and settings': [frame(0x42, 7, [1]), setting(0x99, 1), OPEN, BODY],
    'a priority for an idle stream': [frame('PRIORITY', 9, [0, 0, 0, 0, 1]), OPEN, BODY],
    'frames for a cancelled stream': [OPEN, frame('RST_STREAM', 1, words(8)), BODY, ...requestFrames({}, 3)],
  },
  'GOAWAY PROTOCOL_ERROR': {
    'DATA on stream 0': [frame('DATA', 0)],
    'DATA on an idle stream': [BODY],
    'a request on an even stream': requestFrames({}, 2),
    'a request on a lower stream': [{ ...OPEN, stream: 3 }, OPEN],
    'SETTINGS on a stream': [frame('SETTINGS', 1)],
    'a stray CONTINUATION': [frame('CONTINUATION', 1, BLOCK, END_HEADERS)],
    'a frame within a block': [frame('HEADERS', 1, BLOCK), frame('PING', 0, Buffer.alloc(8))],
    'too much padding': [OPEN, frame('DATA', 1, [2, 0], PADDED)],
    'a PUSH_PROMISE': [OPEN, frame('PUSH_PROMISE', 1, words(2), END_HEADERS)],
    'a small largest frame': [setting(SETTING.MAX_FRAME_SIZE, 100)],
    'a window update of nothing': [frame('WINDOW_UPDATE', 0, words(0))],
  },
  'GOAWAY FRAME_SIZE_ERROR': {
    'a frame above 16 KiB': [OPEN, frame('DATA', 1, Buffer.alloc(16_385))],
    'a short PING': [frame('PING', 0, [1])],
    'an acknowledgement with settings': [{ ...setting(1, 1), flags: ACK }],
  },
  'GOAWAY FLOW_CONTROL_ERROR': {
    'a window above 2^31': [frame('WINDOW_UPDATE', 0, words(2 ** 31 - 1))],
    'an initial window above 2^31': [setting(SETTING.INITIAL_WINDOW_SIZE, 2 ** 31)],
  },
  'GOAWAY COMPRESSION_ERROR': {
    'an index beyond the table': [block(0xbe)],
    'a late table size update': [block(0x82, 0x20)],
    'a string that is cut short': [block(0, 5, 97)],
  },
  'GOAWAY ENHANCE_YOUR_CALM': {
    'a list that swells': [block(...SWELLING)],
    'a huge block': headerFrames(1, Buffer.alloc(LIMITS.headerListBytes + 1), false),
    'too many CONTINUATION frames': [
      frame('HEADERS', 1),
      ...repeat(LIMITS.framesInHeaderBlock, () => frame('CONTINUATION', 1)),
    ],
  },
  'RST_STREAM STREAM_CLOSED': { 'DATA after the end': [OPEN, BODY, BODY] },
  'RST_STREAM PROTOCOL_ERROR': { 'trailers that do not end the stream': [OPEN, OPEN] },
  'RST_STREAM FLOW_CONTROL_ERROR': {
    'a stream window above 2^31': [OPEN, frame('WINDOW_UPDATE', 1, words(2 ** 31 - 1))],
  },
  'RST_STREAM REFUSED_STREAM': {
    'too many streams': repeat(LIMITS.concurrentStreams + 1, (index) => ({ ...OPEN, stream: 2 * index + 1 })),
  },
  'RST_STREAM ENHANCE_YOUR_CALM': {
    'too large a body': [
      OPEN,
      ...Array(LIMITS.unfinishedBodyBytes / 16_384 + 1).fill(frame('DATA', 1, Buffer.alloc(16_384))),
    ],
  },
};

for (const [verdict, cases] of Object.entries(CASES)) {
  for (const [name, frames] of Object.entries(cases)) {
    test(`${name}: ${verdict}`, async (t) => {
      assert.equal(await verdictOn((await serve(t)).endpoint, frames), verdict);
    });
  }
}

test('a connection must open with the preface and settings', async (t) => {
  const { endpoint } = await serve(t);
  assert.equal(await verdictOn(endpoint, [], 'GET / HTTP/1.1\r\n\r\n'), 'GOAWAY PROTOCOL_ERROR');
  assert.equal(await verdictOn(endpoint, [OPEN], PREFACE), 'GOAWAY PROTOCOL_ERROR');
});

test('a response never outruns the window of its stream or of the connection', async (t) => {
  const { endpoint } = await serve(t, { getInfo: () => ({ name: 'n'.repeat(100_000) }) });
  const client = rawClient(endpoint);
  let received = 0;
  const receivedAfter = async (...frames) => {
    client.send(...frames, frame('PING', 0, Buffer.alloc(8)));
    await client.next(({ type, payload }) => {
      if (type === 'DATA') received += payload.length;
      return type === 'PING';
    });
    return received;
  };
  client.send(setting(SETTING.INITIAL_WINDOW_SIZE, 0), OPEN, BODY);
  await client.next(({ headers }) => headers);
  assert.equal(await receivedAfter(), 0);
  assert.equal(await receivedAfter(setting(SETTING.INITIAL_WINDOW_SIZE, 10)), 10);
  assert.equal(
    await receivedAfter(setting(SETTING.INITIAL_WINDOW_SIZE, 0), frame('WINDOW_UPDATE', 1, words(13))),
    13,
  );
  assert.equal(await receivedAfter(frame('WINDOW_UPDATE', 1, words(200_000))), 65_535);
  assert.equal(await receivedAfter(frame('WINDOW_UPDATE', 0, words(200_000))), 100_009);
});

for (const [name, leave] of Object.entries({
  'a reset': (client) => client.send(frame('RST_STREAM', 1, words(8))),
  'a dropped connection': (client) => client.socket.destroy(),
})) {
  test(`${name} aborts the handler's signal`, async (t) => {
    let tell;
    const aborted = new Promise((resolve) => (tell = resolve));
    const { endpoint } = await serve(t, {
      async getInfo(_, { signal }) {
        leave(client);
        await once(signal, 'abort');
        tell(signal.aborted);
        return {};
      },
    });
    const client = rawClient(endpoint);
    client.send(OPEN, BODY);
    assert.equal(await aborted, true);
  });
}
