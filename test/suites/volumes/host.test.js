// No loop device, mount or file stays, however a run ends.
import assert from 'node:assert/strict';
import { existsSync, mkdirSync, readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { attachLoopDevice, loopDevicesOn } from '../../../dist/harness/sandbox/loop-devices.js';
import { pollUntil } from '../../../dist/harness/support/wait.js';
import { kubeproof, reportOf, startKubeproof } from '../../support/cli.js';
import { withoutLoopDevices } from '../../support/loop-devices.js';
import { onMock, watchHost } from './support.js';

const asRoot = { skip: withoutLoopDevices };
const PATIENT = { timeoutMs: 120_000 };

/** Starts a run that hangs with an image mapped, the kubelet's loop device on top, and a local disk mounted. */
async function startStuckRun(t) {
  const host = watchHost(t);
  const only = 'volumes/rbd/block-released,volumes/local/blockfs-path-on-host';
  const args = ['volumes', '--only', only, '--timeout', '10m', ...onMock('rbd-block-never-unmaps')];
  const run = startKubeproof(args, host);
  t.after(() => run.child.kill());
  assert.ok(await pollUntil(() => host.loops.left().length === 3, PATIENT), run.output.stdout);
  return { host, ...run };
}

/** The command is stopped first, so that neither gets to clean up for the other. */
async function killCommandAndWorker({ child, ended }) {
  child.kill('SIGSTOP');
  const children = readFileSync(`/proc/${child.pid}/task/${child.pid}/children`, 'utf8');
  for (const pid of children.trim().split(' ')) process.kill(-Number(pid), 'SIGKILL');
  child.kill('SIGKILL');
  await ended;
}

test('after a pass', asRoot, async (t) => {
  const host = watchHost(t);
  const only = 'volumes/rbd/block-device-after-restart,volumes/local/block*-path-on-host';
  const run = await reportOf(['volumes', '--only', only, ...onMock()], host);
  assert.equal(run.ids('pass').length, 3);
  assert.ok(host.loops.seen().length > 0);
  await host.assertUnchanged();
});

test('after a failure', asRoot, async (t) => {
  const host = watchHost(t);
  const args = [
    '--only',
    'volumes/rbd/block-released',
    '--timeout',
    '3s',
    ...onMock('rbd-block-never-unmaps'),
  ];
  assert.equal((await kubeproof(['volumes', ...args], host)).code, 1);
  await host.assertUnchanged();
});

test('after Ctrl-C', asRoot, async (t) => {
  const { host, child, ended } = await startStuckRun(t);
  child.kill('SIGINT');
  assert.equal((await ended).code, 130);
  await host.assertUnchanged();
});

test('after kill -9 of the command', asRoot, async (t) => {
  const { host, child } = await startStuckRun(t);
  child.kill('SIGKILL');
  await pollUntil(() => readdirSync(host.folder).length === 0, PATIENT);
  await host.assertUnchanged();
});

test('after kill -9 of the command and its worker, and the next run', asRoot, async (t) => {
  const run = await startStuckRun(t);
  await killCommandAndWorker(run);
  assert.equal(run.host.loops.left().length, 3);
  const next = await kubeproof(['run', 'volumes', '--only', 'volumes/local/dir-path-on-host'], run.host);
  assert.equal(next.code, 0, next.stdout);
  await run.host.assertUnchanged();
});

test('after kill -9 of both, and doctor --clean, which leaves alone what is not ours', asRoot, async (t) => {
  const run = await startStuckRun(t);
  const { host } = run;
  await killCommandAndWorker(run);
  const [workspace] = readdirSync(host.folder);
  // Named like a workspace, but with no owner's file.
  const foreign = join(host.folder, `${workspace}-of-someone-else`);
  mkdirSync(foreign);
  writeFileSync(join(foreign, 'disk'), Buffer.alloc(4096));
  const device = await attachLoopDevice(join(foreign, 'disk'));
  const leftOfOurs = () => host.loops.left().filter((file) => !file.startsWith(foreign));

  assert.match((await kubeproof(['doctor'], host)).stdout, /A killed run left/);
  assert.equal(leftOfOurs().length, 3);
  const { code, stdout } = await kubeproof(['doctor', '--clean'], host);
  assert.equal(code, 0, stdout);
  assert.ok(await pollUntil(() => leftOfOurs().length === 0, PATIENT));
  assert.ok(!existsSync(join(host.folder, workspace)));
  assert.deepEqual(await loopDevicesOn(foreign), [{ device, backingFile: join(foreign, 'disk') }]);
  assert.deepEqual(readdirSync(foreign), ['disk']);
});
