import assert from 'node:assert/strict';
import { execFileSync } from 'node:child_process';
import { once } from 'node:events';
import { connect, createServer } from 'node:net';
import { test } from 'node:test';
import { PROFILE_NAMES } from '../../../dist/harness/http2/profiles.js';
import { RULES } from '../../../dist/harness/http2/rules.js';
import { launch } from '../../../dist/harness/process/launch.js';
import { findProgram } from '../../../dist/harness/process/run-command.js';
import { pollUntil } from '../../../dist/harness/support/wait.js';
import { scratch } from '../../support/cli.js';
import { requestFrames, verdictOn } from './raw-client.js';
import { REQUESTS } from './requests.js';
import { serve } from './serve.js';

const show = (request) => JSON.stringify(request).slice(0, 400);

for (const profile of PROFILE_NAMES) {
  test(`the ${profile} profile meets each request as the real server did`, async (t) => {
    const { endpoint } = await serve(t, { profile });
    for (const { request, verdicts } of REQUESTS.filter(({ verdicts }) => verdicts[profile]))
      assert.equal(await verdictOn(endpoint, requestFrames(request)), verdicts[profile], show(request));
  });
}

test('each request is found to break its rule, and a valid one none', async (t) => {
  const { endpoint, events } = await serve(t);
  const cases = [...REQUESTS, { request: { body: Buffer.of(0, 0, 0, 0, 9) }, rule: 'grpc-messages' }];
  for (const { request, rule } of cases) {
    events.length = 0;
    await verdictOn(endpoint, requestFrames(request));
    const broken = events.filter(({ type }) => type === 'flaw').map((flaw) => flaw.rule);
    assert.ok(rule ? broken.includes(rule) : broken.length === 0, `${broken.join()} for ${show(request)}`);
  }
  const untried = Object.keys(RULES).filter((name) => !cases.some(({ rule }) => rule === name));
  assert.deepEqual(untried, []);
});

async function freePort() {
  const server = createServer().listen(0, '127.0.0.1');
  await once(server, 'listening');
  const { port } = server.address();
  await once(server.close(), 'close');
  return port;
}

const nghttpd = findProgram('nghttpd');
const minorVersion =
  nghttpd && Number(/\/1\.(\d+)/.exec(execFileSync(nghttpd, ['--version'], { encoding: 'utf8' }))?.[1]);

test(
  'a live nghttpd meets each request as the profile does',
  {
    skip:
      !(nghttpd && minorVersion <= 61) && 'needs nghttpd 1.61 or older, whose refusals the profile copies',
  },
  async (t) => {
    const real = { host: '127.0.0.1', port: await freePort() };
    const options = ['--no-tls', '--echo-upload', `--address=${real.host}`, `--htdocs=${scratch(t)}`];
    const server = await launch([nghttpd, ...options, String(real.port)]);
    t.after(() => server.kill());
    const listens = () => once(connect(real).end().resume(), 'close').catch(() => false);
    assert.ok(await pollUntil(listens, { timeoutMs: 30_000 }), server.log.tail().join('\n'));

    const { endpoint } = await serve(t, { profile: 'nghttp2' });
    for (const { request } of REQUESTS) {
      const frames = requestFrames(request);
      // A 404 comes from nghttpd's file server, after the library has taken the request.
      const verdict = (await verdictOn(real, frames)).replace('HTTP 404', 'served');
      assert.equal(await verdictOn(endpoint, frames), verdict, show(request));
    }
  },
);
