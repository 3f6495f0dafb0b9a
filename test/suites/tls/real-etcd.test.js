// With KUBEPROOF_ETCD=PATH, that etcd runs every cluster.
import assert from 'node:assert/strict';
import { readdirSync } from 'node:fs';
import { test } from 'node:test';
import { realComponent, reportOf, scratch, withoutNamespaces } from '../../support/cli.js';
import { CLUSTERS, refusedPairs, writeCluster } from './clusters.js';
import {
  certificate,
  configFile,
  environmentFile,
  FILES,
  flagsOf,
  pair,
  pod,
  SOUND,
  writeTree,
} from './set-ups.js';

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
    assert.deepEqual(report.target.facts['healthy members'], ['etcd1', 'etcd2', 'etcd3']);
    const { message, log } = result('tls/cluster/names-access-address');
    assert.match(message, /Add DNS:etcd3\.example\.test$/);
    assert.match(log[0], /certificate is valid for etcd3, not etcd3\.example\.test/);
  });
}

const skip = withoutNamespaces || etcd.skip;
const QUICK = { 'heartbeat-interval': 30, 'election-timeout': 300 };

async function runOn(t, files, ...cluster) {
  const cwd = writeTree(scratch(t), { ...FILES, ...files });
  const before = readdirSync(cwd);
  const run = await reportOf(['tls', '--etcd', etcd.path, '--cluster', ...cluster], { cwd });
  assert.deepEqual(readdirSync(cwd), before);
  const changes = run.report.target.tables?.find(({ title }) => title.startsWith('Settings'))?.rows ?? [];
  return {
    ...run,
    changed: (name) =>
      changes.filter(([own, flag]) => own === name && !/-file$|^log/.test(flag)).map(([, flag]) => flag),
  };
}

test(
  "the real etcd runs on a lone member's own settings, and writes none of its folders",
  { skip },
  async (t) => {
    const settings = { ...SOUND, ...QUICK, 'data-dir': 'data', 'wal-dir': 'wal', 'log-outputs': 'etcd.log' };
    const { report, changed } = await runOn(t, { 'etcd.env': environmentFile(settings) }, 'etcd.env');
    assert.equal(report.verdict, 'conformant');
    assert.deepEqual(changed('m1'), ['data-dir', 'wal-dir']);
  },
);

test('the real etcd refuses what our rules do not know of', { skip }, async (t) => {
  const { code, result } = await runOn(
    t,
    { 'etcd.env': environmentFile({ ...SOUND, 'max-wals': '9'.repeat(30) }) },
    'etcd.env',
  );
  assert.equal(code, 1);
  assert.match(
    result('tls/cluster/starts-with-settings').message,
    /etcd exited with status \d: .*ETCD_MAX_WALS/,
  );
});

test('three members that joined one by one, each in another form, found a cluster', { skip }, async (t) => {
  const url = (number, port = 2380) => `https://10.0.0.${number}:${port}`;
  const settings = (number, listed) => ({
    ...SOUND,
    ...QUICK,
    name: `m${number}`,
    'listen-peer-urls': url(number),
    'listen-client-urls': `${url(number, 2379)},https://10.0.1.${number}:2379`,
    'initial-advertise-peer-urls': listed && url(number),
    'initial-cluster': listed?.map((other) => `m${other}=${url(other)}`).join(),
    'initial-cluster-state': number === 2 ? 'existing' : undefined,
  });
  const files = {
    ...pair('peer', certificate({ entries: [1, 2, 3].map((number) => `IP:10.0.0.${number}`) })),
    'pod.yaml': pod({ args: flagsOf(settings(1, [1])) }),
    'etcd.env': environmentFile(settings(2, [1, 2])),
    'config.yml': configFile(settings(3)),
  };
  const { report, changed } = await runOn(t, files, 'pod.yaml', 'etcd.env', 'config.yml');
  assert.deepEqual([report.verdict, report.problems], ['conformant', []]);
  assert.deepEqual(report.target.facts['healthy members'], ['m1', 'm2', 'm3']);
  assert.deepEqual(changed('m2'), ['data-dir', 'initial-cluster-state', 'initial-cluster']);
});

test('an etcd that exits just after it has begun to serve does not pass', { skip }, async (t) => {
  const settings = { ...SOUND, ...QUICK, 'cipher-suites': 'TLS_ECDHE_RSA_WITH_AES_256_GCM_SHA384' };
  const { ids } = await runOn(t, { 'etcd.env': environmentFile(settings) }, 'etcd.env');
  assert.deepEqual(ids('fail'), ['tls/cluster/starts-with-settings']);
});
