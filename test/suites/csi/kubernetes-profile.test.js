// The verdict that a driver's author acts on: its requests, its strictness, and what must not hide a grave fault.
import assert from 'node:assert/strict';
import { createHash } from 'node:crypto';
import { existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { attachedLoopDevices } from '../../../dist/harness/sandbox/loop-devices.js';
import { kubeproof, reportOf, scratch, withoutRoot } from '../../support/cli.js';
import { launchedMock, launchedScript, only } from './drivers.js';

const asRoot = { skip: withoutRoot };
const PROFILE = ['csi', '--profile=kubernetes', '--size=4Mi'];
const K = 'csi.storage.k8s.io/';
const UID = '[\\da-f-]{36}';

const DEPLOYED = `apiVersion: storage.k8s.io/v1
kind: StorageClass
provisioner: mock.kubeproof.test
parameters:
  tier: fast
  ${K}node-stage-secret-name: login
mountOptions: [nodev]
---
apiVersion: storage.k8s.io/v1
kind: CSIDriver
spec:
  podInfoOnMount: true
  tokenRequests: [{ audience: vault }]
`;

/** The requests of a run, by call. */
async function requestsOf(t, flags) {
  const file = join(scratch(t), 'requests');
  const layer = `({ rpc, request, fs }, next) => {
    const plain = (_, value) => (typeof value === 'bigint' ? Number(value) : value);
    fs.appendFileSync('${file}', JSON.stringify({ rpc, ...request }, plain) + '\\n');
    return next();
  }`;
  const { code, stdout } = await reportOf([...PROFILE, ...flags, ...launchedScript(layer)]);
  assert.equal(code, 0, stdout);
  const requests = readFileSync(file, 'utf8')
    .trim()
    .split('\n')
    .map((line) => JSON.parse(line));
  return (name) => requests.filter(({ rpc }) => rpc === name);
}

test('requests have the names, paths, keys and capabilities of Kubernetes', asRoot, async (t) => {
  const hadFolder = existsSync('/var/lib/kubelet');
  const folder = scratch(t, { 'deployed.yaml': DEPLOYED, 'secret.yaml': 'password: correct-horse-battery' });
  const sent = await requestsOf(t, [
    `--parameters=${folder}/deployed.yaml`,
    `--secrets=${folder}/secret.yaml`,
    '--extra-create-metadata',
    ...only('publish/mounts', 'block/is-a-device', 'create-snapshot/creates'),
  ]);
  const [create] = sent('CreateVolume');
  assert.match(create.name, new RegExp(`^pvc-${UID}$`));
  assert.deepEqual(Object.keys(create.parameters).sort(), [
    `${K}pv/name`,
    `${K}pvc/name`,
    `${K}pvc/namespace`,
    'tier',
  ]);
  assert.equal(create.parameters[`${K}pv/name`], create.name);
  assert.equal(create.capacityRange.limitBytes, 0);
  const SINGLE_NODE_MULTI_WRITER = 7;
  assert.equal(create.volumeCapabilities[0].accessMode.mode, SINGLE_NODE_MULTI_WRITER);
  assert.deepEqual(create.volumeCapabilities[0].accessType.value.mountFlags, ['nodev']);
  assert.deepEqual(create.secrets, {});

  const csi = '/var/lib/kubelet/plugins/kubernetes.io/csi';
  const [stage, stageBlock] = sent('NodeStageVolume');
  const hash = createHash('sha256').update(stage.volumeId).digest('hex');
  assert.equal(stage.stagingTargetPath, `${csi}/mock.kubeproof.test/${hash}/globalmount`);
  assert.match(stageBlock.stagingTargetPath, new RegExp(`^${csi}/volumeDevices/staging/pvc-${UID}$`));
  assert.ok(stage.volumeContext['storage.kubernetes.io/csiProvisionerIdentity']);
  assert.deepEqual(Object.keys(stage.secrets), ['password']);

  const [publish, publishBlock] = sent('NodePublishVolume');
  const pod = publish.volumeContext[`${K}pod.uid`];
  assert.match(
    publish.targetPath,
    new RegExp(`^/var/lib/kubelet/pods/${pod}/volumes/kubernetes.io~csi/pvc-${UID}/mount$`),
  );
  assert.match(publishBlock.targetPath, new RegExp(`^${csi}/volumeDevices/publish/pvc-${UID}/${UID}$`));
  assert.equal(publish.volumeContext[`${K}ephemeral`], 'false');
  assert.ok(JSON.parse(publish.volumeContext[`${K}serviceAccount.tokens`]).vault.token);

  const [snapshot] = sent('CreateSnapshot');
  assert.match(snapshot.name, new RegExp(`^snapshot-${UID}$`));
  assert.deepEqual(snapshot.parameters, {});
  assert.equal(existsSync('/var/lib/kubelet'), hadFolder);
});

test('a driver with only spec-only faults is conformant under the profile', asRoot, async () => {
  const defects = ['create-accepts-negative-size', 'unpublish-leaves-target', 'errors-have-details'];
  const driver = launchedMock('--variation=minimal', ...defects.map((name) => `--defect=${name}`));
  const { code, report } = await reportOf([...PROFILE, ...driver]);
  assert.deepEqual([code, report.verdict], [0, 'conformant']);
  const ran = report.results.filter(({ status }) => status !== 'skip');
  assert.ok(ran.length > 40 && ran.every(({ impact }) => impact !== 'spec-only'));
});

test('a driver with only inline volumes is covered', asRoot, async (t) => {
  const spec = 'spec: { volumeLifecycleModes: [Ephemeral], podInfoOnMount: true }';
  const folder = scratch(t, { 'driver.yaml': `apiVersion: storage.k8s.io/v1\nkind: CSIDriver\n${spec}\n` });
  const driver = launchedMock('--variation=inline-only');
  const { report, ids } = await reportOf([...PROFILE, `--csi-driver=${folder}/driver.yaml`, ...driver]);
  assert.equal(report.verdict, 'conformant');
  assert.equal(ids('pass').filter((id) => id.startsWith('csi/inline/')).length, 6);
});

test('a CSIDriver with a mistake is refused with its line', async (t) => {
  const start = 'apiVersion: storage.k8s.io/v1\nkind: CSIDriver\nspec:\n';
  for (const [line, cause] of [
    ['  podInfoOnMnt: true', /:4: .*unknown key 'podInfoOnMnt'.*podInfoOnMount/],
    ['  attachRequired: perhaps', /:4: 'spec.attachRequired' must be true or false/],
    ['  volumeLifecycleModes: [Inline]', /:4: .*one of Persistent, Ephemeral/],
  ]) {
    const file = join(scratch(t, { 'driver.yaml': start + line }), 'driver.yaml');
    const { code, stderr } = await kubeproof([...PROFILE, `--csi-driver=${file}`, '--', 'true']);
    assert.equal(code, 2);
    assert.match(stderr, cause);
  }
});

test(
  'a recommendation whose breach leaks fails under the profile, and only warns without it',
  asRoot,
  async () => {
    const rest = [...only('publish/mounted-once'), ...launchedMock('--defect=publish-mounts-twice')];
    const [strict, lenient] = [await reportOf([...PROFILE, ...rest]), await reportOf(['csi', ...rest])];
    assert.deepEqual([strict.code, strict.result('csi/publish/mounted-once').impact], [1, 'leak']);
    assert.deepEqual([lenient.code, lenient.ids('warn')], [0, ['csi/publish/mounted-once']]);
  },
);

test('flags that only the staging mount has cost nothing on Kubernetes', asRoot, async () => {
  const rest = [...only('publish/mount-flags'), ...launchedMock('--defect=remount-drops-mount-flags')];
  const [profile, whole] = [await reportOf([...PROFILE, ...rest]), await reportOf(['csi', ...rest])];
  assert.deepEqual(profile.ids('pass'), ['csi/publish/mount-flags']);
  assert.deepEqual([whole.code, whole.result('csi/publish/mount-flags').impact], [1, 'spec-only']);
});

test('what the specification allows and Kubernetes dislikes is only a warning', asRoot, async () => {
  const defects = [
    'validate-confirms-known-subset',
    'capacity-understates-maximum',
    'node-unpublish-volume-misses-vanished-volume',
  ];
  const warned = ['unpublish/vanished-volume', 'capacity/maximum-size', 'validate/unsupported-capability'];
  const { code, ids } = await reportOf([
    'csi',
    ...only(...warned),
    ...launchedMock(...defects.map((name) => `--defect=${name}`)),
  ]);
  assert.deepEqual([code, ids('warn').sort()], [0, warned.map((id) => `csi/${id}`).sort()]);
});

for (const [defect, owner] of [
  ['unpublish-leaves-target', 'unpublish/removes-target'],
  ['delete-fails', 'delete-volume/deletes'],
]) {
  test(`${defect} does not hide a restart that forgets the mounts`, asRoot, async () => {
    const { ids, result } = await reportOf([
      'csi',
      ...only(owner, 'restart/{knows-volumes,undoes-mounts}', 'crash/during-create'),
      ...launchedMock(`--defect=${defect}`, '--defect=forgets-mounts'),
    ]);
    assert.deepEqual(ids('fail'), [`csi/${owner}`, 'csi/restart/undoes-mounts']);
    assert.equal(result('csi/restart/knows-volumes').status, 'pass');
    assert.equal(result('csi/crash/during-create').status, 'pass');
  });
}

test('a failure is confirmed alone, and quotes only its own log lines', asRoot, async () => {
  // A negative size is accepted, and meanwhile every validation fails.
  const layer = `async ({ rpc, request, mock }, next) => {
    console.log('got', rpc);
    if (request.capacityRange?.requiredBytes < 0n) {
      request.capacityRange.requiredBytes *= -1n;
      globalThis.damaged = true;
      await new Promise((resolve) => setTimeout(resolve, 500));
      globalThis.damaged = false;
    }
    if (rpc === 'GetCapacity') {
      await new Promise((resolve) => setTimeout(resolve, 150));
      mock.refuse(globalThis.damaged, 'INTERNAL', 'damaged');
    }
    return next();
  }`;
  const { ids, result } = await reportOf([
    'csi',
    ...only('create-volume/negative-size', 'capacity/answers'),
    ...launchedScript(layer),
  ]);
  assert.deepEqual(
    [ids('fail'), ids('pass')],
    [['csi/create-volume/negative-size'], ['csi/capacity/answers']],
  );
  assert.deepEqual([...new Set(result('csi/create-volume/negative-size').log)], ['got CreateVolume']);
});

test("a Secret's public address is no leak, and another key can be exempted", asRoot, async (t) => {
  const folder = scratch(t, {
    'secret.yaml':
      'endpoint: https://s3.example.test:9000\ntenant: Zk39dLq0x7Tm\npassword: correct-horse-battery',
  });
  const statusWith = async (key, ...flags) => {
    const layer = `({ request }, next) => (console.log('using', request.secrets?.${key}), next())`;
    const { result } = await reportOf([
      'csi',
      `--secrets=${folder}/secret.yaml`,
      ...flags,
      ...only('secrets/not-in-log'),
      ...launchedScript(layer),
    ]);
    return result('csi/secrets/not-in-log').status;
  };
  assert.equal(await statusWith('endpoint'), 'pass');
  assert.equal(await statusWith('tenant', '--public-key=tenant'), 'pass');
  assert.equal(await statusWith('password', '--public-key=tenant'), 'warn');
});

test('a scenario that saw nothing skips, and INTERNAL is never taken for a refusal', asRoot, async () => {
  const nothing = await reportOf([
    'csi',
    ...only('topology/{format,one-prefix}', 'identity/probe'),
    ...launchedMock('--variation=minimal'),
  ]);
  assert.deepEqual(nothing.ids('pass'), ['csi/identity/probe']);

  const layer = `({ request, mock }, next) =>
    mock.refuse(request.volumeCapabilities?.[0].accessMode.mode === 3, 'INTERNAL', 'broken') ?? next()`;
  const broken = await reportOf(['csi', ...only('publish/several-readers'), ...launchedScript(layer)]);
  assert.deepEqual(broken.ids('warn'), ['csi/publish/several-readers']);
});

test('a resize2fs that the machine forbids is not blamed on the driver', asRoot, async () => {
  const layer = `({ rpc, mock }, next) =>
    mock.refuse(rpc === 'NodeExpandVolume', 'INTERNAL', 'resize2fs: Permission denied') ?? next()`;
  const { result } = await reportOf(
    ['csi', ...only('node-expand/answers', 'identity/probe'), ...launchedScript(layer)],
    {
      prefix: ['setpriv', '--bounding-set=-sys_resource'],
    },
  );
  assert.equal(result('csi/node-expand/answers').skipReason, 'machine');
});

test('the sanity profile asks a controller that the node half does not announce', asRoot, async () => {
  const flags = ['--defect=unannounced-controller-fails', '--controller-endpoint={controller-endpoint}'];
  const { code, ids } = await reportOf(['csi', '--profile=sanity', ...launchedMock(...flags)]);
  assert.deepEqual([code, ids('fail')], [1, ['csi/capabilities/controller']]);
});

test('volumes that stay attached do not keep later scenarios from running', asRoot, async () => {
  const layer = `async ({ rpc, mock }, next) => {
    mock.refuse(rpc === 'ControllerUnpublishVolume', 'INTERNAL', 'stuck');
    const attached = [...mock.store.volumes.values()].filter(({ attachments }) => attachments.size > 0);
    mock.refuse(rpc === 'ControllerPublishVolume' && attached.length >= 2, 'RESOURCE_EXHAUSTED', 'full');
    const reply = await next();
    return rpc === 'NodeGetInfo' ? { ...reply, maxVolumesPerNode: 2n } : reply;
  }`;
  const wanted = only('attach/attaches', 'stage/stages', 'publish/{publishes,mounts}');
  const { ids } = await reportOf(['csi', ...wanted, ...launchedScript(layer)]);
  assert.equal(ids('pass').length, 4);
});

test(
  "a loop device on a file that the driver deleted is released with the sandbox's root",
  asRoot,
  async () => {
    const name = `left-behind-${process.pid}`;
    const layer = `async ({ rpc, mock, fs }, next) => {
    if (rpc !== 'GetPluginInfo') return next();
    const file = mock.disk.path('${name}');
    fs.writeFileSync(file, Buffer.alloc(4096));
    (await import('node:child_process')).execFileSync('losetup', ['--find', file]);
    fs.rmSync(file);
    return next();
  }`;
    const { code } = await reportOf(['csi', ...only('identity/plugin-info'), ...launchedScript(layer)]);
    assert.equal(code, 0);
    assert.deepEqual(
      attachedLoopDevices().filter(({ backingFile }) => backingFile.endsWith(name)),
      [],
    );
  },
);
