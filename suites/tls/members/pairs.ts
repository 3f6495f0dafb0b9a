import {
  judgeDialler,
  judgeListener,
  type PeerRefusal,
  type Trust,
} from '../../../fakes/tls-peer/etcd-rules.js';
import { formatAddress, isLinkLocalIPv6, isLoopbackIp, isWildcardIp } from '../../../harness/address.js';
import type { Table } from '../../../harness/model/report.js';
import { isKeyOf } from '../../../harness/x509/certificate.js';
import type { VerifyError } from '../../../harness/x509/verify.js';
import type { CertificateFinding } from '../findings.js';
import { shareMachine, sourceAddress, type Layout, type PlacedMember, type PlacedServer } from './layout.js';
import { diallingIdentityOf, hasRefusedSettings } from './member.js';

export type FindingKind = PeerRefusal['kind'] | 'key' | 'reach' | 'handshake';

export interface PairFinding extends VerifyError<FindingKind> {
  /** The member that has to change, and which of its files. */
  member: PlacedServer;
  file?: string;
  /** What that member was doing. */
  when: string;
}

export interface Pair {
  from: PlacedMember;
  to: PlacedMember;
}

/** With no findings, the two connect. */
export interface PairOutcome extends Pair {
  findings: PairFinding[];
  /** What a real etcd said of it. */
  log?: string[];
  /** One of the two members does not start. */
  isStopped?: boolean;
}

export function directedPairs({ members }: Layout): Pair[] {
  return members.flatMap((from) => members.filter((to) => to !== from).map((to) => ({ from, to })));
}

export function listenerFindings(
  member: PlacedMember,
  refusals: VerifyError<FindingKind>[],
  at = member.access[0],
): PairFinding[] {
  const when = `dialled at ${formatAddress(at)}`;
  return refusals.map((refusal) => ({ ...refusal, member, file: member.identity.file, when }));
}

export function diallerFindings(pair: Pair, refusals: PeerRefusal[]): PairFinding[] {
  const { from: member } = pair;
  const source = sourceAddress(member, pair.to);
  const when = `dialling from ${source}${member.assumed.includes(source) ? ' (assumed, since none is given)' : ''}`;
  return refusals.map((refusal) => ({ ...refusal, member, file: diallingIdentityOf(member).file, when }));
}

export function keyFindings(
  member: PlacedServer,
  identities = [member.identity, member.diallingIdentity],
): PairFinding[] {
  const message = 'the private key does not match the certificate';
  return identities.flatMap((identity) =>
    identity?.key && !isKeyOf(identity.chain[0], identity.key)
      ? [{ kind: 'key' as const, message, member, file: identity.file, when: 'starting' }]
      : [],
  );
}

function unreachable({ from, to }: Pair): string | undefined {
  const { reachedAt, listen, bind, access } = to;
  // A URL that etcd cannot listen on is reported with its settings.
  if (to.own?.settings.findings.some(({ flag }) => flag === 'listen-peer-urls')) return undefined;
  if (isWildcardIp(reachedAt) || (isLoopbackIp(reachedAt) && !shareMachine(from, to))) {
    return `${reachedAt} leads each dialler to its own machine. Give an access address that the others can reach`;
  }
  if (isLinkLocalIPv6(reachedAt))
    return 'a link-local address cannot be dialled without a zone. Give a routable one';
  if (listen.some(({ host, port }) => port === access[0].port && (isWildcardIp(host) || host === reachedAt)))
    return undefined;
  return `it listens with TLS ${bind.length > 0 ? `only on ${bind.map(formatAddress).join(', ')}` : 'nowhere'}. Bind it to ${formatAddress({ host: reachedAt, port: access[0].port })}`;
}

/** What keeps a handshake from even beginning. */
export function obstacles(pair: Pair): PairFinding[] {
  const message = unreachable(pair);
  const reach = message ? listenerFindings(pair.to, [{ kind: 'reach', message }]) : [];
  return [
    ...keyFindings(pair.from),
    ...keyFindings(pair.to),
    ...reach.map((finding) => ({ ...finding, file: undefined })),
  ];
}

export const trustOf = ({ rules, roots }: PlacedMember, { hosts }: Layout): Trust => ({
  ...rules,
  roots,
  hosts,
});

/** The outcome by etcd's rules, with no socket. As on the wire, a refused listener never judges the dialler. */
export function predict(pair: Pair, layout: Layout): PairOutcome {
  const { from, to } = pair;
  const steps = [
    () => obstacles(pair),
    () => listenerFindings(to, judgeListener(to.identity.chain, to.access[0].host, trustOf(from, layout))),
    () =>
      diallerFindings(
        pair,
        judgeDialler(diallingIdentityOf(from).chain, sourceAddress(from, to), trustOf(to, layout)),
      ),
  ];
  return {
    ...pair,
    findings: steps.reduce<PairFinding[]>((findings, step) => (findings.length > 0 ? findings : step()), []),
    isStopped: [from, to].some(hasRefusedSettings),
  };
}

export function describeFindings(findings: PairFinding[]): CertificateFinding[] {
  return findings
    .toSorted((a, b) => a.member.name.localeCompare(b.member.name))
    .map(({ member: { name }, file, when, message, add }) => ({
      file,
      message: `${name}, ${when}: ${message}`,
      add: add && `${add} for ${name}`,
    }));
}

const CELLS: Record<FindingKind, string> = {
  key: 'wrong key',
  reach: 'unreachable',
  format: 'malformed',
  chain: 'untrusted',
  validity: 'out of date',
  constraints: 'constrained',
  usage: 'wrong usage',
  name: 'name missing',
  source: 'dialler unnamed',
  identity: 'not allowed',
  revoked: 'revoked',
  handshake: 'no handshake',
};

export function matrixOf({ members }: Layout, outcomes: PairOutcome[]): Table {
  const cell = (from: PlacedMember, to: PlacedMember): string => {
    const outcome = outcomes.find((one) => one.from === from && one.to === to);
    if (!outcome) return '-';
    if (outcome.findings[0]) return CELLS[outcome.findings[0].kind];
    return outcome.isStopped ? 'not started' : 'ok';
  };
  return {
    title: 'Handshakes (the row dials the column)',
    columns: ['', ...members.map(({ name }) => name)],
    rows: members.map((from) => [from.name, ...members.map((to) => cell(from, to))]),
  };
}
