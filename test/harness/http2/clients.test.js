import assert from 'node:assert/strict';
import { existsSync } from 'node:fs';
import { test } from 'node:test';
import { promisify } from 'node:util';
import { create, fromBinary, toBinary } from '@bufbuild/protobuf';
import { Client, credentials } from '@grpc/grpc-js';
import { GrpcChannel } from '../../../dist/harness/grpc/channel.js';
import { serveGrpc } from '../../../dist/harness/grpc/server.js';
import { GrpcError } from '../../../dist/harness/grpc/status.js';
import { PROFILE_NAMES } from '../../../dist/harness/http2/profiles.js';
import { Registration } from '../../../dist/harness/protocol/generated/registration_pb.js';
import { HEAD, rawClient, requestFrames } from './raw-client.js';
import { serve } from './serve.js';

const { getInfo, notifyRegistrationStatus } = Registration.method;
const DEADLINE = { timeoutMs: 60_000 };
const LARGE = 'x'.repeat(3_000_000);

function grpcJs(t, { path }) {
  const client = new Client(`unix://${path}`, credentials.createInsecure());
  t.after(() => client.close());
  return (method, request) =>
    promisify(client.makeUnaryRequest.bind(client))(
      `/${Registration.typeName}/${method.name}`,
      (message) => Buffer.from(toBinary(method.input, create(method.input, message))),
      (bytes) => fromBinary(method.output, bytes),
      request,
    );
}

for (const profile of PROFILE_NAMES) {
  test(`grpc-js sends and gets large messages and statuses, with no flaw, on the ${profile} profile`, async (t) => {
    const { endpoint, events } = await serve(t, {
      profile,
      getInfo: () => ({ name: LARGE }),
      notifyRegistrationStatus({ error }) {
        throw new GrpcError('NOT_FOUND', `${error.length} bytes, 100% é`);
      },
    });
    const call = grpcJs(t, endpoint);
    for (const { name } of await Promise.all([call(getInfo, {}), call(getInfo, {})]))
      assert.ok(name === LARGE);
    await assert.rejects(call(notifyRegistrationStatus, { error: LARGE }), {
      code: 5,
      details: '3000000 bytes, 100% é',
    });
    assert.deepEqual(
      events.filter(({ type }) => type === 'flaw' || type === 'refusal'),
      [],
    );
  });
}

test('a thousand calls at once each get their own answer', async (t) => {
  const { endpoint } = await serve(t, {
    notifyRegistrationStatus({ error }) {
      throw new GrpcError('ABORTED', error);
    },
  });
  const channel = new GrpcChannel(endpoint);
  t.after(() => channel.close());
  const texts = Array.from({ length: 1000 }, (_, index) => `call ${index}`);
  const replies = await Promise.all(
    texts.map((error) => channel.call(notifyRegistrationStatus, { error }, DEADLINE)),
  );
  assert.deepEqual(
    replies.map(({ message }) => message),
    texts,
  );
});

test('an unknown method is answered before its request ends', async (t) => {
  const client = rawClient((await serve(t)).endpoint);
  client.send(requestFrames({ headers: HEAD.with(2, [':path', '/no.Such/Method']) })[0]);
  const { headers } = await client.next((frame) => frame.headers);
  assert.equal(Object.fromEntries(headers)['grpc-status'], '12');
  assert.equal((await client.next()).type, 'RST_STREAM');
});

test('close removes the socket, and may be called twice', async (t) => {
  const server = await serve(t);
  await Promise.all([server.close(), server.close()]);
  assert.equal(existsSync(server.endpoint.path), false);
});

test('port 0 gives a free port', async (t) => {
  const server = await serveGrpc({ host: '127.0.0.1', port: 0 }, []);
  t.after(() => server.close());
  assert.equal((await new GrpcChannel(server.endpoint).call(getInfo, {}, DEADLINE)).code, 'UNIMPLEMENTED');
});
