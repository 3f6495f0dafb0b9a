// The scenarios that each own some kinds of fault in a pair's handshake.
import type { Scenario } from '../../../harness/model/scenario.js';
import { etcdGuide, etcdSecurity, goDocs, kubesprayFix } from '../sources.js';
import type { FaultKind } from './pairs.js';

export const NAMES_ACCESS = 'tls/cluster/names-access-address';

type PairRule = Omit<Scenario<unknown>, 'level' | 'needs' | 'run'> & { kinds: FaultKind[]; expected: string };

export const PAIR_RULES: PairRule[] = [
  {
    id: 'tls/cluster/keys-match',
    kinds: ['key'],
    title: "Each member's key belongs to its certificate",
    expected: 'the key of each certificate',
    source: goDocs('tls', 'X509KeyPair'),
    catches: ['key-of-another-certificate'],
  },
  {
    id: 'tls/cluster/listens-where-dialled',
    kinds: ['reach'],
    title: 'Each member listens where the others dial it',
    expected: 'a listener at each access address',
    source: etcdGuide('clustering', 'Clustering guide'),
    about: 'An access address that differs from a routable bind address is taken to be forwarded to it.',
    catches: ['binds-to-loopback'],
  },
  {
    id: 'tls/cluster/members-trust-each-other',
    kinds: ['format', 'chain', 'validity', 'constraints'],
    title: "Each member's certificate has a valid chain to every other member's CA",
    expected: 'a valid chain to a trusted CA',
    source: goDocs('x509', 'Certificate.Verify'),
    catches: [
      'signed-by-another-ca',
      'omits-intermediate',
      'signed-with-sha1',
      'expired',
      'negative-serial',
      'outside-name-constraints',
    ],
  },
  {
    id: 'tls/cluster/allows-both-roles',
    kinds: ['usage'],
    title: "Each member's certificate allows it to listen and to dial",
    expected: 'the extended key usages serverAuth and clientAuth',
    source: etcdSecurity,
    catches: ['server-auth-only', 'client-auth-only'],
  },
  {
    id: NAMES_ACCESS,
    kinds: ['name'],
    title: "Each member's certificate names its access address",
    expected: 'a subject alternative name for each access address',
    source: kubesprayFix,
    catches: ['omits-access-address', 'ip-as-dns-name'],
  },
  {
    id: 'tls/cluster/names-dialling-address',
    kinds: ['source'],
    title: "Each member's certificate names the address that it dials from",
    expected: 'an IP entry for the source address, or a name that resolves to it',
    source: etcdSecurity,
    about:
      'etcd tries the IP entries, then the reverse name of the address, then what each DNS entry resolves to.',
    catches: ['omits-own-ip'],
  },
];
