// What real Ceph cannot show without its kernel module, and what is the fake's own.
import assert from 'node:assert/strict';
import { existsSync, readFileSync, statSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { runCommand } from '../../../dist/harness/process/run-command.js';
import { attachLoopDevice, loopDevicesOn } from '../../../dist/harness/sandbox/loop-devices.js';
import { pollUntil } from '../../../dist/harness/support/wait.js';
import { allReleased, withoutLoopDevices } from '../../support/loop-devices.js';
import { fakeCluster, KEY, LOGIN, MONITOR } from './support.js';

const asRoot = { skip: withoutLoopDevices };

test('each call is recorded with its node, image, monitors and reply', async (t) => {
  const events = [];
  const { ceph, addNode } = fakeCluster(t, { onEvent: (call) => events.push(call) });
  const [one, two] = [await addNode({ node: 'one' }), await addNode({ node: 'two' })];
  await one.run(`create 'kube/a $(b)' -s 1 ${LOGIN}`);
  assert.equal((await two.run(`ls kube ${LOGIN}`)).stdout, 'a $(b)\n');
  assert.deepEqual(
    ceph.calls.map(({ node, command, image, monitors, reply }) => [
      node,
      command,
      image,
      monitors,
      reply.status,
    ]),
    [
      ['one', 'create', 'kube/a $(b)', [MONITOR], 0],
      ['two', 'list', undefined, [MONITOR], 0],
    ],
  );
  assert.deepEqual(events, ceph.calls);
});

test('a call to a dead monitor hangs, holds up no other, and ends when the node closes', async (t) => {
  const { ceph, addNode } = fakeCluster(t);
  const node = await addNode();
  const hanging = node.run(`ls --id kube -m 127.0.0.1:9 --key=${KEY}`);
  await pollUntil(() => ceph.calls[0], { timeoutMs: 30_000 });
  assert.equal((await node.run(`ls ${LOGIN}`)).code, 0);
  assert.equal(ceph.calls[0].reply, undefined);
  await node.close();
  assert.equal((await hanging).code, 110);
});

test('a command that the fake lacks is an error, and so is every module but rbd', async (t) => {
  const node = await fakeCluster(t).addNode();
  const { code, stderr } = await node.run(`snap ls kube/a ${LOGIN}`);
  assert.deepEqual([code, stderr], [1, "error: unknown option 'snap'\n"]);
  const modprobe = async (module) => (await runCommand([join(node.bin, 'modprobe'), module])).code;
  assert.deepEqual([await modprobe('rbd'), await modprobe('nbd')], [0, 1]);
});

test(
  'a mapped image is a device, an entry in /sys/bus and a watcher, until it is unmapped',
  asRoot,
  async (t) => {
    const { ceph, addNode } = fakeCluster(t);
    const [one, two] = [await addNode({ address: '192.0.2.1' }), await addNode()];
    const image = ceph.createImage('kube', 'a', 2 ** 20);
    writeFileSync(image.file, 'content', { flag: 'r+' });
    assert.equal((await one.run(`map kube/a ${LOGIN}`)).stdout, '/dev/rbd0\n');

    const [{ device }] = await loopDevicesOn(image.file);
    assert.equal(statSync(join(one.dev, 'rbd0')).rdev, statSync(device).rdev);
    assert.match(readFileSync(device, 'latin1'), /^content/);
    assert.equal(readFileSync(join(one.bus, 'rbd/devices/0/name'), 'utf8'), 'a\n');
    assert.match((await one.run('showmapped')).stdout, /^0 +kube +a +- +\/dev\/rbd0$/m);
    assert.equal((await two.run('showmapped')).stdout, '');
    assert.match((await two.run(`status kube/a ${LOGIN}`)).stdout, /watcher=192\.0\.2\.1:0/);
    assert.equal((await two.run(`rm kube/a ${LOGIN}`)).code, 16);
    assert.equal((await two.run('unmap /dev/rbd0')).code, 22);

    const released = allReleased([device]);
    assert.equal((await one.run('unmap /dev/rbd0')).code, 0);
    assert.ok(await released());
    assert.ok(!existsSync(join(one.dev, 'rbd0')) && !existsSync(join(one.bus, 'rbd/devices/0')));
    assert.equal((await two.run(`status kube/a ${LOGIN}`)).stdout, 'Watchers: none\n');
    assert.equal((await one.run(`map kube/missing ${LOGIN}`)).code, 2);
  },
);

test('maps at the same time get their own numbers, and a read-only one does not watch', asRoot, async (t) => {
  const { ceph, addNode } = fakeCluster(t);
  const node = await addNode();
  const image = ceph.createImage('kube', 'a', 2 ** 20);
  const maps = await Promise.all(
    ['', '--read-only', '-o ro'].map((flag) => node.run(`map kube/a ${flag} ${LOGIN}`)),
  );
  assert.deepEqual(maps.map(({ stdout }) => stdout).toSorted(), [
    '/dev/rbd0\n',
    '/dev/rbd1\n',
    '/dev/rbd2\n',
  ]);
  assert.equal(image.watchers.size, 1);
});

test('a device that is held open is unmapped only by force', asRoot, async (t) => {
  const { ceph, addNode } = fakeCluster(t);
  const node = await addNode();
  ceph.createImage('kube', 'a', 2 ** 20);
  await node.run(`map kube/a ${LOGIN}`);
  const device = join(node.dev, 'rbd0');
  const onTop = await attachLoopDevice(device).catch(() => undefined);
  if (!onTop) return t.skip('the folder for temporary files does not allow devices');
  const released = allReleased([onTop]);
  assert.equal((await node.run('unmap kube/a')).code, 16);
  assert.equal((await node.run('unmap kube/a -o force')).code, 0);
  assert.ok(await released());
});
