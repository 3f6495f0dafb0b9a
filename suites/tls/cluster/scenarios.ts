import { judgeListener } from '../../../fakes/tls-peer/etcd-rules.js';
import { needsOption, notApplicable, type Skip } from '../../../harness/model/outcomes.js';
import type { Scenario } from '../../../harness/model/scenario.js';
import { verifyCertificate } from '../../../harness/x509/verify.js';
import { expectNone } from '../refusals.js';
import { etcdSecurity, goDocs } from '../sources.js';
import type { Layout, PlacedMember } from './layout.js';
import { NAMES_ACCESS, PAIR_RULES } from './pair-rules.js';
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
