// Our client against another implementation's server.
import assert from 'node:assert/strict';
import { once } from 'node:events';
import { createServer } from 'node:net';
import { join } from 'node:path';
import { test } from 'node:test';
import { promisify } from 'node:util';
import { create, fromBinary, toBinary } from '@bufbuild/protobuf';
import { Server, ServerCredentials, status } from '@grpc/grpc-js';
import { GrpcChannel } from '../../../dist/harness/grpc/channel.js';
import { encodeFrame, FrameReader, headerFrames, PREFACE } from '../../../dist/harness/http2/frames.js';
import { encodeHeaders } from '../../../dist/harness/http2/hpack.js';
import { CSI_METHODS } from '../../../dist/harness/protocol/csi.js';
import { scratch } from '../../support/cli.js';

/** Serves one method with grpc-js, and returns a function that calls it. */
async function served(t, method, handler, options) {
  const server = new Server(options);
  server.register(
    `/${method.parent.typeName}/${method.name}`,
    handler,
    (message) => Buffer.from(toBinary(method.output, create(method.output, message))),
    (bytes) => fromBinary(method.input, bytes),
    method.methodKind === 'unary' ? 'unary' : 'serverStream',
  );
  const path = join(scratch(t), 'grpc.sock');
  await promisify(server.bindAsync.bind(server))(`unix://${path}`, ServerCredentials.createInsecure());
  const channel = new GrpcChannel({ path });
  t.after(() => [channel.close(), server.forceShutdown()]);
  return {
    server,
    call: (request, limits) => channel.call(method, request, { timeoutMs: 60_000, ...limits }),
  };
}

test('a large request and its reply arrive whole', async (t) => {
  const { call } = await served(t, CSI_METHODS.CreateVolume, ({ request }, answer) =>
    answer(null, { volume: { volumeId: request.name } }),
  );
  const name = 'é'.repeat(1_000_000);
  assert.ok((await call({ name })).messages[0].volume.volumeId === name);
});

test('every status comes with its name and its message', async (t) => {
  const message = '100% of 卷\nfailed';
  const { call } = await served(t, CSI_METHODS.DeleteVolume, ({ request }, answer) =>
    answer({ code: Number(request.volumeId), details: message }),
  );
  for (let code = 1; code <= 16; code++) {
    const reply = await call({ volumeId: String(code) });
    assert.deepEqual([reply.code, reply.message], [status[code], message]);
  }
});

test('a status message that starts or ends with a space is not lost', async (t) => {
  const path = join(scratch(t), 'grpc.sock');
  const trailers = encodeHeaders([
    [':status', '200'],
    ['grpc-status', '3'],
    ['grpc-message', ' is no source: '],
  ]);
  const server = createServer((socket) => {
    const reader = new FrameReader(PREFACE);
    socket.write(encodeFrame({ type: 'SETTINGS', flags: 0, stream: 0, payload: Buffer.alloc(0) }));
    socket
      .on('error', () => {})
      .on('data', (chunk) => {
        for (const { type, stream } of reader.read(chunk))
          if (type === 'DATA') socket.end(encodeFrame(headerFrames(stream, trailers, true)[0]));
      });
  }).listen(path);
  t.after(() => server.close());
  await once(server, 'listening');
  const reply = await new GrpcChannel({ path }).call(CSI_METHODS.Probe, {}, { timeoutMs: 60_000 });
  assert.deepEqual([reply.code, reply.message], ['INVALID_ARGUMENT', ' is no source: ']);
});

test("calls wait for a server's one stream, and outlive its retiring a connection", async (t) => {
  const options = {
    'grpc.max_concurrent_streams': 1,
    'grpc.max_connection_age_ms': 50,
    'grpc.max_connection_age_grace_ms': 60_000,
  };
  const { call } = await served(
    t,
    CSI_METHODS.CreateVolume,
    ({ request }, answer) => setTimeout(() => answer(null, { volume: { volumeId: request.name } }), 20),
    options,
  );
  const insist = async (name) => {
    const reply = await call({ name });
    return reply.message.includes('REFUSED_STREAM')
      ? insist(name)
      : (reply.messages?.[0].volume.volumeId ?? reply.message);
  };
  const names = Array.from({ length: 10 }, (_, index) => String(index));
  assert.deepEqual(await Promise.all(names.map(insist)), names);
});

test('a stream gives all of its messages, and is cut off past a limit', async (t) => {
  const { call } = await served(t, CSI_METHODS.GetMetadataAllocated, (stream) => {
    for (let count = 1n; count <= 100n; count++) stream.write({ volumeCapacityBytes: count });
    stream.end();
  });
  const { messages } = await call({});
  assert.deepEqual([messages.length, messages.at(-1).volumeCapacityBytes], [100, 100n]);
  assert.equal((await call({}, { mostBytes: 50 })).broken, 'garbage');
});

test('silence and a server that goes away are not taken for a status', async (t) => {
  const { call, server } = await served(t, CSI_METHODS.Probe, () => {});
  assert.equal((await call({}, { timeoutMs: 50 })).broken, 'timeout');
  const cutOff = call({});
  server.forceShutdown();
  assert.match((await cutOff).broken, /^(dropped|refused)$/);
});
