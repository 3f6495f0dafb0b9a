// Clusters whose outcome is known, for the fake peers and for real etcd alike.
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { createAuthority, issue } from '../../../dist/fakes/certificate-authority/authority.js';
import { scratch } from '../../support/cli.js';

const ip = (n) => `10.0.0.${n}`;
const fqdn = (n) => `etcd${n}.example.test`;
const byName = (n, entries) => ({ bind: '0.0.0.0', access: fqdn(n), ip: ip(n), entries });
const sound = (n) => byName(n, [`DNS:${fqdn(n)}`, `IP:${ip(n)}`]);
const three = (member) => [1, 2, 3].map(member);
const withThird = (change) => [sound(1), sound(2), { ...sound(3), ...change }];

/** In `refused`, `13` stands for member 1 dialling member 3. */
export const CLUSTERS = {
  'sound, by FQDN': { members: three(sound), refused: '' },
  'one bad member of three': {
    members: withThird({ entries: ['DNS:etcd3', `IP:${ip(3)}`] }),
    refused: '13 23',
  },
  'sound, by IP': { members: three((n) => ({ bind: ip(n), entries: [`IP:${ip(n)}`] })), refused: '' },
  'sound, by IPv6': {
    members: three((n) => ({ bind: '::', ip: `fd00::${n}`, entries: [`IP:fd00::${n}`] })),
    refused: '',
  },
  'no FQDN in any certificate': {
    members: three((n) => byName(n, [`DNS:etcd${n}`, `IP:${ip(n)}`])),
    refused: '12 13 21 23 31 32',
  },
  'names only, in capitals': {
    members: three((n) => byName(n, [`DNS:${fqdn(n).toUpperCase()}`])),
    refused: '',
  },
  'wildcards only': { members: three((n) => byName(n, ['DNS:*.example.test'])), refused: '' },
  'a wildcard in capitals': { members: withThird({ entries: ['DNS:*.EXAMPLE.test'] }), refused: '31 32' },
  'an IP written as a DNS name': {
    members: withThird({ access: ip(3), entries: [`DNS:${ip(3)}`] }),
    refused: '13 23',
  },
  'dials from an unnamed address': {
    members: withThird({ bind: ip(3), access: '10.9.0.3', entries: ['IP:10.9.0.3'] }),
    refused: '31 32',
  },
  'the source check is off': {
    members: withThird({ access: '10.9.0.3', entries: ['IP:10.9.0.3'] }).map((member) => ({
      ...member,
      skipSourceCheck: true,
    })),
    refused: '',
  },
  'no clientAuth': { members: withThird({ request: { extendedUsages: ['serverAuth'] } }), refused: '31 32' },
  'no serverAuth': { members: withThird({ request: { extendedUsages: ['clientAuth'] } }), refused: '13 23' },
  expired: { members: withThird({ request: { validDays: [-9, -1] } }), refused: '13 23 31 32' },
  'another CA': { members: withThird({ signer: 'stranger' }), refused: '13 23 31 32' },
  'through an intermediate': { members: withThird({ signer: 'intermediate' }), refused: '' },
  'a wrong key': { members: withThird({ wrongKey: true }), refused: '13 23 31 32' },
  'bound to loopback': { members: withThird({ bind: '127.0.0.1' }), refused: '13 23' },
  'one member allows another common name': { members: withThird({ allowedCn: 'etcd1' }), refused: '23 32' },
  'on one machine': {
    members: three((n) => ({
      bind: `127.0.0.1:${n}2380`,
      entries: [n < 3 ? 'IP:127.0.0.1' : 'DNS:localhost'],
    })),
    refused: '13 23',
  },
  'five members, two of them bad': {
    members: [
      ...withThird({ entries: [`IP:${ip(3)}`] }),
      sound(4),
      { ...sound(5), request: { extendedUsages: ['serverAuth'] } },
    ],
    refused: '13 23 43 51 52 53 54',
  },
};

/** Writes ca.crt, and etcdN.crt and etcdN.key for each member. Returns the members as a cluster file has them. */
export function writeCertificates(folder, members) {
  const root = createAuthority();
  const signers = {
    root,
    stranger: createAuthority({ commonName: 'stranger' }),
    intermediate: createAuthority({ commonName: 'middle' }, root),
  };
  writeFileSync(join(folder, 'ca.crt'), root.pem);
  return members.map(({ entries, request, signer = 'root', wrongKey, ...member }, index) => {
    const name = `etcd${index + 1}`;
    const leaf = issue({ commonName: name, entries, ...request }, signers[signer]);
    writeFileSync(
      join(folder, `${name}.crt`),
      leaf.pem + (signer === 'intermediate' ? signers[signer].pem : ''),
    );
    writeFileSync(join(folder, `${name}.key`), (wrongKey ? signers.stranger : leaf).keyPem);
    return { name, cert: `${name}.crt`, key: `${name}.key`, ...member };
  });
}

export function writeCluster(t, members) {
  const folder = scratch(t);
  writeFileSync(
    join(folder, 'cluster.json'),
    JSON.stringify({ ca: 'ca.crt', members: writeCertificates(folder, members) }),
  );
  return join(folder, 'cluster.json');
}

/** The refused pairs of a report's matrix. */
export function refusedPairs({ target, problems }) {
  const matrix = target.tables?.find(({ title }) => title.startsWith('Handshakes'));
  if (!matrix) throw new Error(`no matrix: ${JSON.stringify(problems)}`);
  return matrix.rows
    .flatMap(([, ...cells], row) =>
      cells.flatMap((cell, column) => (cell === 'ok' || cell === '-' ? [] : `${row + 1}${column + 1}`)),
    )
    .join(' ');
}
