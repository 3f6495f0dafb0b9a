// With KUBEPROOF_ETCD=PATH, that etcd runs every cluster.
import assert from 'node:assert/strict';
import { test } from 'node:test';
import { realComponent, reportOf, withoutNamespaces } from '../../support/cli.js';
import { CLUSTERS, refusedPairs, writeCluster } from './clusters.js';

const given = process.env.KUBEPROOF_ETCD;
const etcd = given ? { path: given, skip: false } : realComponent('etcd=3.4.16', 'etcd');
const names = given
  ? Object.keys(CLUSTERS)
  : ['sound, by FQDN', 'one bad member of three', 'dials from an unnamed address'];

for (const name of names) {
  test(`real etcd: ${name}`, { skip: withoutNamespaces || etcd.skip }, async (t) => {
    const { members, refused } = CLUSTERS[name];
    const { report, code, result } = await reportOf([
      'tls',
      '--cluster',
      writeCluster(t, members),
      '--etcd',
      etcd.path,
    ]);
    assert.equal(refusedPairs(report), refused);
    assert.equal(code, refused === '' ? 0 : 1);
    if (name !== 'one bad member of three') return;
    assert.deepEqual(report.target.facts['healthy by their own word'], ['etcd1', 'etcd2', 'etcd3']);
    const { message, log } = result('tls/cluster/names-access-address');
    assert.match(message, /Add DNS:etcd3\.example\.test$/);
    assert.match(log[0], /certificate is valid for etcd3, not etcd3\.example\.test/);
  });
}
