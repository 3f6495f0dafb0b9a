// node bench/tls.js [ETCD] [--against BUILD]: one certificate, a cluster of five with fake peers and with that etcd, and
// a kubeadm folder, which needs root and kubeadm under KUBEPROOF_COMPONENTS. It exits 1 if the folder takes over 2 s, or
// the certificate longer than with the build in that folder.
import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { parseArgs } from 'node:util';
import { writeCertificates } from '../test/suites/tls/clusters.js';
import { kubeadm, makeNode, WHOLE_NODE } from '../test/suites/tls/kubeadm.js';
import { timeCommand } from './limits.js';

const { values, positionals } = parseArgs({
  options: { against: { type: 'string' } },
  allowPositionals: true,
});
const [etcd] = positionals;
const folder = mkdtempSync(join(tmpdir(), 'kp-bench-'));
const file = (name) => join(folder, name);

try {
  const members = [1, 2, 3, 4, 5].map((number) => {
    const [access, ip] = [`etcd${number}.example.test`, `192.0.2.${number}`];
    return { access, ip, entries: [`DNS:${access}`, `IP:${ip}`] };
  });
  writeFileSync(
    file('cluster.json'),
    JSON.stringify({ ca: 'ca.crt', members: writeCertificates(folder, members) }),
  );
  const certificate = [
    'tls',
    '--cert',
    file('etcd1.crt'),
    '--key',
    file('etcd1.key'),
    '--ca',
    file('ca.crt'),
  ];
  const cluster = ['tls', '--cluster', file('cluster.json')];

  await timeCommand('one certificate', [...certificate, '--host', members[0].access], {
    ...values,
    runs: 21,
  });
  await timeCommand('five members, 20 handshakes', cluster);
  if (etcd) await timeCommand('five real etcd members', [...cluster, '--etcd', etcd]);
  if (kubeadm.skip) console.log(`a kubeadm folder: ${kubeadm.skip}`);
  else {
    const node = makeNode(folder, 1, '', undefined, WHOLE_NODE);
    await timeCommand('a kubeadm folder', ['tls', '--cluster', node], { seconds: 2 });
  }
} finally {
  rmSync(folder, { recursive: true });
}
