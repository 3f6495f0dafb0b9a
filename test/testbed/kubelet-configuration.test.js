import assert from 'node:assert/strict';
import { join } from 'node:path';
import { test } from 'node:test';
import { readKubeletConfiguration } from '../../dist/testbed/kubelet/configuration-file.js';
import { withoutOverridden } from '../../dist/testbed/kubelet/configuration.js';
import { scratch } from '../support/cli.js';

const read = (t, text) => readKubeletConfiguration(join(scratch(t, { 'k.yaml': text }), 'k.yaml'));
const BARE = 'kind: KubeletConfiguration\nmaxPods: 7\nserializeImagePulls: no\n';
const IN_CONFIG_MAP = `kind: ConfigMap\ndata:\n  kubelet: |\n${BARE.replace(/^(?=.)/gm, '    ')}`;

test('a KubeletConfiguration is found wherever kubeadm and kubectl put it', (t) => {
  for (const text of [
    BARE,
    `kind: InitConfiguration\n---\n${BARE}---\nkind: KubeProxyConfiguration\n`,
    IN_CONFIG_MAP,
    `kind: List\nitems:\n-\n${IN_CONFIG_MAP.replace(/^/gm, '  ')}`,
    JSON.stringify({ kind: 'ConfigMap', data: { kubelet: BARE } }),
  ])
    assert.deepEqual(read(t, text), { kind: 'KubeletConfiguration', maxPods: 7, serializeImagePulls: false });
  assert.deepEqual(read(t, '# nothing yet\n'), {});
});

test('a number that starts with 0 is octal, as it is to a kubelet', (t) => {
  for (const head of ['', 'kind: KubeletConfiguration\n'])
    assert.equal(read(t, `${head}maxPods: 0110`).maxPods, 72);
});

test('a file with two configurations, or with none, is refused with its line', (t) => {
  assert.throws(() => read(t, `${BARE}---\n${BARE}`), /k\.yaml:5: a second KubeletConfiguration/);
  assert.throws(() => read(t, 'maxPods: 1\n---\nmaxPods: 2\n'), /k\.yaml:3: expected the fields/);
  assert.throws(() => read(t, ''), /k\.yaml: it is empty/);
  assert.throws(() => read(t, 'kind: ClusterConfiguration\n'), /k\.yaml:1: expected the fields/);
});

test("what belongs to a real node's machine is taken out, and named if that changes anything", () => {
  const given = {
    maxPods: 7,
    authentication: { anonymous: { enabled: false }, x509: { clientCAFile: '/ca.crt' } },
    failSwapOn: false,
    shutdownGracePeriod: '0s',
    volumePluginDir: '/usr/libexec/plugins',
    resolvConf: null,
  };
  assert.deepEqual(withoutOverridden(given), {
    configuration: {
      maxPods: 7,
      authentication: { anonymous: { enabled: false }, x509: {} },
      resolvConf: null,
    },
    overridden: [
      ['authentication.x509.clientCAFile', '/ca.crt'],
      ['volumePluginDir', '/usr/libexec/plugins'],
    ],
  });
});
