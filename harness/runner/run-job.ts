import { CannotRun, needsOption, Skip } from '../model/outcomes.js';
import { isFailure } from '../model/result.js';
import type { Scenario } from '../model/scenario.js';
import { loadModes, type Mode, type RunTools } from '../model/suite.js';
import { runTool } from '../process/run-command.js';
import { UndoStack } from '../support/undo-stack.js';
import type { FromWorker, Job, Selection } from './job.js';
import { anyPatternMatcher } from './patterns.js';
import { problemOf } from './problem.js';
import { interrupted, skipped } from './run-scenario.js';
import { runSchedule } from './schedule.js';
import { withinShard } from './shards.js';

type Send = (message: FromWorker) => void;
type Outage = RunTools['outage'];

export function deselector({
  only,
  skip,
  profile,
}: Selection): (scenario: Scenario<unknown>) => Skip | undefined {
  const wanted = anyPatternMatcher(only);
  const unwanted = anyPatternMatcher(skip);
  const deselected = new Skip('deselected', 'deselected');
  const outsideProfile = new Skip('deselected', `not in the profile ${profile}`);
  return ({ id, profiles }) => {
    if (unwanted(id) || (only.length > 0 && !wanted(id))) return deselected;
    return profile === undefined || profiles?.includes(profile) ? undefined : outsideProfile;
  };
}

async function enterSandbox({ sandbox }: Job): Promise<RunTools['sandbox']> {
  if (!sandbox) return needsOption('a target that kubeproof launches in its sandbox');
  if ('lacks' in sandbox) {
    const skip = new Skip('machine', sandbox.lacks);
    if (sandbox.required) throw skip;
    return skip;
  }
  if (sandbox.privateNetwork) await runTool(['ip', 'link', 'set', 'lo', 'up']);
  return sandbox.kind;
}

async function runMode(
  mode: Mode,
  job: Job,
  send: Send,
  signal: AbortSignal,
  undo: UndoStack,
  outage: Outage,
): Promise<void> {
  const { scenarios } = mode;
  const deselected = withinShard(job.selection.shard, scenarios, deselector(job.selection));
  const skipAll = (skip: Skip): void => {
    for (const scenario of scenarios)
      send({ type: 'result', result: skipped(scenario, deselected(scenario) ?? skip) });
  };
  const count = scenarios.filter((scenario) => !deselected(scenario)).length;
  send({ type: 'planned', count });
  if (count === 0) return skipAll(interrupted());

  const failedFatally = new Set<string>();
  let session;
  try {
    session = await mode.open(job.settings, {
      workspace: job.workspace,
      sandbox: await enterSandbox(job),
      timeoutMs: job.timeoutMs ?? mode.timeoutMs,
      isDefaultTimeout: job.timeoutMs === undefined,
      jobs: job.jobs,
      seed: job.seed,
      signal,
      describe: (description) => send({ type: 'description', description }),
      redact: (secret) => send({ type: 'secret', secret }),
      cannotJudge: (message, log) =>
        send({ type: 'cannot-judge', problem: problemOf(new CannotRun(message, log)) }),
      outage,
      failedFatally: (id) => failedFatally.has(id),
      defer: undo.defer,
    });
  } catch (error) {
    if (signal.aborted) return skipAll(interrupted());
    if (error instanceof Skip) return skipAll(error);
    throw error;
  }
  await runSchedule({
    scenarios,
    session,
    jobs: Math.min(job.jobs ?? session.jobs, session.maxJobs ?? Infinity),
    seed: job.seed,
    signal,
    excluded: deselected,
    onStart: (id) => send({ type: 'scenario-start', id }),
    onEnd({ id, fatal }) {
      if (fatal) failedFatally.add(id);
    },
    onResult(result) {
      const repeated =
        job.selection.shard && scenarios.find(({ id }) => id === result.id)?.phase === 'review';
      const steps = isFailure(result) ? [result.id, ...(result.causes ?? [])] : [];
      const basic = scenarios.some((scenario) => scenario.basic && steps.includes(scenario.id));
      send({
        type: 'result',
        result: { ...result, ...(repeated && { inEveryShard: true }), ...(basic && { basic }) },
      });
    },
  });
}

/** Tests one target, from bringing it up to cleaning up after it. It never throws. */
export async function runJob(job: Job, send: Send, signal: AbortSignal, outage: Outage): Promise<void> {
  const undo = new UndoStack();
  const errors: unknown[] = [];
  try {
    const mode = (await loadModes(job.module))[job.mode];
    if (!mode) throw new Error(`the suite has no mode '${job.mode}'`);
    await runMode(mode, job, send, signal, undo, outage);
  } catch (error) {
    errors.push(error);
  }
  errors.push(...(await undo.unwind()));
  for (const error of errors) send({ type: 'problem', problem: problemOf(error) });
}
