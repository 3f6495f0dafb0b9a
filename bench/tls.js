// node bench/tls.js [ETCD]: one certificate, and a cluster of five with fake peers and with that etcd.
import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { writeCertificates } from '../test/suites/tls/clusters.js';
import { kubeproof, measure, print } from './measure.js';

const [etcd] = process.argv.slice(2);
const folder = mkdtempSync(join(tmpdir(), 'kp-bench-'));
const file = (name) => join(folder, name);

async function conformant(...args) {
  const output = await kubeproof(['tls', ...args]);
  if (!/^conformant/m.test(output)) throw new Error(`not every scenario passed:\n${output}`);
}

try {
  const members = [1, 2, 3, 4, 5].map((number) => {
    const [access, ip] = [`etcd${number}.example.test`, `192.0.2.${number}`];
    return { access, ip, entries: [`DNS:${access}`, `IP:${ip}`] };
  });
  writeFileSync(
    file('cluster.json'),
    JSON.stringify({ ca: 'ca.crt', members: writeCertificates(folder, members) }),
  );
  const certificate = ['--cert', file('etcd1.crt'), '--key', file('etcd1.key'), '--ca', file('ca.crt')];
  const cluster = ['--cluster', file('cluster.json')];

  print('one certificate', await measure(() => conformant(...certificate, '--host', members[0].access)));
  print('five members, 20 handshakes', await measure(() => conformant(...cluster)));
  if (etcd) print('five real etcd members', await measure(() => conformant(...cluster, '--etcd', etcd)));
} finally {
  rmSync(folder, { recursive: true });
}
