import { blockedBy, Skip, Violation } from '../model/outcomes.js';
import { IMPACTS, type Cost, type Result, type ScenarioInfo, type Step } from '../model/result.js';
import type { Scenario, ScenarioTools, StepRecord } from '../model/scenario.js';
import type { Session } from '../model/suite.js';
import type { LogBuffer } from '../process/log-buffer.js';
import { seededRandom } from '../support/random.js';
import { UndoStack } from '../support/undo-stack.js';
import { withFingerprints } from './fingerprints.js';
import { problemOf } from './problem.js';

const KEPT_STEPS = 60;
const KEPT_LOG_LINES = 40;

export interface ScenarioRun<Context> {
  session: Session<Context>;
  seed: number;
  signal: AbortSignal;
  isRerun: boolean;
  /** Throws for an ID that no scenario has. */
  scenarioOf(id: string): Scenario<Context>;
  /** The scenario that reports the failure of this one, if that has ended and failed. */
  reporterOf(id: string): string | undefined;
}

export interface Attempt {
  result: Result;
  disturbed: boolean;
  reused: boolean;
}

export const interrupted = (): Skip => new Skip('interrupted', 'the run was interrupted');

function infoOf({ id, level, title, source, impact, consequence }: ScenarioInfo): ScenarioInfo {
  return { id, level, title, source, impact, consequence };
}

export function skipped(scenario: ScenarioInfo, { reason, message, blockedBy }: Skip): Result {
  return { ...infoOf(scenario), status: 'skip', message, durationMs: 0, skipReason: reason, blockedBy };
}

/** `broken` is the scenario whose rule broke: this one, or the owner of one of its set-up steps. */
function costOf({ details }: Violation, scenario: ScenarioInfo, broken: ScenarioInfo): Partial<Cost> {
  // What Kubernetes never sends costs nothing there, however the target breaks on it.
  const { impact, consequence, advice, group } = scenario.impact === 'spec-only' ? scenario : broken;
  const isMild = impact && impact !== 'spec-only' && IMPACTS.indexOf(impact) > IMPACTS.indexOf('outage');
  if (details.fatal && isMild)
    return {
      impact: 'outage',
      consequence: 'The component crashes or hangs, and all that depends on it has to wait.',
      advice: 'Find the crash or the hang in the log, and answer with an error in its place.',
    };
  return { impact, consequence, advice, group: details.fatal ? undefined : group, ...details.cost };
}

/** A panic says the most in its first lines, and other logs in their last. */
function excerpt(lines: string[]): string[] {
  if (lines.length <= KEPT_LOG_LINES) return lines;
  const half = KEPT_LOG_LINES / 2;
  return [
    ...lines.slice(0, half),
    `… ${lines.length - KEPT_LOG_LINES} lines left out …`,
    ...lines.slice(-half),
  ];
}

/** Runs one scenario and its clean-up, and turns however it ended into a result. */
export async function runScenario<Context>(
  scenario: Scenario<Context>,
  run: ScenarioRun<Context>,
): Promise<Attempt> {
  const start = performance.now();
  const undo = new UndoStack();
  const records: { atMs: number; record: StepRecord | (() => StepRecord) }[] = [];
  const logs = new Set<LogBuffer>();
  /** The owners of the steps in which each violation came, innermost first. */
  const owners = new WeakMap<Violation, string[]>();
  let [disturbed, reused, endedWell] = [false, false, false];

  const tools: ScenarioTools = {
    id: scenario.id,
    signal: run.signal,
    random: seededRandom(run.seed, scenario.id),
    defer: undo.defer,
    async given<T>(owner: string, step?: () => Promise<T> | T) {
      const reporter = run.scenarioOf(owner).phase === 'first' && run.reporterOf(owner);
      if (reporter) throw blockedBy(reporter);
      try {
        return (await step?.()) as T;
      } catch (error) {
        if (error instanceof Violation && owner !== scenario.id)
          owners.set(error, [...(owners.get(error) ?? []), owner]);
        throw error;
      }
    },

    step(record) {
      if (records.push({ atMs: Math.round(performance.now() - start), record }) > KEPT_STEPS) records.shift();
    },
    watchLog: (log) => void logs.add(log),
    disturbed: () => void (disturbed = true),
    reuses: () => void (reused = true),
    isRerun: run.isRerun,
    endedWell: () => endedWell,
  };

  const evidence = (): { steps: Step[]; log: string[] } => ({
    steps: records.map(({ atMs, record }) => ({
      atMs,
      ...(typeof record === 'function' ? record() : record),
    })),
    log: excerpt([...logs].flatMap((log) => log.since(start))),
  });
  const base = { ...infoOf(scenario), durationMs: 0 };

  const failure = (violation: Violation): Result => {
    const { expected, seen, details } = violation;
    const involved = owners.get(violation) ?? [];
    // A plain step that breaks is the same failure wherever it does, even if its own scenario is not selected.
    const owner = involved.find((id) => run.scenarioOf(id).phase === 'first');
    const causes = [owner, details.cause].filter((cause) => cause !== undefined);
    const excusedBy = [...new Set([...involved, ...scenario.after])].filter((id) => id !== owner);
    const own = evidence();
    const level = details.level ?? scenario.level;
    return {
      ...base,
      level,
      ...costOf(violation, scenario, owner === undefined ? scenario : run.scenarioOf(owner)),
      status: details.warning || (level === 'should' && !owner && !details.fatal) ? 'warn' : 'fail',
      message: owner ? `Its set-up broke the rule of ${owner}. ${violation.message}` : violation.message,
      expected,
      seen,
      findings: details.findings && withFingerprints(details.findings),
      steps: details.steps ?? own.steps,
      log: details.log ? excerpt(details.log) : own.log,
      rerunWith: details.rerunWith,
      ...(causes.length > 0 && { causes }),
      ...(excusedBy.length > 0 && { excusedBy }),
      ...(details.fatal && { fatal: true }),
      rerunOptions: details.rerunOptions,
    };
  };
  const fault = (error: unknown): Result => {
    const { steps, log } = evidence();
    const problem = problemOf(error);
    return {
      ...base,
      status: 'error',
      message: problem.message,
      steps,
      log: problem.log?.length ? problem.log : log,
    };
  };

  let result: Result;
  try {
    if (!scenario.outlastsInterrupt) run.signal.throwIfAborted();
    const context = await run.session.context(tools);
    for (const need of scenario.needs) {
      const skip = await need(context);
      if (skip) throw skip;
    }
    result = { ...base, status: 'pass', message: (await scenario.run(context)) ?? '' };
  } catch (error) {
    const counts = scenario.outlastsInterrupt && error instanceof Violation;
    if (run.signal.aborted && !counts) result = skipped(scenario, interrupted());
    else if (error instanceof Skip) result = skipped(scenario, error);
    else result = error instanceof Violation ? failure(error) : fault(error);
  }
  endedWell = !run.signal.aborted && (result.status === 'pass' || result.status === 'skip');
  // A wrong answer in clean-up is for the scenario that owns that step. A crash or a hang counts here.
  const errors = await undo.unwind();
  const breakdown = errors.find(
    (error): error is Violation => error instanceof Violation && !!error.details.fatal,
  );
  if (breakdown && !result.fatal && result.status !== 'error' && !run.signal.aborted) {
    const before = result.status === 'fail' ? `${result.message}. ` : '';
    const message = `${before}In its clean-up: ${breakdown.message}`;
    const isGraver =
      result.status === 'fail' && (result.impact === 'data-loss' || result.impact === 'exposure');
    result = isGraver ? { ...result, fatal: true, message } : { ...failure(breakdown), message };
  }
  const ownFault = errors.find((error) => !(error instanceof Violation || error instanceof Skip));
  if (ownFault !== undefined && endedWell && !result.fatal) result = fault(ownFault);
  return {
    result: { ...result, durationMs: Math.round(performance.now() - start) },
    disturbed,
    reused,
  };
}
