import assert from 'node:assert/strict';
import { once } from 'node:events';
import { createServer as createHttpsServer } from 'node:https';
import { createServer } from 'node:net';
import { test } from 'node:test';
import { createAuthority, issue } from '../../../dist/fakes/certificate-authority/authority.js';
import { realComponent, reportOf, scratch } from '../../support/cli.js';

const root = createAuthority();
const leaf = issue({ commonName: 'etcd1', entries: ['DNS:etcd1', 'IP:127.0.0.1'] }, root);
const files = { 'ca.pem': root.pem, 'leaf.pem': leaf.pem + leaf.keyPem };
const probe = (t, address, ...args) =>
  reportOf(['tls', '--connect', address, '--ca', 'ca.pem', ...args], { cwd: scratch(t, files) });

async function listening(t, server) {
  await once(server.listen(0, '127.0.0.1'), 'listening');
  t.after(() => server.close());
  return `127.0.0.1:${server.address().port}`;
}

for (const maxVersion of ['TLSv1.2', 'TLSv1.3']) {
  test(`a ${maxVersion} server that wants a client certificate is not blamed for it`, async (t) => {
    const options = { cert: leaf.pem, key: leaf.keyPem, ca: root.pem, requestCert: true, maxVersion };
    const address = await listening(
      t,
      createHttpsServer(options, (_, reply) => reply.end('ok')),
    );
    const without = await probe(t, address);
    assert.deepEqual(without.ids('fail'), []);
    assert.match(without.result('tls/endpoint/accepts-client').message, /needs --cert/);
    assert.equal((await probe(t, address, '--cert', 'leaf.pem')).report.verdict, 'conformant');
  });
}

test('--host is the name to verify, and a path in the URL is the one to probe', async (t) => {
  const server = createHttpsServer({ cert: leaf.pem, key: leaf.keyPem }, (request, reply) =>
    reply.end(`{"health":"${request.url !== '/sick'}"}`),
  );
  const { ids, result } = await probe(
    t,
    `https://${await listening(t, server)}/sick`,
    '--host',
    'etcd1.example.test',
  );
  assert.deepEqual(ids('fail'), ['tls/endpoint/names-hosts', 'tls/endpoint/reports-healthy']);
  assert.match(result('tls/endpoint/names-hosts').message, /Add DNS:etcd1\.example\.test$/);
});

test('a silent server fails the handshake at the deadline, and a closed port is no verdict', async (t) => {
  const server = createServer((socket) => socket.on('error', () => {}).resume());
  const address = await listening(t, server);
  assert.deepEqual((await probe(t, address, '--timeout', '200ms')).ids('fail'), [
    'tls/endpoint/completes-handshake',
  ]);
  await once(server.close(), 'close');
  const { code, report } = await probe(t, address);
  assert.equal(code, 2);
  assert.match(report.problems[0].message, /nothing listens there/);
});

const etcd = realComponent('etcd=3.4.16', 'etcd');
const url = 'https://127.0.0.1:{port}';
const probeEtcd = (t, ...flags) =>
  probe(t, url, '--cert', 'leaf.pem', '--timeout', '60s', '--', etcd.path, ...flags);

test("a real etcd's client port is healthy", { skip: etcd.skip }, async (t) => {
  const flags = [
    `--listen-client-urls=${url}`,
    `--advertise-client-urls=${url}`,
    '--listen-peer-urls=unix://peer:0',
    '--data-dir={dir}/data',
  ];
  const tls = ['--cert-file=leaf.pem', '--key-file=leaf.pem', '--trusted-ca-file=ca.pem'];
  const { report } = await probeEtcd(t, ...flags, ...tls);
  assert.equal(report.verdict, 'conformant', JSON.stringify(report.results));
});

test("a real etcd's peer port is only warned of its ALPN", { skip: etcd.skip }, async (t) => {
  const peer = [
    `--listen-peer-urls=${url}`,
    `--initial-advertise-peer-urls=${url}`,
    `--initial-cluster=default=${url}`,
  ];
  const rest = [
    '--listen-client-urls=unix://client:0',
    '--advertise-client-urls=unix://client:0',
    '--data-dir={dir}/data',
  ];
  const tls = ['--peer-cert-file=leaf.pem', '--peer-key-file=leaf.pem', '--peer-trusted-ca-file=ca.pem'];
  const { code, ids, result } = await probeEtcd(t, ...peer, ...rest, ...tls);
  assert.equal(code, 0);
  assert.deepEqual(ids('warn'), ['tls/endpoint/speaks-chosen-protocol']);
  assert.equal(result('tls/endpoint/reports-healthy').message, 'GET /version: 200');
});
