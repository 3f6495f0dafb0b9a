import type { Problem, Report, Target, Environment } from './report.js';
import type { Result, Status, Verdict } from './result.js';

export const ExitCode = { ok: 0, ruleBroken: 1, cannotJudge: 2 } as const;

/** A scenario that applies to the target but has no verdict. */
export function wasLeftOut({ status, skipReason }: Result): boolean {
  return status === 'skip' && skipReason !== 'not-advertised' && skipReason !== 'not-applicable';
}

function verdictOf(results: Result[], problems: Problem[]): Verdict {
  if (results.some(({ status }) => status === 'fail')) return 'nonconformant';
  const incomplete =
    problems.some(({ exitCode }) => exitCode !== ExitCode.ruleBroken) ||
    results.some((result) => result.status === 'known' || result.status === 'error' || wasLeftOut(result));
  return incomplete ? 'partial' : 'conformant';
}

function exitCodeOf(result: Result): number {
  if (result.status === 'error') return ExitCode.cannotJudge;
  return result.status === 'fail' || result.unexpectedPass ? ExitCode.ruleBroken : ExitCode.ok;
}

export interface RunRecord {
  targets: [Target, ...Target[]];
  environment: Environment;
  durationMs: number;
  problems: Problem[];
  results: Result[];
}

export function buildReport({ targets, environment, durationMs, problems, results }: RunRecord): Report {
  const summary: Record<Status, number> = { pass: 0, fail: 0, warn: 0, known: 0, skip: 0, error: 0 };
  for (const { status } of results) summary[status]++;
  return {
    format: 1,
    verdict: verdictOf(results, problems),
    exitCode: Math.max(ExitCode.ok, ...results.map(exitCodeOf), ...problems.map(({ exitCode }) => exitCode)),
    target: targets[0],
    targets,
    environment,
    durationMs,
    summary,
    problems,
    results,
  };
}
