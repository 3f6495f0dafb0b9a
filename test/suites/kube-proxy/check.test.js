import assert from 'node:assert/strict';
import { spawnSync } from 'node:child_process';
import { join } from 'node:path';
import { test } from 'node:test';
import { answersFor } from '../../../dist/suites/kube-proxy/check/answers.js';
import { IP_FAMILY_CASES, NODE_PORT_CASES } from '../../../dist/suites/kube-proxy/configuration-cases.js';
import { NODE_IP_CASES } from '../../../dist/suites/kube-proxy/node-ip.js';
import { kubeproof, realComponent, reportOf, scratch, withoutNamespaces } from '../../support/cli.js';

const HEAD = 'apiVersion: kubeproxy.config.k8s.io/v1alpha1\nkind: KubeProxyConfiguration\n';
const NODE_IP = { IPv4: '192.168.1.1', IPv6: 'fd00:1234::1' };

const answers = (t, text, settings) =>
  answersFor({ check: join(scratch(t, { 'c.yaml': text }), 'c.yaml'), ...settings });
const asYaml = (config) =>
  HEAD +
  Object.entries(config)
    .map(([name, value]) => `${name}: ${JSON.stringify(value)}\n`)
    .join('');
const inConfigMap = (text) =>
  `kind: ConfigMap\ndata:\n  kubeconfig.conf: "{{"\n  config.conf: |-\n${text.replace(/^/gm, '    ')}`;

test('the 14 node-IP cases', (t) => {
  for (const [name, ips, bindAddress, expected] of NODE_IP_CASES) {
    const { nodeIPs } = answers(t, asYaml({ bindAddress }), ips === 'no Node' ? {} : { nodeIp: ips });
    assert.deepEqual([nodeIPs.primary, nodeIPs.IPv4, nodeIPs.IPv6], expected, name);
  }
});

test('the 5 cases of nodePortAddresses', (t) => {
  for (const [name, primary, given, expected] of NODE_PORT_CASES) {
    const { nodePortWarnings } = answers(t, asYaml(given), { nodeIp: [NODE_IP[primary]] });
    assert.equal(nodePortWarnings.length > 0 ? 'warning' : 'ok', expected, name);
  }
});

test('the 36 cases of IP families', (t) => {
  for (const [name, primary, { podCIDRs, ...given }, ...expected] of IP_FAMILY_CASES) {
    const seen = [true, false].map((singleStack) => {
      const settings = { nodeIp: [NODE_IP[primary]], podCidr: podCIDRs, singleStack };
      const { fatal, familyWarnings } = answers(
        t,
        asYaml({ metricsBindAddress: '0.0.0.0', ...given }),
        settings,
      );
      return fatal.length > 0 ? 'fatal' : familyWarnings.length > 0 ? 'warning' : 'ok';
    });
    assert.deepEqual(seen, expected, name);
  }
});

test('pod CIDRs count outside NodeCIDR mode too, but are never fatal there', (t) => {
  const config = `${HEAD}nodePortAddresses: [10.0.0.0/8]`;
  const wrong = answers(t, config, { nodeIp: ['10.0.0.1'], podCidr: ['fd01::/64'] });
  assert.deepEqual([wrong.fatal.length, wrong.familyWarnings.length], [0, 1]);
  const dual = answers(t, config, { nodeIp: ['10.0.0.1'], podCidr: ['10.1.0.0/24,fd01::/64'] });
  assert.match(dual.nodePortWarnings[0].message, /only IPv4 ranges in a dual-stack cluster/);
});

test('the section of a mode that is not in use may be out of range', (t) => {
  const unused = `${HEAD}nftables: { masqueradeBit: 32, syncPeriod: -1s }\nipvs: { tcpTimeout: -1s }\n`;
  assert.equal(answers(t, unused).mode, 'iptables');
  assert.throws(() => answers(t, `${unused}mode: nftables`), /masqueradeBit[^]*syncPeriod/);
  assert.throws(() => answers(t, `${unused}mode: ipvs`), /ipvs.tcpTimeout: expected a duration that is not/);
});

test('the keywords of nodePortAddresses are taken, with a note on older releases', async (t) => {
  const check = (nodePortAddresses) => answers(t, asYaml({ nodePortAddresses }), { nodeIp: ['10.0.0.1'] });
  for (const entries of [['localhost'], ['all'], ['primary', 'localhost'], ['10.0.0.0/8', 'primary']]) {
    assert.match(check(entries).releaseNote, /older releases.* refuse/);
    assert.deepEqual(check(entries).nodePortWarnings, []);
  }
  assert.equal(check(['primary']).releaseNote, undefined);
  const input = asYaml({ nodePortAddresses: ['primary', 'all'] });
  const { code, stdout } = await kubeproof(['kube-proxy', '--check', '-', '--node-ip', '10.0.0.1'], {
    input,
  });
  assert.equal(code, 0);
  assert.match(stdout, /older releases/);
});

const real = realComponent('kubernetes-node=1.34.3', 'kube-proxy');

test(
  'it takes just the values that kube-proxy 1.34.3 takes',
  { skip: real.skip || withoutNamespaces },
  (t) => {
    const cases = {
      'nftables: { masqueradeBit: -1 }': true,
      'nftables: { masqueradeBit: -1 }\nmode: nftables': false,
      'iptables: { masqueradeBit: -1 }': false,
      'iptables: { masqueradeBit: 32 }\nmode: nftables': false,
      'iptables: { masqueradeBit: 037 }': true,
      'iptables: { masqueradeBit: 040 }': false,
      'iptables: { syncPeriod: -1s }\nmode: nftables': true,
      'ipvs: { excludeCIDRs: [none] }': true,
      'enableProfiling: yes': true,
      'enableProfiling: OFF': true,
      'enableProfiling: "yes"': false,
      'enableProfiling: "true"': false,
      'enableProfiling: yEs': false,
      'featureGates: { AllAlpha: n }': true,
      "featureGates: { AllAlpha: 'no' }": false,
      'hostnameOverride: no': false,
      'hostnameOverride: "no"': true,
    };
    for (const [fields, isTaken] of Object.entries(cases)) {
      // It looks for its kubeconfig only after it has taken the configuration.
      const text = `${HEAD}clientConnection: { kubeconfig: /no/kubeconfig }\n${fields}\n`;
      const check = join(scratch(t, { 'c.yaml': text }), 'c.yaml');
      const { stderr } = spawnSync('unshare', ['-Urn', real.path, '--config', check], { encoding: 'utf8' });
      assert.equal(stderr.includes('/no/kubeconfig: no such file'), isTaken, `${fields}\n${stderr}`);
      if (isTaken) answersFor({ check });
      else assert.throws(() => answersFor({ check }), /c\.yaml:4: /, fields);
    }
  },
);

test('the logging section that kubeadm writes is taken', (t) => {
  const logging = { flushFrequency: 0, options: { json: { infoBufferSize: '0' } }, verbosity: 0 };
  assert.deepEqual(answers(t, asYaml({ logging })).unknownFields, []);
});

test('a finding has its line, wherever the configuration stands', (t) => {
  const bare = `${HEAD}clusterCIDR: fd00::/64\n`;
  const files = [
    [bare, 3],
    [`\ufeff${bare.replaceAll('\n', '\r\n')}`, 3],
    [`kind: ClusterConfiguration\n---\n${bare}`, 5],
    [inConfigMap(bare), 7],
    [`kind: List\nitems:\n-\n${inConfigMap(bare).replace(/^/gm, '  ')}`, 10],
    [JSON.stringify({ kind: 'ConfigMap', data: { 'config.conf': bare } }, undefined, 2), 4],
  ];
  for (const [text, line] of files) {
    assert.deepEqual(
      answers(t, text, { nodeIp: ['10.0.0.1'] }).familyWarnings.map((finding) => finding.line),
      [line],
      text,
    );
  }
});

test('a malformed configuration is refused with its line', (t) => {
  const refusals = [
    [`${HEAD}mode: [iptables\nportRange: ""\n`, /c\.yaml:4: /],
    [`${HEAD}\nbindAddress: 10.0.0.256\n`, /c\.yaml:4: bindAddress: expected an IP address/],
    [inConfigMap(`${HEAD}clusterCIDR: 10.0.0.0/8,10.1.0.0/16`), /c\.yaml:7: clusterCIDR: expected a CIDR/],
    [
      `${HEAD}nodePortAddresses:\n- 10.0.0.0/8\n- 10.0.0.1\n`,
      /c\.yaml:5: nodePortAddresses: expected a CIDR, or primary/,
    ],
    [`${HEAD}enableProfiling: "yes"\n`, /c\.yaml:3: enableProfiling: expected true or false, without quotes/],
    [`${HEAD}iptables:\n  syncPeriod: 30\n`, /c\.yaml:4: iptables.syncPeriod: expected a duration/],
    [`${HEAD}iptables:\n  syncPeriod: 500ms\n`, /c\.yaml:4: .*no less than the minSyncPeriod, 1s/],
    [`${HEAD}detectLocalMode: BridgeInterface\n`, /detectLocal.bridgeInterface: expected a name/],
    [`${HEAD}featureGates: { AllAlpha: maybe }\n`, /c\.yaml:3: featureGates: expected a mapping of names/],
    [`${HEAD}logging:\n  format: xml\n  verbosity: high\n`, /4: logging.format: [^]*5: logging.verbosity: /],
    [`${HEAD}---\n${HEAD}`, /c\.yaml:4: a second KubeProxyConfiguration/],
    [
      'kind: KubeletConfiguration\n',
      /c\.yaml:1: expected a KubeProxyConfiguration, but found a KubeletConfiguration/,
    ],
    ['', /found no object/],
  ];
  for (const [text, message] of refusals) assert.throws(() => answers(t, text), message);
  assert.throws(() => answers(t, HEAD, { nodeIp: ['node-1'] }), /--node-ip: "node-1" is not an IP address/);
});

test('a Node object gives the addresses: internal first, one of each family', (t) => {
  const addresses = [
    ['Hostname', 'a'],
    ['ExternalIP', '203.0.113.1'],
    ['InternalIP', 'FD00:0::1'],
    ['InternalIP', 'fd00::2'],
  ];
  const text = JSON.stringify({
    kind: 'Node',
    status: { addresses: addresses.map(([type, address]) => ({ type, address })) },
  });
  const node = join(scratch(t, { 'node.json': text }), 'node.json');
  assert.deepEqual(answers(t, HEAD, { node }).nodeIPs, {
    primary: 'IPv6',
    IPv4: '203.0.113.1',
    IPv6: 'fd00::1',
  });
});

test('the command reads standard input, and exits 0, 1 or 2', async () => {
  const input = `${HEAD}clusterCIDR: fd00::/64\n`;
  const args = ['kube-proxy', '--check', '-', '--node-ip', '10.0.0.1,fd00:1::1'];
  const warned = await reportOf(args, { input });
  assert.equal(warned.code, 0);
  assert.deepEqual(warned.report.target.facts.nodeIPs, ['10.0.0.1', 'fd00:1::1']);
  assert.deepEqual(warned.ids('warn'), [
    'kube-proxy/check/ip-families',
    'kube-proxy/check/node-port-addresses',
  ]);
  assert.match(warned.result('kube-proxy/check/ip-families').findings[0].fingerprint, /^[\da-f]{12}$/);
  const refused = await reportOf([...args, '--single-stack'], { input });
  assert.deepEqual([refused.code, refused.ids('fail')], [1, ['kube-proxy/check/starts']]);
  assert.equal((await kubeproof(args, { input: `${HEAD}mode: 7` })).code, 2);
});
