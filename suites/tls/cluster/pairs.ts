import {
  judgeDialler,
  judgeListener,
  type PeerRefusal,
  type Trust,
} from '../../../fakes/tls-peer/etcd-rules.js';
import type { Table } from '../../../harness/model/report.js';
import { formatAddress, isLoopbackIp, isWildcardIp } from '../../../harness/x509/address.js';
import { isKeyOf } from '../../../harness/x509/certificate.js';
import type { Refusal } from '../../../harness/x509/verify.js';
import type { Objection } from '../refusals.js';
import { shareMachine, sourceAddress, type Layout, type PlacedMember } from './layout.js';
import { diallingIdentityOf } from './member.js';

export type FaultKind = PeerRefusal['kind'] | 'key' | 'reach' | 'handshake';

export interface Fault extends Refusal<FaultKind> {
  /** The member that has to change, and which of its files. */
  member: PlacedMember;
  file?: string;
  /** What that member was doing. */
  when: string;
}

export interface Pair {
  from: PlacedMember;
  to: PlacedMember;
}

/** With no faults, the two connect. */
export interface PairOutcome extends Pair {
  faults: Fault[];
  /** What a real etcd said of it. */
  log?: string[];
}

export function directedPairs({ members }: Layout): Pair[] {
  return members.flatMap((from) => members.filter((to) => to !== from).map((to) => ({ from, to })));
}

export function listenerFaults(
  member: PlacedMember,
  refusals: Refusal<FaultKind>[],
  at = member.access[0],
): Fault[] {
  const when = `dialled at ${formatAddress(at)}`;
  return refusals.map((refusal) => ({ ...refusal, member, file: member.identity.file, when }));
}

export function diallerFaults(pair: Pair, refusals: PeerRefusal[]): Fault[] {
  const { from: member } = pair;
  const source = sourceAddress(member, pair.to);
  const when = `dialling from ${source}${member.assumed.includes(source) ? ' (assumed, since none is given)' : ''}`;
  return refusals.map((refusal) => ({ ...refusal, member, file: diallingIdentityOf(member).file, when }));
}

export function keyFaults(
  member: PlacedMember,
  identities = [member.identity, member.diallingIdentity],
): Fault[] {
  const message = 'the private key does not match the certificate';
  return identities.flatMap((identity) =>
    identity?.key && !isKeyOf(identity.chain[0], identity.key)
      ? [{ kind: 'key' as const, message, member, file: identity.file, when: 'starting' }]
      : [],
  );
}

function unreachable({ from, to }: Pair): string | undefined {
  const { reachedAt, listen, bind, access } = to;
  if (isWildcardIp(reachedAt) || (isLoopbackIp(reachedAt) && !shareMachine(from, to))) {
    return `${reachedAt} leads each dialler to its own machine. Give an access address that the others can reach`;
  }
  if (reachedAt.startsWith('fe80:'))
    return 'a link-local address cannot be dialled without a zone. Give a routable one';
  if (listen.some(({ host, port }) => port === access[0].port && (isWildcardIp(host) || host === reachedAt)))
    return undefined;
  return `it listens only on ${bind.map(formatAddress).join(', ')}. Bind it to ${formatAddress({ host: reachedAt, port: access[0].port })}`;
}

/** What keeps a handshake from even beginning. */
export function obstacles(pair: Pair): Fault[] {
  const message = unreachable(pair);
  const reach = message ? listenerFaults(pair.to, [{ kind: 'reach', message }]) : [];
  return [
    ...keyFaults(pair.from),
    ...keyFaults(pair.to),
    ...reach.map((fault) => ({ ...fault, file: undefined })),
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
  const stages = [
    () => obstacles(pair),
    () => listenerFaults(to, judgeListener(to.identity.chain, to.access[0].host, trustOf(from, layout))),
    () =>
      diallerFaults(
        pair,
        judgeDialler(diallingIdentityOf(from).chain, sourceAddress(from, to), trustOf(to, layout)),
      ),
  ];
  return {
    ...pair,
    faults: stages.reduce<Fault[]>((faults, stage) => (faults.length > 0 ? faults : stage()), []),
  };
}

export function objectionsOf(faults: Fault[]): Objection[] {
  return faults
    .toSorted((a, b) => a.member.name.localeCompare(b.member.name))
    .map(({ member: { name }, file, when, message, add }) => ({
      file,
      message: `${name}, ${when}: ${message}`,
      add: add && `${add} for ${name}`,
    }));
}

const CELLS: Record<FaultKind, string> = {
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
  handshake: 'no handshake',
};

export function matrixOf({ members }: Layout, outcomes: PairOutcome[]): Table {
  const cell = (from: PlacedMember, to: PlacedMember): string => {
    const faults = outcomes.find((outcome) => outcome.from === from && outcome.to === to)?.faults;
    if (!faults) return '-';
    return faults[0] ? CELLS[faults[0].kind] : 'ok';
  };
  return {
    title: 'Handshakes (the row dials the column)',
    columns: ['', ...members.map(({ name }) => name)],
    rows: members.map((from) => [from.name, ...members.map((to) => cell(from, to))]),
  };
}
