// What is read, and what is refused, before any cluster starts.
import assert from 'node:assert/strict';
import { mkdirSync, symlinkSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { readTestDriver } from '../../../dist/suites/cluster/test-driver.js';
import { readManifests, secretsIn } from '../../../dist/testbed/cluster/manifests.js';
import { foldersFor, labelsFor } from '../../../dist/testbed/cluster/node-needs.js';
import { deploymentOptions, planDeployment } from '../../../dist/testbed/cluster/options.js';
import { withProgramInArgs } from '../../../dist/testbed/containers/command.js';
import { nameFor } from '../../../dist/testbed/containers/image-names.js';
import { kubeproof, reportOf, scratch, withoutNamespaces } from '../../support/cli.js';

const daemonSet = (name, images, more = '') => `apiVersion: apps/v1
kind: DaemonSet
metadata: {name: ${name}}
spec:
  template:
    spec:${more}
      containers: [${images.map((image) => `{name: c, image: "${image}"}`).join()}]
`;

const plan = (t, text, settings) =>
  planDeployment({ manifests: [join(scratch(t, { 'a.yaml': text }), 'a.yaml')], ...settings });

test('a manifest is read as Kubernetes reads it', (t) => {
  const text = `# Source: chart/a.yaml
---
apiVersion: v1
kind: Pod
metadata: {name: p, labels: {app: one, app: two}}
spec:
  hostNetwork: yes
  volumes: [{name: v, secret: {defaultMode: 0644}}, {name: "0644"}]
---
{apiVersion: batch/v1, kind: Job, metadata: {name: remove, annotations: {helm.sh/hook: pre-delete}}}
---
{apiVersion: v1, kind: List, items: [{apiVersion: v1, kind: Secret, metadata: {name: s}, data: {a: c2VjcmV0}, stringData: {b: plain}}]}
`;
  const file = join(scratch(t, { 'a.yaml': text }), 'a.yaml');
  const manifests = readManifests([file]);
  const [{ object, where, fields }] = manifests;
  assert.deepEqual(
    manifests.map((one) => one.object.kind),
    ['Pod', 'Secret'],
  );
  assert.deepEqual(object.metadata.labels, { app: 'two' });
  assert.deepEqual(object.spec, {
    hostNetwork: true,
    volumes: [{ name: 'v', secret: { defaultMode: 420 } }, { name: '0644' }],
  });
  assert.deepEqual([where, fields['spec.volumes[1].name']], [`${file}:3`, `${file}:8`]);
  assert.deepEqual(secretsIn(manifests), ['plain', 'secret']);
});

test('a folder is read with its subfolders, and without what is no manifest', (t) => {
  const folder = scratch(t, {
    'README.md': 'x',
    'kustomization.yaml': 'resources: []',
    'test-driver.yaml': 'DriverInfo: {Name: d}',
  });
  mkdirSync(join(folder, 'templates'));
  writeFileSync(join(folder, 'templates/node.yml'), daemonSet('node', ['d']));
  assert.deepEqual(
    readManifests([folder]).map(({ object }) => object.metadata.name),
    ['node'],
  );
  symlinkSync('.', join(folder, 'templates/again'));
  assert.throws(() => readManifests([folder]), /nested deeper than the limit of 8 folders/);
  assert.throws(
    () => readManifests([scratch(t, { 'Chart.yaml': 'name: c' })]),
    /is a Helm chart. Render it: helm template/,
  );
});

test('a kustomization that changes the manifests is not passed over', (t) => {
  const folder = scratch(t, {
    'a.yaml': daemonSet('node', ['d']),
    'kustomization.yaml': 'resources: [a.yaml]\nnamespace: storage\n',
  });
  assert.throws(
    () => readManifests([folder]),
    /kustomization.yaml:2: 'namespace' changes .*kubectl kustomize/,
  );
});

test("arguments that begin with the program's path are its command", () => {
  const split = (...args) => withProgramInArgs({ command: [], args }, '/build/driver');
  assert.deepEqual(split('/bin/driver', '-v'), { command: ['/bin/driver'], args: ['-v'] });
  for (const first of ['driver', '/etc/config', '--socket=/run/driver'])
    assert.deepEqual(split(first), { command: [], args: [first] });
});

test('what is no deployment is refused with its place', async (t) => {
  await assert.rejects(plan(t, '# nothing\n'), /a.yaml has no Kubernetes object/);
  await assert.rejects(
    plan(t, '\nreplicas: 2\n'),
    /a.yaml:2: this is no Kubernetes object: it has no apiVersion/,
  );
  await assert.rejects(plan(t, 'kind: {{ .Values.kind }}\n'), /a.yaml:1: .*render it first/);
  await assert.rejects(plan(t, '{apiVersion: v1, kind: Secret, metadata: {name: s}}'), /start no pod/);
});

test('an image is named by its whole name or its last parts', () => {
  const image = 'example.com:5000/team/driver:v1@sha256:abc';
  for (const name of [image, 'driver', 'driver:v1', 'team/driver', 'example.com:5000/team/driver'])
    assert.equal(nameFor(image, [name]), name);
  assert.equal(nameFor(image, ['river', 'team', 'driver:v2']), undefined);
  assert.equal(nameFor(image, ['driver', 'team/driver']), 'team/driver');
});

test('each image but a standard sidecar and one for Windows needs its flag', async (t) => {
  const windows = daemonSet('win', ['a/driver-windows'], '\n      nodeSelector: {kubernetes.io/os: windows}');
  const text = `${windows}---\n${daemonSet('node', ['a/driver:1', 'busybox', 'x/ose-csi-external-attacher:v4', 'livenessprobe'])}`;
  await assert.rejects(
    plan(t, text),
    /a.yaml:10: nothing stands for the image a\/driver:1. Add --image driver=PATH --image busybox=PATH$/,
  );
  await assert.rejects(plan(t, text, { image: { drivr: '/bin/sh' } }), /No image is named drivr/);
  await assert.rejects(
    plan(t, text, { image: { driver: '/no/such' } }),
    /--image driver: there is no file \/no\/such/,
  );
  await assert.rejects(plan(t, text, { image: { driver: scratch(t) } }), /is a folder, but no image layout/);
  assert.equal(
    (await plan(t, text, { image: { driver: '/bin/true', busybox: '/bin/sh' } })).settings.objects.length,
    2,
  );
});

test('--forward takes a name for what a pod cannot reach by its own', () => {
  const parse = (value) => deploymentOptions.forward.parse(value, undefined)[0];
  assert.deepEqual(parse('NAS.example.com:2049'), {
    name: 'nas.example.com',
    host: 'NAS.example.com',
    port: 2049,
  });
  assert.deepEqual(parse('s3=[::1]:9000'), { name: 's3', host: '::1', port: 9000 });
  assert.throws(() => parse('127.0.0.1:9000'), /as in backend=127.0.0.1:9000/);
  assert.throws(() => parse('nas'), /is not \[NAME=\]HOST:PORT/);
});

test("the nodes get the pods' labels and folders, but nothing in the kubelet's folder", () => {
  const paths = ['/no/such/data/', '/no/such/data/sub', '/var/lib/kubelet/typo', '/etc/no-such', '/dev'];
  const volumes = paths.map((path) => ({ hostPath: { path, type: 'Directory' } }));
  assert.deepEqual(foldersFor([{ volumes }], []), {
    emptyFolders: ['/var/lib', '/var/log', '/no/such/data'],
    folders: ['/no/such/data', '/no/such/data/sub', '/etc/no-such'],
  });
  assert.deepEqual(labelsFor([{ nodeSelector: { 'kubernetes.io/os': 'linux', storage: 'yes' } }]), {
    storage: 'yes',
  });
});

test('a testdriver.yaml is read in any case of its keys', (t) => {
  const text = `StorageClass: {FromFile: class.yaml}
Timeouts: {PodStart: 5m, claimProvision: 10m}
InlineVolumes:
- {shared: true, Attributes: {Size: 1Gi}}
DriverInfo:
  Name: d.example.com
  SupportedSizeRange: {Min: 5Gi}
  SupportedMountOption: {noatime: }
  RequiredAccessModes: [ReadWriteMany]
  Capabilities: {Block: false, RWX: true}
`;
  const folder = scratch(t, {
    'a.yaml': text,
    'class.yaml': '',
    'b.yaml': 'DriverInfo: {Name: d, Capabilities: {block: maybe}}',
  });
  assert.deepEqual(JSON.parse(JSON.stringify(readTestDriver(join(folder, 'a.yaml')))), {
    name: 'd.example.com',
    capabilities: { block: false, rwx: true },
    classFiles: [join(folder, 'class.yaml')],
    inline: { attributes: { Size: '1Gi' }, shared: true },
    leastBytes: 5 * 2 ** 30,
    mountOptions: ['noatime'],
    accessModes: ['ReadWriteMany'],
    timeoutMs: 600_000,
  });
  assert.throws(() => readTestDriver(join(folder, 'b.yaml')), /b.yaml:1: .*block' must be true or false/);
});

test(
  'without Kubernetes, the command says how to get it, and the mock is skipped',
  { skip: withoutNamespaces },
  async () => {
    const env = { PATH: '/usr/bin:/bin' };
    const { code, stderr } = await kubeproof(['cluster', '--manifests', '-', '--image', 'd=/bin/true'], {
      env,
      input: daemonSet('node', ['d']),
    });
    assert.equal(code, 2);
    assert.match(stderr, /lacks .*kube-apiserver.*micromamba create .*kubernetes-server/);
    const run = await reportOf(['run', '--only=cluster,csi/identity/probe'], { env });
    const own = run.report.results.filter(({ id }) => id.startsWith('cluster/'));
    assert.deepEqual([run.code, [...new Set(own.map(({ skipReason }) => skipReason))]], [0, ['machine']]);
  },
);

test('of two equal keys in a manifest the last counts, in JSON as in YAML', (t) => {
  const folder = scratch(t, {
    'a.json': '{"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": "old", "name": "a"}}',
    'b.yaml': 'apiVersion: v1\nkind: Namespace\nmetadata: {name: old, name: b}\n',
  });
  assert.deepEqual(
    readManifests([folder]).map(({ object }) => object.metadata.name),
    ['a', 'b'],
  );
});
