import { judgeListener } from '../../../fakes/tls-peer/etcd-rules.js';
import { needsOption, notApplicable, type Skip } from '../../../harness/model/outcomes.js';
import type { Scenario } from '../../../harness/model/scenario.js';
import { verifyCertificate } from '../../../harness/x509/verify.js';
import { expectNone } from '../refusals.js';
import { etcdGuide, etcdSecurity, goDocs, kubesprayFix } from '../sources.js';
import type { Layout, PlacedMember } from './layout.js';
import {
  objectionsOf,
  keyFaults,
  listenerFaults,
  trustOf,
  type Fault,
  type FaultKind,
  type PairOutcome,
} from './pairs.js';

export interface ClusterContext {
  layout: Layout;
  outcomes: PairOutcome[];
  absent: string[];
  unloadable: Map<string, string>;
  /** Why the outcomes are only predicted, if they are. */
  noHandshakes?: Skip;
}

const NAMES_ACCESS = 'tls/cluster/names-access-address';

function faultsOf({ outcomes }: ClusterContext, kinds: readonly FaultKind[]): Fault[] {
  return outcomes.flatMap(({ faults }) => faults).filter(({ kind }) => kinds.includes(kind));
}

function expectNoFaults(context: ClusterContext, faults: Fault[], expected: string, cause?: string): void {
  const broken = context.outcomes.filter((outcome) => outcome.faults.some((fault) => faults.includes(fault)));
  expectNone(objectionsOf(faults), expected, {
    cause,
    steps: broken.map(({ from, to }) => ({
      atMs: 0,
      action: `${from.name} dials ${to.name}`,
      outcome: 'refused',
    })),
    log: [...new Set(broken.flatMap(({ log = [] }) => log))],
  });
}

/** The access addresses beyond the one at which the handshakes were made. */
function furtherNameFaults({ layout }: ClusterContext): Fault[] {
  return layout.members.flatMap((member) =>
    member.access.slice(1).flatMap((at) => {
      const refusals = judgeListener(member.identity.chain, at.host, trustOf(member, layout));
      return listenerFaults(
        member,
        refusals.filter(({ kind }) => kind === 'name'),
        at,
      );
    }),
  );
}

function clientPortFaults(member: PlacedMember): Fault[] {
  if (!member.clientPort) return [];
  const { identity, hosts } = member.clientPort;
  const refusals = verifyCertificate(identity.chain, { roots: [], hosts, usages: ['serverAuth'] })
    // Which CAs its clients trust is not in a member's files.
    .filter(({ kind }) => kind !== 'chain')
    .map((refusal) => ({ ...refusal, member, file: identity.file, when: 'dialled by a client' }));
  return [...keyFaults(member, [identity]), ...refusals];
}

/** The first of `others` that asks for every change that `faults` ask for. */
function sharedCause(faults: Fault[], others: [id: string, faults: Fault[]][]): string | undefined {
  const same = (a: Fault, b: Fault): boolean =>
    a.member === b.member && a.file === b.file && (a.add ?? a.message) === (b.add ?? b.message);
  return others.find(([, known]) => faults.every((fault) => known.some((other) => same(fault, other))))?.[0];
}

type PairRule = Omit<Scenario<ClusterContext>, 'level' | 'run'> & { kinds: FaultKind[]; expected: string };

const PAIR_RULES: PairRule[] = [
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

function faultsByRule(context: ClusterContext): [id: string, faults: Fault[]][] {
  return PAIR_RULES.map(({ id, kinds }) => [
    id,
    [...faultsOf(context, kinds), ...(id === NAMES_ACCESS ? furtherNameFaults(context) : [])],
  ]);
}

export const clusterScenarios: Scenario<ClusterContext>[] = [
  ...PAIR_RULES.map(({ expected, ...rule }, index): Scenario<ClusterContext> => ({
    ...rule,
    level: 'must',
    run(context) {
      const all = faultsByRule(context);
      const [, faults] = all[index]!;
      expectNoFaults(context, faults, expected, sharedCause(faults, all.slice(0, index)));
    },
  })),
  {
    id: 'tls/cluster/every-pair-connects',
    level: 'must',
    title: 'Every member completes a handshake with every other, in both directions',
    source: etcdSecurity,
    about: 'etcd calls a cluster healthy as long as a majority connects, so each directed pair is tried.',
    catches: ['common-name-not-allowed'],
    run(context) {
      const expected = 'a handshake for every directed pair';
      expectNoFaults(context, faultsOf(context, ['identity', 'handshake']), expected);
      for (const [id, faults] of faultsByRule(context)) expectNoFaults(context, faults, expected, id);
      if (context.noHandshakes) throw context.noHandshakes;
      if (context.absent.length > 0)
        throw needsOption(`the files of ${context.absent.join(', ')} too, for --cluster`);
      return `${context.outcomes.length} pairs`;
    },
  },
  {
    id: 'tls/cluster/names-client-address',
    level: 'must',
    title: "Each member's server certificate is valid where its clients dial it",
    source: etcdSecurity,
    catches: ['omits-client-address'],
    run(context) {
      const { members } = context.layout;
      if (!members.some(({ clientPort }) => clientPort))
        throw notApplicable('no member has a certificate for clients');
      const faults = members.flatMap(clientPortFaults);
      expectNoFaults(
        context,
        faults,
        'a valid certificate at each client address',
        sharedCause(faults, faultsByRule(context)),
      );
    },
  },
  {
    id: 'tls/cluster/files-load-as-saved',
    level: 'should',
    title: 'etcd can load the files as they are saved',
    source: goDocs('tls', 'LoadX509KeyPair'),
    about:
      'kubeproof reads DER and bundles in any order. Go reads only PEM, and takes the first certificate for the leaf.',
    catches: ['saved-as-der'],
    run({ unloadable }) {
      const findings = [...unloadable].map(([file, remedy]) => ({
        file,
        message: `etcd cannot load it: ${remedy}`,
      }));
      expectNone(findings, 'PEM, with the leaf first');
    },
  },
];
