// What a user sees of a run, and that the machine is as before however the run ends.
import assert from 'node:assert/strict';
import { once } from 'node:events';
import { readdirSync, readFileSync, readlinkSync } from 'node:fs';
import { createServer } from 'node:http';
import { join } from 'node:path';
import { describe, test } from 'node:test';
import { setTimeout as pause } from 'node:timers/promises';
import {
  attachedLoopDevices,
  loopDevicesOn,
  loopDevicesOnDisks,
} from '../../../dist/harness/sandbox/loop-devices.js';
import { orUndefined } from '../../../dist/harness/support/or-undefined.js';
import { pollUntil } from '../../../dist/harness/support/wait.js';
import { kubeproof, reportOf, scratch, startKubeproof } from '../../support/cli.js';
import { watchHost } from '../volumes/support.js';
import { mockAsUsersDriver, needsCluster } from './support.js';

const PATIENT = { timeoutMs: 300_000, fastestMs: 200 };

const container = (name, script, more) => ({
  name,
  image: 'tools',
  command: ['/bin/sh', '-ec', script],
  ...more,
});
const pod = (name, spec) => ({
  apiVersion: 'v1',
  kind: 'Pod',
  metadata: { name, labels: { app: name } },
  spec,
});

/** The kubelet's loop device lasts only as long as its pod, and a scenario's pod may be gone before we look. */
const DEVICE_IN_USE = [
  {
    apiVersion: 'v1',
    kind: 'PersistentVolumeClaim',
    metadata: { name: 'disk' },
    spec: {
      storageClassName: 'mock',
      volumeMode: 'Block',
      accessModes: ['ReadWriteOnce'],
      resources: { requests: { storage: '4Mi' } },
    },
  },
  pod('user', {
    volumes: [{ name: 'disk', persistentVolumeClaim: { claimName: 'disk' } }],
    containers: [
      container('c', 'exec sleep infinity', { volumeDevices: [{ name: 'disk', devicePath: '/disk' }] }),
    ],
  }),
];

/** Those that a run with this TMPDIR has started. */
const processesOf = ({ folder }) =>
  readdirSync('/proc').filter((pid) =>
    orUndefined(() => readFileSync(`/proc/${pid}/environ`, 'utf8'))?.includes(`TMPDIR=${folder}\0`),
  );

async function assertUnchanged(host) {
  await host.assertUnchanged();
  await pollUntil(() => processesOf(host).length === 0, { timeoutMs: 30_000 });
  assert.deepEqual(
    processesOf(host).map((pid) => readlinkSync(`/proc/${pid}/exe`)),
    [],
  );
}

/** Starts a run whose block volume stays published, and gives the loop devices of the driver and the kubelet. */
async function startStuckRun(t) {
  const host = watchHost(t);
  const flags = await mockAsUsersDriver(t, { defects: ['never-unpublishes'], more: DEVICE_IN_USE });
  const run = startKubeproof(
    ['cluster', ...flags, '--image=tools=/bin/sh', '--only=cluster/block/keeps-data', '--timeout=10m'],
    host,
  );
  t.after(() => run.child.kill('SIGKILL'));
  const inner = async () => {
    const disks = (await loopDevicesOn(host.folder)).map(({ device }) =>
      readFileSync(`/sys/block/${device.slice(5)}/dev`, 'utf8').trim(),
    );
    const devices = await loopDevicesOnDisks(disks);
    return devices.some(({ backingFile }) => backingFile.includes('/volumeDevices/')) && devices;
  };
  const devices = await pollUntil(inner, PATIENT);
  assert.ok(devices, run.output.stdout);
  const names = devices.map(({ backingFile }) => backingFile.split('/').at(-1));
  const left = () =>
    attachedLoopDevices().filter(({ backingFile }) => names.some((name) => backingFile.endsWith(name)));
  return { host, left, ...run };
}

// Each has a cluster of its own, which mostly waits.
describe('a run', { concurrency: 2 }, () => {
  test(
    'pods reach a Service and a forwarded port but change no file, and a failure has its class and its timeline',
    needsCluster,
    async (t) => {
      const host = watchHost(t);
      const folder = scratch(t, { file: 'as it was' });
      const asked = [];
      const backend = createServer((request, response) =>
        response.end(asked.push(request.url) && 'ok'),
      ).listen(0, '127.0.0.1');
      t.after(() => backend.close());
      await once(backend, 'listening');
      const { port } = backend.address();
      const node = (script) => `${process.execPath} -e '${script}'`;
      const change = ['', '/host', '/proc/1/root']
        .map((root) => `echo changed > ${root}${folder}/file`)
        .join('; ');
      const ask = node(
        `fetch("http://web.default").then((r) => r.text()).then((text) => fetch("http://backend:${port}/" + text))`,
      );
      const more = [
        pod('web', {
          containers: [
            container(
              'c',
              `exec ${node('process.on("SIGTERM", process.exit); http.createServer((_, r) => r.end("from-web")).listen(8080)')}`,
            ),
          ],
        }),
        {
          apiVersion: 'v1',
          kind: 'Service',
          metadata: { name: 'web' },
          spec: { selector: { app: 'web' }, ports: [{ port: 80, targetPort: 8080 }] },
        },
        pod('setup', {
          hostPID: true,
          restartPolicy: 'OnFailure',
          volumes: [{ name: 'root', hostPath: { path: '/' } }],
          initContainers: [
            container('change', change, {
              securityContext: { privileged: true },
              volumeMounts: [{ name: 'root', mountPath: '/host' }],
            }),
          ],
          containers: [
            container('ask', `until ${ask}; do sleep 0.2; done`, {
              readinessProbe: { exec: { command: ['false'] } },
            }),
          ],
        }),
        { apiVersion: 'monitoring.coreos.com/v1', kind: 'ServiceMonitor', metadata: { name: 'metrics' } },
        {
          apiVersion: 'storage.k8s.io/v1',
          kind: 'StorageClass',
          metadata: { name: 'keyless' },
          provisioner: 'mock.kubeproof.test',
        },
      ];
      const flags = [
        '--image=tools=/bin/sh',
        `--forward=backend=127.0.0.1:${port}`,
        '--patience=1s',
        '--only=cluster/deployment/pods-start,cluster/deployment/pod-gets-a-volume,cluster/volumes/has-its-size',
      ];
      const run = await reportOf(['cluster', ...(await mockAsUsersDriver(t, { more })), ...flags], host);
      assert.deepEqual([run.code, run.ids('pass').length], [1, 2], run.stdout);
      assert.deepEqual(asked, ['/from-web']);
      assert.equal(readFileSync(join(folder, 'file'), 'utf8'), 'as it was');
      const parts = Object.fromEntries(run.report.target.tables[0].rows);
      assert.match(parts['mock-driver:1'], /^real: /);
      assert.match(parts['csi-attacher:latest'], /stand-in/);
      assert.match(parts['ServiceMonitor metrics'], /^left out/);

      const { status, message, steps, impact } = run.result('cluster/deployment/pod-gets-a-volume');
      assert.deepEqual([status, impact], ['fail', 'outage']);
      assert.match(
        message,
        /^With the class keyless: .* has no volume, since the driver keeps refusing CreateVolume on node-.: UNAUTHENTICATED/,
      );
      const actions = steps.map(({ action }) => action).join('\n');
      for (const action of [
        /^create Pod/m,
        /^CreateVolume .*times/m,
        /^event of PersistentVolumeClaim/m,
        /^log of .*csi-provisioner/m,
      ])
        assert.match(actions, action);
      assert.match(
        run.result('cluster/volumes/has-its-size').message,
        /class keyless: blocked .*class mock: passed/,
      );
      assert.doesNotMatch(run.stdout, /mock-token/);
      await assertUnchanged(host);
    },
  );

  test('a manifest that the API server refuses is named with its line', needsCluster, async (t) => {
    const text =
      'apiVersion: v1\nkind: Service\nmetadata: {name: web}\nspec:\n  ports:\n    - port: 80\n      targetPot: 8080\n';
    const file = join(scratch(t, { 'service.yaml': text }), 'service.yaml');
    const { code, stdout } = await kubeproof([
      'cluster',
      ...(await mockAsUsersDriver(t)),
      '--manifests',
      file,
    ]);
    assert.equal(code, 2);
    assert.match(
      stdout.replace(/\s+/g, ' '),
      /service.yaml:7: the API server refuses the Service web: .*unknown field/,
    );
  });

  test('after Ctrl-C, and a second one that gives up on a stuck volume', needsCluster, async (t) => {
    const { host, left, child, output, ended } = await startStuckRun(t);
    child.kill('SIGINT');
    await pollUntil(() => output.stderr.includes('Press Ctrl-C again'), PATIENT);
    // Within half a second, a second one is taken for an echo of the first.
    await pause(600);
    child.kill('SIGINT');
    const { code } = await ended;
    assert.equal(code, 130);
    await assertUnchanged(host);
    assert.deepEqual(left(), []);
  });

  test('after kill -9', needsCluster, async (t) => {
    const { host, left, child } = await startStuckRun(t);
    child.kill('SIGKILL');
    await pollUntil(() => readdirSync(host.folder).length === 0, PATIENT);
    await assertUnchanged(host);
    assert.deepEqual(left(), []);
  });

  test(
    'the CSI suite runs on a driver as its manifests start it, with the Secret of its class',
    needsCluster,
    async (t) => {
      const host = watchHost(t);
      const only = 'csi/publish/mounts,csi/publish/read-only-refuses-writes,csi/unpublish/unmounts';
      const run = await reportOf(['csi', ...(await mockAsUsersDriver(t)), '--only', only], host);
      assert.deepEqual([run.code, run.ids('pass').length], [0, 3], run.stdout.slice(0, 5000));
      await assertUnchanged(host);
    },
  );
});
