import assert from 'node:assert/strict';
import { existsSync, mkdirSync, statSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { runTool } from '../../../dist/harness/process/run-command.js';
import {
  attachedLoopDevices,
  attachLoopDevice,
  detachLoopDevicesOn,
  deviceNumbers,
  loopDevicesOn,
} from '../../../dist/harness/sandbox/loop-devices.js';
import { createWorkspace, releaseWorkspace } from '../../../dist/harness/sandbox/workspace.js';
import { allReleased, withoutLoopDevices } from '../../support/loop-devices.js';

const skip = withoutLoopDevices;

function workspaceWithDisk(t) {
  const workspace = createWorkspace();
  t.after(() => releaseWorkspace(workspace));
  const disk = join(workspace, 'disk');
  writeFileSync(disk, Buffer.alloc(4096));
  return { workspace, disk };
}

/** Binds `file` elsewhere and attaches it there, in a mount namespace that then ends. */
async function attachThroughLostMount(workspace, file) {
  const script =
    'touch "$2" && mount --bind "$1" "$2" && mount -o remount,bind,dev "$2" && losetup -f --show "$2"';
  return (
    await runTool(['unshare', '--mount', 'sh', '-c', script, 'sh', file, join(workspace, 'bound')])
  ).trim();
}

test('device numbers are split as the kernel joins them', () => {
  assert.equal(deviceNumbers(0x703n), '7:3');
  assert.equal(deviceNumbers(0x10072cn), '7:300');
  assert.equal(deviceNumbers(0x10305n), '259:5');
});

test('a loop device on top of a loop device is released, though its name is lost', { skip }, async (t) => {
  const { workspace, disk } = workspaceWithDisk(t);
  const lower = await attachLoopDevice(disk);
  mkdirSync(join(workspace, 'dev'));
  const node = join(workspace, 'dev', 'disk');
  await runTool(['mknod', node, 'b', ...deviceNumbers(statSync(lower, { bigint: true }).rdev).split(':')]);
  const upper = await attachThroughLostMount(workspace, node);
  const devices = (await loopDevicesOn(workspace)).map(({ device }) => device);
  assert.deepEqual(new Set(devices), new Set([lower, upper]));

  const released = allReleased(devices);
  assert.deepEqual(await releaseWorkspace(workspace), []);
  assert.ok(await released());
  assert.ok(!existsSync(workspace));
});

test("another folder's loop devices stay, with a name or without", { skip }, async (t) => {
  const ours = workspaceWithDisk(t);
  const theirs = workspaceWithDisk(t);
  const named = await attachLoopDevice(theirs.disk);
  await attachThroughLostMount(theirs.workspace, theirs.disk);
  await attachThroughLostMount(ours.workspace, ours.disk);
  await detachLoopDevicesOn(ours.workspace, named);
  await releaseWorkspace(ours.workspace);
  assert.equal((await loopDevicesOn(theirs.workspace)).length, 2);
  assert.equal(attachedLoopDevices().find(({ device }) => device === named).backingFile, theirs.disk);
});
