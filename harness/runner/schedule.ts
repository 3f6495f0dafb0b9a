import { blockedBy, type Skip } from '../model/outcomes.js';
import { isFailure, type Result } from '../model/result.js';
import type { Scenario } from '../model/scenario.js';
import type { Session } from '../model/suite.js';
import { runScenario, skipped, type Attempt } from './run-scenario.js';

export interface Schedule<Context> {
  scenarios: readonly Scenario<Context>[];
  session: Session<Context>;
  jobs: number;
  seed: number;
  signal: AbortSignal;
  /** Why a scenario is not to run, if it is not. */
  excluded(scenario: Scenario<Context>): Skip | undefined;
  onStart(id: string): void;
  onResult(result: Result): void;
}

/**
 * Runs scenarios side by side, and reports them in catalogue order. Which of two failures with one cause
 * is the blocked one is decided in that order too, so it does not depend on timing.
 */
export async function runSchedule<Context>(schedule: Schedule<Context>): Promise<void> {
  const { scenarios, session, seed, signal } = schedule;
  const reporters = new Map<string, string>();
  const finished = new Map<number, Attempt>();
  const running = new Set<Promise<void>>();
  const toRunAlone: number[] = [];
  let reported = 0;

  const report = ({ result, causes, excusedBy = [] }: Attempt): void => {
    const earlier = [...causes, ...excusedBy]
      .map((cause) => reporters.get(cause))
      .find((id) => id !== undefined);
    if (earlier) result = { ...skipped(result, blockedBy(earlier)), durationMs: result.durationMs };
    if (result.blockedBy) reporters.set(result.id, result.blockedBy);
    if (isFailure(result)) {
      reporters.set(result.id, result.id);
      // A set-up step that broke once may work for the next scenario, so it blocks only those where it breaks.
      for (const cause of causes) reporters.set(cause, result.id);
    }
    schedule.onResult(result);
  };
  const finish = (index: number, attempt: Attempt): void => {
    finished.set(index, attempt);
    for (let next = finished.get(reported); next; next = finished.get(++reported)) report(next);
  };
  /** Only a scenario that ran alone is sure to have ended before every later one begins. */
  const ranAlone = new Set(scenarios.filter(({ alone }) => alone).map(({ id }) => id));
  const reporterOf = (owner: string): string | undefined => {
    const own = finished.get(scenarios.findIndex(({ id }) => id === owner))?.result;
    return ranAlone.has(owner) && own && (isFailure(own) || own.blockedBy) ? reporters.get(owner) : undefined;
  };
  const attempt = (index: number): Promise<Attempt> => {
    const scenario = scenarios[index]!;
    schedule.onStart(scenario.id);
    return runScenario(scenario, { session, seed, signal, reporterOf });
  };
  const drain = async (): Promise<void> => {
    await Promise.all(running);
    for (const index of toRunAlone.splice(0).sort((a, b) => a - b)) finish(index, await attempt(index));
  };

  for (const [index, scenario] of scenarios.entries()) {
    const exclusion = schedule.excluded(scenario);
    if (exclusion) {
      finish(index, { result: skipped(scenario, exclusion), causes: [], disturbed: false });
    } else if (scenario.alone || schedule.jobs === 1) {
      await drain();
      finish(index, await attempt(index));
    } else {
      while (running.size >= schedule.jobs) await Promise.race(running);
      if (toRunAlone.length > 0) await drain();
      const task: Promise<void> = attempt(index).then((outcome) => {
        running.delete(task);
        if (outcome.disturbed && outcome.result.status !== 'pass' && !signal.aborted) toRunAlone.push(index);
        else finish(index, outcome);
      });
      running.add(task);
    }
  }
  await drain();
}
