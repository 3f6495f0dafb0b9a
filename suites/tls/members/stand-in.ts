import { createAuthority, issue } from '../../../fakes/certificate-authority/authority.js';
import { familyOf, LOOPBACK } from '../../../harness/address.js';
import { parseCertificate } from '../../../harness/x509/certificate.js';
import { entryFor } from '../../../harness/x509/host-name.js';
import { layOut } from './layout.js';
import type { EtcdCluster, Member } from './member.js';

export const STAND_IN = '(fake peer)';

const REMOTE = { IPv4: '198.19.255.1', IPv6: '2001:2:0:fffe::1' };

/** A lone member has nobody to shake hands with. It gets a correct peer, from a CA that it is made to trust. */
export function withStandIn(cluster: EtcdCluster): EtcdCluster {
  const [member, other] = cluster.members;
  if (!member || other) return cluster;
  const { reachedAt, addresses } = layOut(cluster).members[0]!;
  const host = (addresses.length > 0 ? REMOTE : LOOPBACK)[familyOf(reachedAt) ?? 'IPv4'];
  const endpoint = {
    host,
    port: (Math.max(...[...member.access, ...member.bind].map(({ port }) => port)) % 65535) + 1,
  };
  const { allowedCommonNames = [], allowedHostnames = [] } = member.rules;
  const authority = createAuthority();
  const { der, key } = issue(
    { commonName: allowedCommonNames[0] ?? 'stand-in', entries: [host, ...allowedHostnames].map(entryFor) },
    authority,
  );
  const standIn: Member = {
    name: STAND_IN,
    access: [endpoint],
    bind: [endpoint],
    ips: [],
    hostnames: [],
    identity: { chain: [parseCertificate(der)], key },
    roots: member.roots,
    rules: member.rules,
  };
  return {
    ...cluster,
    members: [{ ...member, roots: [...member.roots, parseCertificate(authority.der)] }, standIn],
  };
}
