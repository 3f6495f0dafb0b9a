import assert from 'node:assert/strict';
import { join } from 'node:path';
import { test } from 'node:test';
import { createAuthority, issue } from '../../../dist/fakes/certificate-authority/authority.js';
import { nodeFiles } from '../../../dist/fakes/certificate-authority/node.js';
import { scratch } from '../../support/cli.js';
import { authority, judge, linesOf, pair, writeTree } from './set-ups.js';

const MANIFEST = '/etc/kubernetes/manifests/kube-apiserver.yaml';
const sound = nodeFiles(authority, '192.0.2.1');
const withFlag = (from, to) => ({ [MANIFEST]: sound[MANIFEST].replace(from, to) });
const KUBELET = '/etc/kubernetes/kubelet.conf';
const inKubeconfig = (from, to) => ({ [KUBELET]: sound[KUBELET].replace(from, to) });
const said = async (t, files, more) =>
  linesOf(await judge({ cluster: [writeTree(scratch(t), { ...sound, ...files })], ...more }));
const stranger = createAuthority({ commonName: 'stranger' });
const rotated = sound['/etc/kubernetes/kubelet.conf'].replace(
  /"client-(\w+)-data": "[^"]*"/g,
  '"client-$1": "/var/lib/kubelet/pki/kubelet-client-current.pem"',
);
const outsider = issue({ commonName: 'system:node:node1', organization: 'system:nodes' }, stranger);

const CASES = {
  'a sound node': [{}, /^$/],
  'an IPv6 range first': [
    withFlag('10.96.0.0/16,fd00:96::0/112', 'fd00:96::5/112,10.96.0.0/16'),
    /^fail control-plane\/names-api-server: .*Add IP:fd00:96::1, since pods dial it.*$/,
  ],
  'another advertised address': [
    withFlag('address=192.0.2.1', 'address=192.0.2.9'),
    /Add IP:192.0.2.9, since it is the advertised address$/,
  ],
  "kubeadm's configuration": [
    {
      '/etc/kubernetes/kubeadm-config.yaml':
        'kind: ClusterConfiguration\ncontrolPlaneEndpoint: 192.0.2.100:6443\nnetworking: {dnsDomain: k8s.test}\napiServer: {certSANs: [node1, more.test]}',
    },
    /Add IP:192.0.2.100, since it is the controlPlaneEndpoint. Also add DNS:more.test, DNS:kubernetes.default.svc.k8s.test$/,
  ],
  '--host': [{}, /Add DNS:more.test, since --host names it$/, { host: ['more.test'] }],
  'a certificate for one name': [
    {
      ...withFlag(
        '"--adv',
        '"--tls-sni-cert-key=/etc/kubernetes/pki/sni.crt,/etc/kubernetes/pki/sni.key","--adv',
      ),
      ...pair('/etc/kubernetes/pki/sni', issue({ commonName: 'a', entries: ['DNS:more.test'] }, stranger)),
    },
    /^$/,
    { host: ['more.test'] },
  ],
  'a port on which etcd does not listen': [
    withFlag('127.0.0.1:2379', '127.0.0.1:4001'),
    /^fail control-plane\/reaches-etcd: .*does not listen with TLS on 127.0.0.1:4001$/,
  ],
  'an etcd member that is not here': [
    withFlag('127.0.0.1:2379', '192.0.2.7:2379'),
    /^needs control-plane\/reaches-etcd: .*$/,
  ],
  'a file that is missing': [
    { '/etc/kubernetes/pki/proxy-ca.crt': undefined },
    /^fail control-plane\/files-load: .*no file '.*proxy-ca.crt'$/,
  ],
  'a file outside the copy': [
    withFlag('/etc/kubernetes/pki/proxy-ca', '/opt/elsewhere/extensions'),
    /^needs control-plane\/files-load: needs a copy of \/opt\/elsewhere.*$/,
  ],
  'a CA file with its key, which only etcd minds': [
    { '/etc/kubernetes/pki/ca.crt': sound['/etc/kubernetes/pki/ca.crt'] + stranger.keyPem },
    /^$/,
  ],
  "the kubelet's renewed certificate, not copied": [{ '/etc/kubernetes/kubelet.conf': rotated }, /^$/],
  "the kubelet's renewed certificate, from another CA": [
    {
      '/etc/kubernetes/kubelet.conf': rotated,
      '/var/lib/kubelet/pki/kubelet-client-current.pem': outsider.pem + outsider.keyPem,
    },
    /^fail control-plane\/clients-connect: .*kubelet.conf dials the API server.*unknown authority CN=stranger.*$/,
  ],
  "a webhook's kubeconfig": [
    {
      ...withFlag('"--adv', '"--audit-webhook-config-file=/etc/kubernetes/audit.conf","--adv'),
      '/etc/kubernetes/audit.conf': sound['/etc/kubernetes/admin.conf'].replace('api.example', 'log.example'),
    },
    /^$/,
  ],
  'a kubeconfig for discovery, which has no context': [
    { '/etc/kubernetes/discovery.conf': 'clusters: [{name: "", cluster: {server: "https://192.0.2.1"}}]' },
    /^$/,
  ],
  'a kubelet without a current context': [
    inKubeconfig('"current-context": "mock"', '"current-context": ""'),
    /^fail control-plane\/files-load: .*it has no current-context$/,
  ],
  'an empty kubeconfig': [{ [KUBELET]: '' }, /^fail control-plane\/files-load: .*no current-context$/],
  'an empty manifest': [{ [MANIFEST]: '' }, /^fail control-plane\/files-load: .*finds no Pod/],
  'a user that is not defined': [inKubeconfig('"user": "mock"', '"user": "other"'), /user 'other', which/],
  'a CA that is not to be used': [
    inKubeconfig('"server":', '"insecure-skip-tls-verify": true, $&'),
    /^fail control-plane\/files-load: .*does not go with a CA.*$/,
  ],
  'a CA that is given twice': [
    inKubeconfig('"server":', '"certificate-authority": "pki/ca.crt", $&'),
    /^fail control-plane\/files-load: .*has both certificate-authority and.*$/,
  ],
  'no certificate to serve with': [
    withFlag(/"--tls-[^"]*",/g, ''),
    /^fail control-plane\/clients-connect: .*without --tls-cert-file.*$/,
  ],
  'no CA for the front proxy': [
    withFlag(/"--requestheader-client-ca[^"]*",/, ''),
    /^fail control-plane\/front-proxy-connects: .*without --requestheader-client-ca-file.*$/,
  ],
  'an etcd member with no CA for its clients': [
    { '/etc/etcd.env': sound['/etc/etcd.env'].replace(/^ETCD_TRUSTED.*/m, '') },
    /^fail control-plane\/reaches-etcd: .*has no trusted-ca-file to verify it with/,
  ],
  'a kubelet that trusts another CA': [
    {
      '/var/lib/kubelet/config.yaml':
        'authentication: {x509: {clientCAFile: /etc/kubernetes/pki/proxy-ca.crt}}',
    },
    /^fail control-plane\/reaches-kubelets: .*$/,
  ],
};

for (const [name, [files, expected, more]] of Object.entries(CASES))
  test(String(name), async (t) => assert.match(await said(t, files, more), expected));

test('two nodes behind one balancer need the same CA and token key', async (t) => {
  const other = Object.entries(nodeFiles(authority, '192.0.2.2')).filter(([path]) =>
    path.startsWith('/etc/kubernetes'),
  );
  const second = writeTree(scratch(t), Object.fromEntries(other));
  const { fail } = await judge({ cluster: [writeTree(scratch(t), sound), second] });
  assert.deepEqual(Object.keys(fail), ['control-plane/clients-connect', 'control-plane/token-keys-match']);
});

test("k3s's API server has no manifest, and its names come from its configuration", async (t) => {
  const tls = 'var/lib/rancher/k3s/server/tls';
  const names = ['kubernetes', 'kubernetes.default', 'kubernetes.default.svc'].map((name) => `DNS:${name}`);
  const folder = writeTree(scratch(t), {
    ...pair(
      `${tls}/serving-kube-apiserver`,
      issue({ commonName: 'kube-apiserver', entries: [...names, 'IP:10.43.0.1'] }, authority),
    ),
    [`${tls}/server-ca.crt`]: authority.pem,
    [`${tls}/client-ca.crt`]: stranger.pem,
    'etc/rancher/k3s/config.yaml': 'service-cidr: fd01::/108,10.43.0.0/16',
  });
  assert.match(
    linesOf(await judge({ cluster: [join(folder, 'var/lib/rancher/k3s')] })),
    /^fail control-plane\/names-api-server: .*Add IP:fd01::1, .*$/,
  );
});
