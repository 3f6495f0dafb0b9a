import assert from 'node:assert/strict';
import { execFileSync } from 'node:child_process';
import { cpSync, mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { realComponent, reportOf, scratch, withoutRoot } from '../../support/cli.js';
import { refusedPairs } from './clusters.js';

const kubeadm = realComponent('kubernetes-node=1.34.3', 'kubeadm');

const configuration = (number, names) => `
apiVersion: kubeadm.k8s.io/v1beta4
kind: InitConfiguration
localAPIEndpoint: { advertiseAddress: 192.0.2.${number} }
nodeRegistration: { name: node${number}, criSocket: "unix:///nonexistent.sock" }
---
apiVersion: kubeadm.k8s.io/v1beta4
kind: ClusterConfiguration
kubernetesVersion: v1.34.3
encryptionAlgorithm: ECDSA-P256
etcd: { local: { peerCertSANs: [${names}] } }
`;

/** kubeadm writes below /etc and /var, so it is confined to a folder, and to a network with no route out. */
function makeNode(folder, number, names, first) {
  const root = join(folder, `node${number}`);
  mkdirSync(root);
  writeFileSync(join(root, 'kubeadm.yaml'), configuration(number, names));
  for (const file of first ? ['ca.crt', 'ca.key'] : []) {
    cpSync(join(first, 'pki/etcd', file), join(root, 'etc/kubernetes/pki/etcd', file));
  }
  for (const phase of ['certs etcd-ca', 'certs etcd-server', 'certs etcd-peer', 'etcd local']) {
    const words = ['init', 'phase', ...phase.split(' '), '--config=/kubeadm.yaml', `--rootfs=${root}`];
    execFileSync('unshare', ['--net', kubeadm.path, ...words], { stdio: 'pipe' });
  }
  return join(root, 'etc/kubernetes');
}

test("the real kubeadm's certificates and manifests", { skip: withoutRoot || kubeadm.skip }, async (t) => {
  const folder = scratch(t);
  const first = makeNode(folder, 1, 'node1.example.test');
  const nodes = [first, makeNode(folder, 2, '', first)];

  await t.test('the peer certificate is valid for what kubeadm signs, and for no FQDN beyond', async () => {
    const pki = (file) => join(first, 'pki/etcd', file);
    const files = ['--cert', pki('peer.crt'), '--key', pki('peer.key'), '--ca', pki('ca.crt')];
    const hosts = [
      'node1',
      'localhost',
      '192.0.2.1',
      '127.0.0.1',
      '::1',
      'node1.example.test',
      'other.example.test',
    ];
    const { ids, result } = await reportOf(['tls', ...files, '--usage', 'peer', '--host', ...hosts]);
    assert.deepEqual(ids('fail'), ['tls/certificate/names-hosts']);
    assert.match(
      result('tls/certificate/names-hosts').message,
      /^\S+ the certificate is not valid for other\.[^A]*Add DNS:other\.example\.test$/,
    );
  });

  await t.test('a PKI folder finds its manifest', async () => {
    assert.equal((await reportOf(['tls', '--cluster', join(first, 'pki')])).report.verdict, 'conformant');
  });

  await t.test('two nodes connect', async () => {
    assert.equal((await reportOf(['tls', '--cluster', ...nodes])).report.verdict, 'conformant');
  });

  await t.test('by FQDN, only the node with peerCertSANs can be dialled', async () => {
    for (const node of nodes) {
      const manifest = join(node, 'manifests/etcd.yaml');
      const byName = readFileSync(manifest, 'utf8').replace(
        /(--initial-.*)192\.0\.2\.(\d)/g,
        '$1node$2.example.test',
      );
      writeFileSync(manifest, byName);
    }
    const { report, result } = await reportOf(['tls', '--cluster', ...nodes]);
    assert.equal(refusedPairs(report), '12');
    assert.match(result('tls/cluster/names-access-address').message, /Add DNS:node2\.example\.test$/);
  });
});
