import { join } from 'node:path';
import { runSuite } from 'kubeproof';
import tap from 'tap';
import { reportOf, scratch, withoutNamespaces } from '../support/cli.js';
import { expectOutcomes } from './own-scenarios.js';

tap.jobs = 2;

const PUBLISH = 'const volume = await createVolume(); const published = await volume.publish';

tap.test(
  "a mistake with CSI is an error that names it, and protobuf's JSON form works",
  { skip: withoutNamespaces },
  async (t) => {
    const [first] = await expectOutcomes(t, 'csi', 'createVolume, ok, call', [
      [
        `${PUBLISH}({ readOnly: true }); await published.mustRefuseWrites()`,
        'error',
        /'readOnly' is no field.*'readonly'/,
      ],
      [
        'await createVolume({ capacity_range: {} })',
        'error',
        /'capacity_range' is no field.*'capacityRange'/,
      ],
      [
        'await createVolume({ capacityRange: { required: 1 } })',
        'error',
        /'capacityRange.required' is no field/,
      ],
      ['await createVolume({ parameters: { iops: 1 } })', 'error', /'parameters.iops' must be text/],
      [
        `await createVolume({ volumeCapabilities: [{ accessMode: { mode: 'RWO' } }] })`,
        'error',
        /must be one of UNKNOWN, /,
      ],
      [
        'await createVolume({ volumeContentSource: { volume: {}, snapshot: {} } })',
        'error',
        /does not go with 'volume'/,
      ],
      [`await assert.rejects(ok('DeleteVolume', { id: 'a' }))`, 'error', /'id' is no field/],
      [`await ok('GetPluginInf')`, 'error', /Did you mean 'GetPluginInfo'/],
      [`assert.ok((await ok('NodeGetInfo')).node_id)`, 'error', /'node_id' is no field.*'nodeId'/],
      ['assert.ok((await createVolume()).capacity)', 'error', /the volume has no 'capacity'/],
      ['assert.equal((await createVolume()).capacityBytes, 4194304)', 'error', /compares the bigint/],
      [
        `assert.equal((await call('DeleteVolume')).code, 'InvalidArgument')`,
        'error',
        /Did you mean 'INVALID_ARGUMENT'/,
      ],
      [`assert.equal(ok('GetPluginInfo').name, 'a')`, 'error', /did not await ok\(\)/],
      [`ok('DeleteVolume')`, 'error', /did not await ok\(\)/],
      [`${PUBLISH}(); await published.mustHold('a')`, 'error', /nothing was written as 'a'/],
      [`${PUBLISH}({ readonly: true }); await published.write('a')`, 'error', /published read-only/],
      [`await call('DeleteVolume', {}, 'OK')`, 'fail', /Expected OK from DeleteVolume/],
      [
        `${PUBLISH}(); await call('DeleteVolume', await volume.request('DeleteVolume'), 'FAILED_PRECONDITION')`,
        'pass',
      ],
      [
        `${PUBLISH}(); await published.write('a'); await volume.release();
       const snapshot = { snapshotId: (await volume.snapshot()).id };
       const changes = { volumeContentSource: { snapshot }, capacityRange: { requiredBytes: 8388608 } };
       const copy = await createVolume(changes);
       await (await copy.publish()).mustHold('a');
       const again = (await ok('CreateVolume', await copy.request('CreateVolume'))).volume;
       assert.deepEqual([again.contentSource.snapshot.snapshotId, again.capacityBytes], [snapshot.snapshotId, 8388608n]);
       await createVolume({ volumeContentSource: again.contentSource, capacityRange: { requiredBytes: '8388608' } })`,
        'pass',
      ],
    ]);
    t.match(first.log[0], /own\.js:3:/);
    t.notOk(first.steps.some(({ action }) => action === 'NodePublishVolume'));
  },
);

tap.test('the common tools judge as they say, in a suite with no sandbox', async (t) => {
  await expectOutcomes(t, 'tls:generator', 'generate, check, eventually, throughout, setUp, defer', [
    ['let n = 0; await eventually(async () => assert.equal(++n, 3))', 'pass'],
    [`await eventually(() => check(false, 'a', [1]), '20ms')`, 'fail', /^Expected a, but saw \[ 1 \]/],
    [`let n = 0; await throughout(() => assert.ok(++n < 3), '1h')`, 'fail'],
    [`await throughout(() => {}, '20ms'); return 'held'`, 'pass', /^held$/],
    [`await setUp(() => check(false, 'a', 'b'))`, 'error', /its set-up failed: Expected a/],
    ['await eventually(() => false)', 'error', /returned false/],
    ['await eventually(() => {}, 5)', 'error', /needs a unit/],
    [`check(Promise.resolve(false), 'a', 'b')`, 'error', /is a promise/],
    ['return false', 'error', /returned false/],
    ['defer(() => assert.equal(1, 2))', 'error', /its clean-up failed/],
    [
      'await new Promise(() => {})',
      'error',
      /did not end within its 'timeLimit' of 20 ms/,
      `timeLimit: '20ms',`,
    ],
    [
      `await generate([{ name: 'a', ip: '10.0.0.1', accesAddress: 'a' }])`,
      'error',
      /Did you mean 'accessAddress'/,
    ],
  ]);
});

tap.test('a config file names scenarios, which join the built-in ones of their kind of target', async (t) => {
  const cwd = scratch(t, {
    'own.js': `export default { id: 'own/a/b', title: '', run: ({ check }) => check(false, 'a', 'b') };`,
    'other.js': `export default { id: 'own/a/c', suite: 'kube-proxy', title: '', run() {} };`,
    'proxy.yaml': 'apiVersion: kubeproxy.config.k8s.io/v1alpha1\nkind: KubeProxyConfiguration',
    'kubeproof.yaml': 'suite: kube-proxy\ncheck: proxy.yaml\nscenarios: own.js',
  });
  const { code, result } = await reportOf(['run', '--config=kubeproof.yaml'], { cwd });
  t.strictSame(
    [code, result('own/a/b').status, result('kube-proxy/check/starts').status],
    [1, 'fail', 'pass'],
  );
  const options = { check: join(cwd, 'proxy.yaml'), scenarios: join(cwd, 'other.js') };
  await t.rejects(runSuite('kube-proxy', options), /has no scenario for kube-proxy:check/);
});

tap.test(
  'an endpoint and a cluster show what their handshakes came to',
  { skip: withoutNamespaces },
  async (t) => {
    await expectOutcomes(t, 'tls:endpoint', 'handshake', [
      [
        'const { protocol, certificate } = await handshake(); return protocol + certificate.entries',
        'pass',
        /^h2DNS:etcd1,IP:/,
      ],
    ]);
    await expectOutcomes(t, 'tls:cluster', 'members, pairs', [
      ['return `${members.length} ${pairs.filter(({ problems }) => !problems[0]).length}`', 'pass', /^3 6$/],
    ]);
  },
);
