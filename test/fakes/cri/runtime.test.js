import assert from 'node:assert/strict';
import { join } from 'node:path';
import { test } from 'node:test';
import { startCri } from '../../../dist/fakes/cri/runtime.js';
import { GrpcChannel } from '../../../dist/harness/grpc/channel.js';
import { ImageService, RuntimeService } from '../../../dist/harness/protocol/generated/cri_pb.js';
import { scratch } from '../../support/cli.js';

const methods = { ...RuntimeService.method, ...ImageService.method };
const mounts = [{ containerPath: '/data', hostPath: '/pods/a/data', readonly: true }];
const devices = [{ containerPath: '/dev/disk', hostPath: '/dev/loop9', permissions: 'r' }];

async function open(t, options) {
  const socket = join(scratch(t), 'cri.sock');
  const cri = await startCri({ socket, ...options });
  t.after(() => cri.close());
  async function send(method, request = {}) {
    const channel = new GrpcChannel({ path: socket });
    return channel.call(method, request, { timeoutMs: 30_000 }).finally(() => channel.close());
  }
  const call = async (name, request) => {
    const reply = await send(methods[name], request);
    return reply.code === 'OK' ? reply.messages[0] : reply.code;
  };
  async function startPod(uid) {
    const labels = { uid };
    const { podSandboxId } = await call('runPodSandbox', {
      config: { metadata: { name: uid, uid }, labels },
    });
    const config = { metadata: { name: 'main' }, labels, mounts, devices };
    const { containerId } = await call('createContainer', { podSandboxId, config });
    await call('startContainer', { containerId });
    return { podSandboxId, containerId };
  }
  return { cri, send, call, startPod };
}

test("it records a container's mounts and devices, and tells of each change as plain JSON", async (t) => {
  const events = [];
  const { cri, call, startPod } = await open(t, { onEvent: (event) => events.push(event) });
  const { podSandboxId, containerId } = await startPod('a');
  const pod = { name: 'a', namespace: '', uid: 'a' };
  assert.deepEqual(cri.containers(), [
    { id: containerId, name: 'main', pod, state: 'running', mounts, devices },
  ]);
  await call('stopPodSandbox', { podSandboxId });
  const changes = events.filter(({ type }) => type === 'container');
  assert.deepEqual(
    changes.map(({ container }) => container.state),
    ['created', 'running', 'exited'],
  );
  assert.deepEqual(JSON.parse(JSON.stringify(changes)), changes);
});

test('lists follow their filters', async (t) => {
  const { call, startPod } = await open(t);
  const [a, b] = [await startPod('a'), await startPod('b')];
  await call('stopPodSandbox', { podSandboxId: a.podSandboxId });
  const containers = async (filter) =>
    (await call('listContainers', { filter })).containers.map(({ id }) => id);
  assert.deepEqual(await containers(undefined), [a.containerId, b.containerId]);
  assert.deepEqual(await containers({ state: { state: 1 } }), [b.containerId]);
  assert.deepEqual(await containers({ labelSelector: { uid: 'a' } }), [a.containerId]);
  assert.deepEqual(await containers({ podSandboxId: b.podSandboxId }), [b.containerId]);
  const { items } = await call('listPodSandbox', { filter: { state: { state: 0 } } });
  assert.deepEqual(
    items.map(({ id }) => id),
    [b.podSandboxId],
  );
});

test('stopping and removing can be repeated, and what is gone is not found', async (t) => {
  const { cri, call, startPod } = await open(t);
  const { podSandboxId, containerId } = await startPod('a');
  assert.equal(await call('startContainer', { containerId }), 'FAILED_PRECONDITION');
  for (const name of ['removePodSandbox', 'removePodSandbox', 'stopPodSandbox'])
    assert.equal(typeof (await call(name, { podSandboxId })), 'object');
  assert.deepEqual(cri.containers(), []);
  assert.equal(await call('containerStatus', { containerId }), 'NOT_FOUND');
  assert.equal(await call('createContainer', { podSandboxId, config: {} }), 'NOT_FOUND');
});

test('after a restart the containers are gone, and the images stay', async (t) => {
  const { cri, call, startPod } = await open(t);
  const image = { image: 'pause:1' };
  assert.equal((await call('imageStatus', { image })).image, undefined);
  const { imageRef } = await call('pullImage', { image });
  await startPod('a');
  await cri.restart();
  assert.deepEqual((await call('listPodSandbox')).items, []);
  assert.deepEqual(cri.containers(), []);
  assert.equal((await call('imageStatus', { image })).image.id, imageRef);
});

test('it also answers as runtime.v1alpha2', async (t) => {
  const { send } = await open(t);
  const older = { ...methods.version, parent: { typeName: 'runtime.v1alpha2.RuntimeService' } };
  assert.equal((await send(older)).messages[0].version, '0.1.0');
});

test("a container's log path is absolute and its own, since a kubelet deletes all that starts with it", async (t) => {
  const { call } = await open(t);
  async function logPathOf(sandbox, config) {
    const { podSandboxId } = await call('runPodSandbox', { config: sandbox });
    const { containerId } = await call('createContainer', { podSandboxId, config });
    return (await call('containerStatus', { containerId })).status.logPath;
  }
  assert.equal(await logPathOf({ logDirectory: '/logs/a' }, { logPath: 'main/0.log' }), '/logs/a/main/0.log');
  assert.match(await logPathOf({}, {}), /^\/var\/log\/pods\/[\da-f]{64}\.log$/);
});
