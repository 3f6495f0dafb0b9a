import { mkdirSync } from 'node:fs';
import { join } from 'node:path';
import type { Problem, Reporter, Shard, Target, TargetDescription } from '../model/report.js';
import { isFailure, type Impact, type OptionChanges, type Result } from '../model/result.js';
import type { MockChoice, Plan, Settings, Suite } from '../model/suite.js';
import { ExitCode } from '../model/verdict.js';
import { createWorkspace, releaseWorkspace } from '../sandbox/workspace.js';
import { UndoStack } from '../support/undo-stack.js';
import type { FromWorker, Job } from './job.js';
import { judge, lookUp, type KnownFailure } from './known-failures.js';
import { beyondExcuse } from './beyond-excuse.js';
import { anyPatternMatcher } from './patterns.js';
import { problemOf } from './problem.js';
import type { Redactor } from '../secrets/redactor.js';
import { blockedFromElsewhere } from './shards.js';
import {
  guardWorkspace,
  placeWorker,
  runInWorker,
  type Interruption,
  type WorkerPlace,
} from './start-worker.js';

/** The common options, as they apply to one target. */
export interface RunOptions {
  only?: string[];
  skip?: string[];
  shard?: Shard;
  knownFailures?: KnownFailure[];
  strict?: boolean;
  requireAll?: boolean;
  timeoutMs?: number;
  jobs?: number;
}

export interface Prepared extends WorkerPlace {
  settings: Settings;
  plan: Plan;
}

export interface TargetRequest {
  label: string;
  suite: Suite;
  /** A function is given an empty folder that lasts as long as the target's run. */
  settings: Settings | ((scratch: string) => Promise<Settings>);
  /** What `suite.plan` made of the settings, if it was asked already. */
  plan?: Plan;
  /** Makes what the target needs around it, and only then its plan. What it defers runs after the worker. */
  setUp?(defer: UndoStack['defer'], interruption: Interruption): Promise<Prepared>;
  options: RunOptions;
  /** For a built-in mock, its defects and variations. */
  mock?: Partial<MockChoice>;
  /** It shares nothing with any other target. Real ones may share a backend or a port. */
  selfContained?: boolean;
  /** The command that runs just these scenarios again. */
  rerun?(ids: string[], changes?: OptionChanges): string | undefined;
}

export interface TargetOutcome {
  target: Target;
  results: Result[];
  problems: Problem[];
}

export interface RunServices {
  seed: number;
  redactor: Redactor;
  interruption: Interruption;
  report: Reporter;
}

function addDescription(
  target: Target,
  { facts, tables, leftovers, notes, ...names }: TargetDescription,
): void {
  Object.assign(target, names);
  if (facts) target.facts = { ...target.facts, ...facts };
  if (tables) {
    const kept = (target.tables ?? []).filter((old) => !tables.some(({ title }) => title === old.title));
    target.tables = [...kept, ...tables];
  }
  if (notes?.length) target.notes = [...(target.notes ?? []), ...notes];
  if (leftovers?.length) target.leftovers = [...(target.leftovers ?? []), ...leftovers];
}

export async function prepare(request: TargetRequest, workspace: string): Promise<Prepared> {
  let { settings } = request;
  if (typeof settings === 'function') {
    const scratch = join(workspace, 'mock');
    mkdirSync(scratch);
    settings = await settings(scratch);
  }
  return { settings, plan: request.plan ?? (await request.suite.plan(settings)) };
}

/** Tests one target in a worker of its own, and reports its results as they come. */
export async function runTarget(request: TargetRequest, services: RunServices): Promise<TargetOutcome> {
  const { label, suite } = request;
  const { timeoutMs, jobs } = request.options;
  const options: RunOptions = request.plan?.selectsAll ? { timeoutMs, jobs } : request.options;
  const { redactor, report } = services;
  const outcome: TargetOutcome = { target: { label, suite: suite.name }, results: [], problems: [] };
  const { target, results, problems } = outcome;
  const { knownFailures = [] } = options;
  const isListed = anyPatternMatcher(knownFailures.map(({ pattern }) => pattern));
  const addProblem = (problem: Problem): void =>
    void problems.push(redactor.clean({ ...problem, target: label }));

  /** Why the target was lost, and which failures are those of a basic step. */
  let lost: Problem | undefined;
  const basics = new Set<string>();
  let strictImpacts: Impact[] = [];

  const addResult = ({ rerunOptions, basic, ...raw }: Result): void => {
    if (basic) basics.add(raw.id);
    const own = options.shard && !isListed(raw.id) ? blockedFromElsewhere(raw, results, isListed) : raw;
    // A list may have thousands of entries, and `isListed` has compiled them once.
    const { result: marked, listed, stale } = lookUp(own, isListed(own.id) ? knownFailures : []);
    problems.push(...stale);
    const strict = options.strict || strictImpacts.some((impact) => impact === own.impact);
    const judged = judge({ ...marked, target: label }, strict, listed);
    // Most results of a short run are of this kind, and hold nothing but the catalogue's own words.
    const result = raw.skipReason === 'deselected' ? judged : redactor.clean(judged);
    if (request.rerun && (isFailure(result) || result.status === 'error')) {
      const rerun = request.rerun([...(result.rerunWith ?? []), result.id], rerunOptions);
      result.rerun = rerun && redactor.text(rerun);
    }
    results.push(result);
    report({ type: 'result', result });
  };
  const onMessage = (message: FromWorker): void => {
    if (message.type === 'planned') report({ type: 'target-start', target, planned: message.count });
    else if (message.type === 'secret') redactor.add(message.secret);
    else if (message.type === 'description') addDescription(target, redactor.clean(message.description));
    else if (message.type === 'scenario-start') report(message);
    else if (message.type === 'result') addResult(message.result);
    else if (message.type === 'problem') addProblem(message.problem);
    else if (message.type === 'cannot-judge') lost ??= message.problem;
  };

  let workspace: string | undefined;
  let endGuard: (() => void) | undefined;
  const undo = new UndoStack();
  try {
    workspace = createWorkspace();
    endGuard = await guardWorkspace(workspace);
    const { settings, plan, ...place } = await (request.setUp?.(undo.defer, services.interruption) ??
      prepare(request, workspace));
    redactor.addTarget(settings, plan);
    strictImpacts = plan.strictImpacts ?? [];
    if (plan.profile) target.profile = plan.profile;

    const { prefix, sandbox } = await placeWorker(plan.sandbox);
    target.sandbox = sandbox && 'kind' in sandbox ? sandbox.kind : 'none';
    const job: Job = {
      module: suite.module.href,
      mode: plan.mode,
      settings: { ...settings, ...plan.settings },
      selection: {
        only: [...(options.only ?? []), ...(plan.only ?? [])],
        skip: [...(options.skip ?? []), ...(plan.skip ?? [])],
        profile: plan.profile,
        shard: options.shard,
      },
      workspace,
      sandbox,
      seed: services.seed,
      timeoutMs: options.timeoutMs,
      jobs: options.jobs,
    };
    await runInWorker(job, prefix, services.interruption, onMessage, place);
  } catch (error) {
    addProblem(problemOf(error));
  }
  if (workspace) addDescription(target, { leftovers: await releaseWorkspace(workspace) });
  endGuard?.();
  for (const error of await undo.unwind()) addProblem(problemOf(error));

  for (const problem of beyondExcuse(results, lost, basics, options.shard !== undefined)) addProblem(problem);
  const unmet = options.requireAll ? results.filter(({ skipReason }) => skipReason === 'machine') : [];
  if (unmet[0]) {
    const message = `--require-all: ${unmet.length} skipped, such as ${unmet[0].id}, since ${unmet[0].message}`;
    addProblem({ message, exitCode: ExitCode.cannotJudge });
  }
  return outcome;
}
