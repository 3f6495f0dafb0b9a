import { judgeListener, namesSource } from '../../../fakes/tls-peer/etcd-rules.js';
import { needsOption, notApplicable, type Skip } from '../../../harness/model/outcomes.js';
import { scenario, type Scenario } from '../../../harness/model/scenario.js';
import { verifyForTls } from '../../../harness/x509/verify.js';
import { expectNone } from '../findings.js';
import { etcdGuide, etcdSecurity, goDocs, kubesprayFix } from '../sources.js';
import type { ClusterContext } from './context.js';
import { sourceAddress, type PlacedServer } from './layout.js';
import { diallingIdentityOf, identitiesOf } from './member.js';
import {
  describeFindings,
  keyFindings,
  listenerFindings,
  trustOf,
  type FindingKind,
  type PairFinding,
} from './pairs.js';
import { STAND_IN } from './stand-in.js';

const KEYS_MATCH = 'tls/cluster/keys-match';
const LISTENS = 'tls/cluster/listens-where-dialled';
const TRUSTED = 'tls/cluster/members-trust-each-other';
const BOTH_ROLES = 'tls/cluster/allows-both-roles';
const NAMES_ACCESS = 'tls/cluster/names-access-address';
const NAMES_SOURCE = 'tls/cluster/names-dialling-address';
const NOT_REVOKED = 'tls/cluster/not-revoked';
const EVERY_PAIR = 'tls/cluster/every-pair-connects';

/** The scenario that reports each kind of finding. */
const OWNERS: Record<FindingKind, string> = {
  key: KEYS_MATCH,
  reach: LISTENS,
  format: TRUSTED,
  chain: TRUSTED,
  validity: TRUSTED,
  constraints: TRUSTED,
  usage: BOTH_ROLES,
  name: NAMES_ACCESS,
  source: NAMES_SOURCE,
  revoked: NOT_REVOKED,
  identity: EVERY_PAIR,
  handshake: EVERY_PAIR,
};
const PAIR_RULES = [KEYS_MATCH, LISTENS, TRUSTED, BOTH_ROLES, NAMES_ACCESS, NAMES_SOURCE, NOT_REVOKED];

function hasPairs({ layout: { members, servers } }: ClusterContext): Skip | undefined {
  if (members.length > 0) return undefined;
  return servers[0]?.unpaired ?? notApplicable('no etcd member was given');
}

function findingsOf(context: ClusterContext, owner: string): PairFinding[] {
  const all = [...context.outcomes.flatMap(({ findings }) => findings), ...furtherNameFindings(context)];
  return all.filter(({ kind }) => OWNERS[kind] === owner);
}

function expectNoFindings(context: ClusterContext, findings: PairFinding[], expected: string): void {
  const broken = context.outcomes.filter((outcome) =>
    outcome.findings.some((finding) => findings.includes(finding)),
  );
  // A member that lists no other works, until a second one joins.
  const isAlone =
    context.absent.length === 0 &&
    context.layout.servers.every(({ own, name }) => own ?? name === STAND_IN) &&
    context.layout.servers.filter(({ own }) => own).length === 1;
  expectNone(describeFindings(findings), expected, {
    warning: isAlone && findings.every(({ kind }) => kind === 'reach'),
    steps: broken.map(({ from, to }) => ({
      atMs: 0,
      action: `${from.name} dials ${to.name}`,
      outcome: 'refused',
    })),
    log: [...new Set(broken.flatMap(({ log = [] }) => log))],
  });
}

/** The access addresses beyond the one at which the handshakes were made. */
function furtherNameFindings({ layout }: ClusterContext): PairFinding[] {
  return layout.members.flatMap((member) =>
    member.access.slice(1).flatMap((at) => {
      const errors = judgeListener(member.identity.chain, at.host, trustOf(member, layout));
      return listenerFindings(member, errors, at).filter(({ kind }) => kind === 'name');
    }),
  );
}

function clientPortFindings(member: PlacedServer): PairFinding[] {
  if (!member.clientPort) return [];
  const { identity, hosts } = member.clientPort;
  return (
    verifyForTls(identity.chain, { roots: [], hosts, usages: ['serverAuth'] })
      // Which CAs its clients trust is not in a member's files.
      .filter(({ kind }) => kind !== 'chain')
      .map((refusal) => ({ ...refusal, member, file: identity.file, when: 'dialled by a client' }))
  );
}

/** If one of `others` asks for every change that these findings ask for, they are one failure with it. */
async function expectNoneOfItsOwn(
  context: ClusterContext,
  findings: PairFinding[],
  expected: string,
  others: string[],
): Promise<void> {
  const same = (a: PairFinding, b: PairFinding): boolean =>
    a.member === b.member && a.file === b.file && (a.add ?? a.message) === (b.add ?? b.message);
  const owner = others.find((id) => {
    const known = findingsOf(context, id);
    return findings.every((finding) => known.some((other) => same(finding, other)));
  });
  const expect = (): void => expectNoFindings(context, findings, expected);
  return owner ? context.given(owner, expect) : expect();
}

export const pairScenarios: Scenario<ClusterContext>[] = [
  scenario({
    id: KEYS_MATCH,
    title: "Each member's key belongs to its certificate",
    source: goDocs('tls', 'X509KeyPair'),
    impact: 'outage',
    consequence: 'The member cannot load its certificate, and does not start.',
    advice: 'Install the key from which the certificate was made, or issue one for this key.',
    catches: ['key-of-another-certificate'],
    run(context) {
      const all = context.layout.servers.map((server) => ({
        server,
        identities: identitiesOf(server).map(({ identity }) => identity),
      }));
      if (!all.some(({ identities }) => identities.some(({ key }) => key)))
        throw notApplicable('no member has a key that can be read');
      const findings = [
        ...findingsOf(context, KEYS_MATCH),
        ...all.flatMap(({ server, identities }) => keyFindings(server, identities)),
      ];
      expectNoFindings(context, findings, 'the key of each certificate');
    },
  }),
  scenario({
    id: LISTENS,
    title: 'Each member listens where the others dial it',
    source: etcdGuide('clustering', 'Clustering guide'),
    impact: 'outage',
    consequence: 'The other members cannot reach this one, and the cluster may have no quorum.',
    advice: 'Make --listen-peer-urls cover the address and the port that the member advertises.',
    about:
      'An access address that differs from a routable bind address is taken to be forwarded to it. For a member whose settings list no other, it only warns.',
    needs: [hasPairs],
    catches: ['binds-to-loopback'],
    run: (context) =>
      expectNoFindings(context, findingsOf(context, LISTENS), 'a listener at each access address'),
  }),
  scenario({
    id: TRUSTED,
    title: "Each member's certificate has a valid chain to every other member's CA",
    source: goDocs('x509', 'Certificate.Verify'),
    impact: 'outage',
    consequence: "Members refuse each other's certificates, and the cluster may have no quorum.",
    advice: 'Issue current certificates from a CA that all members trust, with its intermediates.',
    needs: [hasPairs],
    catches: [
      'signed-by-another-ca',
      'omits-intermediate',
      'signed-with-sha1',
      'expired',
      'negative-serial',
      'key-on-p224',
      'outside-name-constraints',
    ],
    run: (context) =>
      expectNoFindings(context, findingsOf(context, TRUSTED), 'a valid chain to a trusted CA'),
  }),
  scenario({
    id: BOTH_ROLES,
    title: "Each member's certificate allows it to listen and to dial",
    source: etcdSecurity,
    impact: 'outage',
    consequence: "The member's peer connections fail in one direction, and it cannot take full part.",
    advice: 'Issue each peer certificate with both serverAuth and clientAuth.',
    needs: [hasPairs],
    catches: ['server-auth-only', 'client-auth-only'],
    run: (context) =>
      expectNoFindings(
        context,
        findingsOf(context, BOTH_ROLES),
        'the extended key usages serverAuth and clientAuth',
      ),
  }),
  scenario({
    id: NAMES_ACCESS,
    title: "Each member's certificate names its access address",
    source: kubesprayFix,
    impact: 'outage',
    consequence: 'Members that dial this one refuse its certificate, and etcd may not start.',
    advice: "Add the host of each advertised peer URL to the certificate's subjectAltName.",
    needs: [hasPairs],
    catches: ['omits-access-address', 'ip-as-dns-name'],
    run: (context) =>
      expectNoFindings(
        context,
        findingsOf(context, NAMES_ACCESS),
        'a subject alternative name for each access address',
      ),
  }),
  scenario({
    id: NAMES_SOURCE,
    title: "Each member's certificate names the address that it dials from",
    source: etcdSecurity,
    impact: 'outage',
    consequence: 'The other members reject the connections that this one makes.',
    advice: 'Add an IP entry for the address from which the member dials.',
    about:
      'etcd tries the IP entries, then the reverse name of the address, then what each DNS entry resolves to.',
    needs: [hasPairs],
    catches: ['omits-own-ip', 'reverse-name-differs'],
    run(context) {
      const expected = 'an IP entry for the source address, or a name that resolves to it';
      return expectNoneOfItsOwn(context, findingsOf(context, NAMES_SOURCE), expected, [NAMES_ACCESS]);
    },
  }),
  scenario({
    id: 'tls/cluster/needs-no-reverse-dns',
    title: 'No member depends on a reverse name that has not been checked',
    level: 'should',
    source: { title: 'etcd#8797', url: 'https://github.com/etcd-io/etcd/issues/8797' },
    impact: 'outage',
    consequence:
      'If reverse DNS gives a longer name than the one that is dialled, or none, the others reject the member.',
    advice:
      "Add the member's address or its whole name to the certificate, or state its reverse name with --reverse.",
    about:
      'etcd cannot resolve a wildcard, so it compares it with what reverse DNS gives for the address that a member dials from.',
    needs: [hasPairs],
    catches: ['wildcard-only'],
    run({ layout, outcomes }) {
      const findings = outcomes
        .filter(
          ({ from, to, findings: own }) =>
            own.length === 0 && !from.reverseName && !to.rules.skipSourceCheck && !to.rules.acceptsAnyDialler,
        )
        .filter(
          ({ from, to }) =>
            !namesSource(diallingIdentityOf(from).chain[0], sourceAddress(from, to), layout.hosts, false),
        )
        .map(({ from }) => ({
          file: diallingIdentityOf(from).file,
          message: `only a wildcard covers ${from.name}, so the others accept it only if reverse DNS gives a name below that wildcard. State what it gives with --reverse ${from.name}=NAME`,
        }));
      expectNone(findings, 'an entry for the address or for the whole name');
    },
  }),
  scenario({
    id: NOT_REVOKED,
    title: "No member's certificate is in another's revocation list",
    source: etcdGuide('configuration', 'Configuration options, --peer-crl-file'),
    impact: 'outage',
    consequence: 'The other members reject the connections that this one makes.',
    advice: 'Issue a new certificate to the member.',
    about: 'Like etcd, it compares serial numbers alone, of every certificate that the dialler sends.',
    needs: [hasPairs],
    catches: ['revoked'],
    run(context) {
      if (!context.layout.members.some(({ rules }) => rules.revoked))
        throw notApplicable('no member has a peer-crl-file');
      expectNoFindings(context, findingsOf(context, NOT_REVOKED), 'certificates that are not revoked');
    },
  }),
  scenario({
    id: EVERY_PAIR,
    title: 'Every member completes a handshake with every other, in both directions',
    source: etcdSecurity,
    impact: 'outage',
    consequence: 'The cluster may look healthy with a member cut off, and lose quorum at the next failure.',
    advice: "Make each member's allowed names and TLS settings admit every other member.",
    about: 'etcd calls a cluster healthy as long as a majority connects, so each directed pair is tried.',
    needs: [hasPairs],
    catches: ['common-name-not-allowed'],
    async run(context) {
      const expect = (id: string): void =>
        expectNoFindings(context, findingsOf(context, id), 'a handshake for every directed pair');
      expect(EVERY_PAIR);
      for (const id of PAIR_RULES) await context.given(id, () => expect(id));
      if (context.noHandshakes) throw context.noHandshakes;
      const unpaired = context.layout.servers.find((server) => server.unpaired)?.unpaired;
      if (unpaired) throw unpaired;
      if (context.outcomes.some(({ isStopped }) => isStopped)) throw notApplicable('a member does not start');
      if (context.absent.length > 0)
        throw needsOption(`the files of ${context.absent.join(', ')} too, for --cluster`);
      return `${context.outcomes.length} pairs`;
    },
  }),
  scenario({
    id: 'tls/cluster/names-client-address',
    title: "Each member's server certificate is valid where its clients dial it",
    source: etcdSecurity,
    impact: 'outage',
    consequence: "The API server refuses the member's certificate, and cannot use that member.",
    advice: 'Add the host of each advertised client URL to a current certificate with serverAuth.',
    catches: ['omits-client-address'],
    async run(context) {
      const { servers } = context.layout;
      if (!servers.some(({ clientPort }) => clientPort))
        throw notApplicable('no member has a certificate for clients');
      const findings = servers.flatMap(clientPortFindings);
      await expectNoneOfItsOwn(context, findings, 'a valid certificate at each client address', PAIR_RULES);
      const unjudged = servers.find(({ clientPort }) => clientPort?.trustsUnknownCas);
      if (unjudged)
        throw needsOption(
          `--ca FILE: ${unjudged.name} sets no trusted-ca-file, and so takes only clients from the CAs of its machine`,
        );
    },
  }),
];
