import assert from 'node:assert/strict';
import { once } from 'node:events';
import { chmodSync, mkdtempSync, readFileSync, rmSync } from 'node:fs';
import { connect, createServer } from 'node:net';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { pathToFileURL } from 'node:url';
import { buildSync } from 'esbuild';
import { GrpcChannel } from '../../../dist/harness/grpc/channel.js';
import { launch } from '../../../dist/harness/process/launch.js';
import { CSI_METHODS } from '../../../dist/harness/protocol/csi.js';
import { once as lazily } from '../../../dist/harness/support/pool.js';
import { pollUntil } from '../../../dist/harness/support/wait.js';
import { awaitReady } from '../../../dist/suites/csi/client/readiness.js';
import { built, scratch } from '../../support/cli.js';

const PROGRAM = [process.execPath, built('fakes/csi-driver/main.js')];

/** What follows the options to launch the mock driver. */
export const launchedMock = (...flags) => ['--', ...PROGRAM, '--state={dir}', ...flags];

/** Unbundled, it would spend most of each test's time on loading. */
const bundledScript = lazily(() => {
  const bundles = mkdtempSync(join(tmpdir(), 'kp-scripted-'));
  process.on('exit', () => rmSync(bundles, { recursive: true }));
  chmodSync(bundles, 0o755);
  const outfile = join(bundles, 'scripted-driver.mjs');
  buildSync({
    entryPoints: [built('../test/suites/csi/scripted-driver.js')],
    outfile,
    bundle: true,
    platform: 'node',
    format: 'esm',
    // The mock loads execa from beside that file.
    define: { 'import.meta.url': JSON.stringify(pathToFileURL(built('harness/process/launch.js')).href) },
    banner: { js: "const require = process.getBuiltinModule('node:module').createRequire(import.meta.url);" },
  });
  return outfile;
});

/** The mock with a layer around its calls, as source: `({ rpc, request, mock, fs }, next) => reply`. */
export const scripted = (layer) => [process.execPath, bundledScript(), layer];

export const launchedScript = (layer, ...flags) => ['--', ...scripted(layer), '--state={dir}', ...flags];

export const until = async (what) =>
  assert.ok(await pollUntil(what, { timeoutMs: 60_000 }), `timed out: ${what}`);

export const only = (...ids) => ids.map((id) => `--only=csi/${id}`);

/** A mock driver that runs before kubeproof does. With `apart`, it has a mount namespace of its own. */
export async function runningMock(t, flags = [], { apart = false, program = PROGRAM } = {}) {
  let driver;
  t.after(() => driver?.kill());
  const folder = scratch(t);
  const path = join(folder, 'csi.sock');
  const unshare = apart ? ['unshare', '--mount', '--propagation=private'] : [];
  driver = await launch([...unshare, ...program, `--state=${folder}/state`, ...flags], {
    env: { CSI_ENDPOINT: `unix://${path}` },
  });
  const channel = new GrpcChannel({ path });
  t.after(() => channel.close());
  await awaitReady(channel, { listenMs: 60_000, readyMs: 60_000 });
  return {
    folder,
    path,
    pid: driver.child.pid,
    call: (rpc, request) => channel.call(CSI_METHODS[rpc], request, { timeoutMs: 60_000 }),
    /** The names of the volumes that it has. */
    volumes: () =>
      JSON.parse(readFileSync(join(folder, 'state/state.json'), 'utf8')).volumes.$map.map(
        ([, { name }]) => name,
      ),
  };
}

/** Passes a TCP port of the loopback on to a running mock, and gives that port. */
export async function tcpPortTo(t, { path }) {
  const proxy = createServer((socket) => {
    const onward = connect(path).on('error', () => {});
    socket
      .on('error', () => {})
      .pipe(onward)
      .pipe(socket);
  }).listen(0, '127.0.0.1');
  t.after(() => proxy.close());
  await once(proxy, 'listening');
  return proxy.address().port;
}
