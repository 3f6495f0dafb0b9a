import assert from 'node:assert/strict';
import { Duplex } from 'node:stream';
import { test } from 'node:test';
import { setImmediate as turn } from 'node:timers/promises';
import fc from 'fast-check';
import hpack from 'hpack.js';
import { ServerConnection } from '../../../dist/harness/http2/connection.js';
import { encodeFrame, FrameReader, words } from '../../../dist/harness/http2/frames.js';
import { encodeHeaders, HeaderDecoder } from '../../../dist/harness/http2/hpack.js';
import { PROFILE_NAMES } from '../../../dist/harness/http2/profiles.js';
import { frame, GREETING, HEAD, requestFrames } from './raw-client.js';

const RUNS = { seed: 9113, numRuns: 1000 };

const bytes = (maxLength) => fc.uint8Array({ maxLength, size: 'max' }).map((array) => Buffer.from(array));
const text = (maxLength) => bytes(maxLength).map((buffer) => buffer.toString('latin1'));
const cuts = fc.array(fc.nat(), { maxLength: 6 });
const stream = fc.constantFrom(0, 1, 1, 1, 2, 3, 3, 5);
const header = fc.tuple(
  fc.oneof(text(8), fc.constantFrom(...HEAD.map(([name]) => name), 'constructor')),
  text(300),
);
const payload = fc.oneof(
  bytes(12),
  fc.nat().map((number) => words(number)),
  fc.array(header, { maxLength: 3 }).map((extra) => encodeHeaders([...HEAD, ...extra])),
);
const frames = fc
  .array(
    fc.oneof(
      fc.record({
        type: fc.nat(11),
        flags: fc.oneof(fc.constantFrom(0, 1, 4, 5), fc.nat(255)),
        stream,
        payload,
      }),
      fc.constantFrom(1, 3, 5).map((id) => requestFrames({}, id)),
      fc.constantFrom(1, 3, 5).map((id) => requestFrames({}, id)[0]),
    ),
  )
  .map((list) => list.flat());

function cut(whole, places) {
  const ends = [...places.map((place) => place % (whole.length + 1)).toSorted((a, b) => a - b), whole.length];
  return ends.map((end, index) => whole.subarray(ends[index - 1] ?? 0, end));
}

/** Feeds a connection, hangs up, and gives what came back. An error in the server is thrown from here. */
async function converse(chunks, profile) {
  const [written, signals, events] = [[], [], []];
  const socket = new Duplex({ read() {}, write: (chunk, _, done) => done(void written.push(chunk)) });
  const handle = async ({ body, signal }) => {
    signals.push(signal);
    await body;
    signals.splice(signals.indexOf(signal), 1);
    return { headers: [[':status', '200']], body: Buffer.alloc(3) };
  };
  new ServerConnection(socket, { profile, handle, emit: (event) => events.push(event) });
  for (const chunk of chunks) socket.emit('data', chunk);
  await turn();
  socket.destroy();
  await turn();
  assert.ok(
    signals.every((signal) => signal.aborted),
    'a handler was left waiting',
  );
  return { events, sent: [...new FrameReader().read(Buffer.concat(written))] };
}

const profiles = fc.constantFrom(...PROFILE_NAMES);

test('after any frames, cut anywhere, the server answers a PING or has sent a GOAWAY', async () => {
  const sentinel = frame('PING', 0, 'sentinel');
  const property = fc.asyncProperty(frames, cuts, profiles, async (list, places, profile) => {
    const whole = Buffer.concat([GREETING, ...[...list, sentinel].map(encodeFrame)]);
    const { sent } = await converse(cut(whole, places), profile);
    const answered = sent.some(({ type, payload }) => type === 'PING' && payload.equals(sentinel.payload));
    assert.notEqual(answered, sent.at(-1).type === 'GOAWAY');
  });
  await fc.assert(property, RUNS);
});

test('a conversation that is damaged and cut short ends with its connection', async () => {
  const damage = fc.array(fc.tuple(fc.nat(), fc.nat(255)), { maxLength: 4 });
  const property = fc.asyncProperty(
    frames,
    damage,
    fc.nat(),
    profiles,
    async (list, changes, end, profile) => {
      const whole = Buffer.concat([...requestFrames(), ...list].map(encodeFrame));
      for (const [place, byte] of changes) whole[place % whole.length] = byte;
      const { events } = await converse([GREETING, cut(whole, [end])[0]], profile);
      assert.equal(events.at(-1).type, 'close');
    },
  );
  await fc.assert(property, RUNS);
});

test('frames read the same however the bytes are cut', () => {
  const property = fc.property(frames, cuts, (list, places) => {
    const [whole, reader] = [Buffer.concat(list.map(encodeFrame)), new FrameReader()];
    const read = cut(whole, places).flatMap((chunk) => [...reader.read(chunk)]);
    assert.deepEqual(read.map(encodeFrame), list.map(encodeFrame));
  });
  fc.assert(property, RUNS);
});

test('random bytes are a header list or a COMPRESSION_ERROR', () => {
  const property = fc.property(bytes(40), (block) => {
    try {
      assert.ok(
        new HeaderDecoder()
          .decode(block)
          .flat()
          .every((part) => typeof part === 'string'),
      );
    } catch (error) {
      assert.equal(error.code, 'COMPRESSION_ERROR');
    }
  });
  fc.assert(property, RUNS);
});

test('header lists survive our plain encoding, and a compressor with tables and Huffman codes', () => {
  const field = fc.tuple(
    fc.stringMatching(/^[a-c]{1,2}$/),
    fc.string({ minLength: 1, maxLength: 900, size: 'max' }),
  );
  const property = fc.property(
    fc.array(header),
    fc.array(fc.array(field, { minLength: 1 })),
    (plain, lists) => {
      const decoder = new HeaderDecoder();
      assert.deepEqual(decoder.decode(encodeHeaders(plain)), plain);
      const compressor = hpack.compressor.create({ table: { maxSize: 4096 } });
      for (const list of [...lists, ...lists]) {
        compressor.write(list.map(([name, value]) => ({ name, value })));
        assert.deepEqual(decoder.decode(compressor.read()), list);
      }
    },
  );
  fc.assert(property, { ...RUNS, numRuns: 50 });
});
