// Real etcd members in the fake peers' place. Their logs give each verdict, and our rules only explain it.
import { CannotRun } from '../../../harness/model/outcomes.js';
import type { RunTools } from '../../../harness/model/suite.js';
import { pollUntil, within } from '../../../harness/support/wait.js';
import { diedOfSignal } from '../../../testbed/process.js';
import type { EtcdProgram } from '../etcd/sandbox-launch.js';
import { EtcdLogs, reasonOfExit, type Observation } from './etcd-log.js';
import { startEtcd, type EtcdMember } from './etcd-process.js';
import type { Layout, PlacedServer } from './layout.js';
import { hostsFor } from './machines.js';
import { hasRefusedSettings, identitiesOf } from './member.js';
import {
  directedPairs,
  keyFindings,
  listenerFindings,
  predict,
  type Pair,
  type PairOutcome,
} from './pairs.js';

const HEALTH_PROBE_MS = 500;
/** etcd logs that it serves a port before it finds out that it cannot. */
const LATE_EXIT_MS = 5000;

/** A connection in either direction carries Raft's messages both ways. */
function reachesMajority(server: PlacedServer, outcomes: PairOutcome[], { servers }: Layout): boolean {
  const isCut = (other: PlacedServer): boolean => {
    const both = outcomes.filter(({ from, to }) =>
      [from, to].every((end) => end === server || end === other),
    );
    return other !== server && both.length > 0 && both.every(({ findings }) => findings.length > 0);
  };
  return servers.filter((other) => !isCut(other)).length > servers.length / 2;
}

/** The real program has the last word on whether it starts, except for the settings that it never saw. */
function settleStart(
  server: PlacedServer,
  { process, changes }: EtcdMember,
  isHealthy: boolean,
  explained: boolean,
): void {
  const settings = server.own!.settings;
  const unseen = ({ flag }: { flag?: string }): boolean => changes.some((change) => change.flag === flag);
  if (isHealthy)
    settings.findings = settings.findings.filter(
      (one) =>
        one.kind !== 'refused' ||
        unseen(one) ||
        settings.launch.errors.some(({ message }) => message === one.message),
    );
  if (!process.ending) return;
  settings.log = process.lastWords();
  const identities = identitiesOf(server).map(({ identity }) => identity);
  const isExplained =
    explained ||
    keyFindings(server, identities).length > 0 ||
    settings.findings.some(({ kind }) => kind !== 'ignored');
  if (!isExplained)
    settings.findings.push({
      kind: 'refused',
      message: `etcd ${process.ending}: ${reasonOfExit(process.log.since(0)) ?? 'it logged nothing'}`,
    });
}

async function describeHealth(
  members: Map<PlacedServer, EtcdMember>,
  outcomes: PairOutcome[],
  { layout, unloadable }: RealEtcdRun,
  run: RunTools,
): Promise<void> {
  const running = (): number => [...members.values()].filter(({ process }) => !process.ending).length;
  const health = [...members].map(async ([server, etcd]) => {
    const timeoutMs = reachesMajority(server, outcomes, layout) ? run.timeoutMs : 0;
    const look = async (): Promise<string | false> =>
      (await etcd.isHealthy(HEALTH_PROBE_MS))
        ? 'healthy'
        : (!!etcd.process.ending || running() <= members.size / 2) && 'lost';
    const state = await pollUntil(look, { timeoutMs, signal: run.signal });
    if (state === 'healthy' && hasRefusedSettings(server))
      await within(etcd.process.current!.exited, { timeoutMs: LATE_EXIT_MS, signal: run.signal });
    if (etcd.process.ending) await etcd.process.current!.exited;
    return state === 'healthy' && !etcd.process.ending ? [server.name] : [];
  });
  const healthy = (await Promise.all(health)).flat();
  run.describe({ facts: { 'healthy members': healthy } });
  // With every pair connected, only a hang or a crash keeps a member from being healthy.
  const isSound =
    outcomes.every(({ findings }) => findings.length === 0) &&
    ![...members].some(([{ own }, { process }]) => own && process.ending);
  for (const [server, etcd] of members) {
    const { process } = etcd;
    const isHealthy = healthy.includes(server.name) && !process.ending;
    if (diedOfSignal(process.current!) || (isSound && !isHealthy))
      run.cannotJudge(`${process.name} ${process.ending ?? 'never became healthy'}`, process.log.tail(5));
    else if (server.own)
      settleStart(
        server,
        etcd,
        isHealthy,
        [...server.own.files.values()].some((file) => unloadable.has(file)),
      );
  }
}

export interface RealEtcdRun {
  etcd: EtcdProgram;
  layout: Layout;
  /** The files that are known not to load. */
  unloadable: Map<string, string>;
  /** Gets a row for each setting that the sandbox forced. */
  changes: string[][];
}

export async function meetRealEtcd(setup: RealEtcdRun, run: RunTools): Promise<PairOutcome[]> {
  const { etcd, layout } = setup;
  const hosts = await hostsFor(layout, run);
  const logs = new EtcdLogs(layout.servers);
  const members = new Map<PlacedServer, EtcdMember>();
  for (const server of layout.servers)
    members.set(server, await startEtcd(etcd, server, { layout, host: hosts.get(server)!, logs }, run));

  /** Nothing, if a member with settings of its own did not start: that is reported by itself. */
  const observe = async (pair: Pair): Promise<Observation | undefined> => {
    const ends = [pair.from, pair.to].map((member) => ({ member, process: members.get(member)!.process }));
    const seen = await pollUntil(() => logs.observe(pair) ?? ends.find(({ process }) => process.ending), run);
    if (!seen) {
      throw new CannotRun(
        `etcd logged no outcome of ${pair.from.name} dialling ${pair.to.name} in time`,
        ends[0]!.process.log.tail(),
      );
    }
    if ('connected' in seen) return seen;
    const { member, process } = seen;
    await process.current!.exited;
    if (member.own) return undefined;
    const line = process.log.tail(50).findLast((text) => /tls:|x509:/.test(text));
    if (line) return { connected: false, line };
    throw new CannotRun(`${process.name} ${process.ending}`, process.log.tail(5));
  };
  const outcomeOf = async (pair: Pair): Promise<PairOutcome> => {
    const seen = await observe(pair);
    const { findings } = predict(pair, layout);
    if (!seen) return { ...pair, findings, isStopped: true };
    // A hosts file cannot keep a name out of reverse DNS, so here the real etcd is more lenient than on the node.
    if (seen.connected)
      return { ...pair, findings: findings.filter(({ kind }) => kind === 'source' && pair.from.reverseName) };
    const unexplained = listenerFindings(pair.to, [
      { kind: 'handshake', message: `${pair.from.name} cannot connect: see etcd's log` },
    ]);
    return { ...pair, findings: findings.length > 0 ? findings : unexplained, log: [seen.line] };
  };
  const outcomes = await Promise.all(directedPairs(layout).map(outcomeOf));
  await describeHealth(members, outcomes, setup, run);
  setup.changes.push(
    ...[...members].flatMap(([{ name, own }, { changes }]) =>
      changes.map(({ flag, value, why }) => [
        name,
        flag,
        own!.settings.values.get(flag) ?? '(not set)',
        value?.replace(run.workspace, '…') ?? '(left out)',
        why,
      ]),
    ),
  );
  return outcomes;
}
