// Several reproductions as one run, with a result for each bug on each of its targets.
import { UsageError } from '../../harness/model/outcomes.js';
import type { Problem, Report, Reporter, Target } from '../../harness/model/report.js';
import type { Result } from '../../harness/model/result.js';
import { buildReport, ExitCode } from '../../harness/model/verdict.js';
import { judge, lookUp } from '../../harness/runner/known-failures.js';
import { patternMatcher } from '../../harness/runner/patterns.js';
import type { RunOptions } from '../../harness/runner/run-target.js';
import type { RunRequest } from '../../harness/runner/run.js';
import { Redactor } from '../../harness/secrets/redactor.js';
import { didYouMean } from '../../harness/support/nearest.js';
import { idOf, sourceOf, type Bug } from './bugs.js';
import { lookFor, type Diagnosis, type TargetDiagnosis } from './examine.js';
import type { Targets } from './targets.js';

export interface RegressionRequest extends Pick<RunRequest, 'seed' | 'command'> {
  /** Those that are to run. */
  planned: (Targets & { bug: Bug })[];
  /** Those that `--only` and `--skip` leave out are among them. */
  all: Bug[];
  options: RunOptions;
  interruption: NonNullable<RunRequest['interruption']>;
  reporter: Reporter;
  rerun(id: string): string;
}

/** A pattern may be for a bug's ID or for its name. */
const matches = (pattern: string, bug: Bug): boolean => [idOf(bug), bug.name].some(patternMatcher(pattern));

export function selected(bugs: Bug[], { only = [], skip = [] }: RunOptions): Bug[] {
  const unmatched = [...only, ...skip].find((pattern) => !bugs.some((bug) => matches(pattern, bug)));
  if (unmatched !== undefined)
    throw new UsageError(
      `'${unmatched}' matches no reproduction.${didYouMean(
        unmatched,
        bugs.map(({ name }) => name),
      )}`,
    );
  const isIn = (patterns: string[], bug: Bug): boolean => patterns.some((pattern) => matches(pattern, bug));
  const wanted = bugs.filter((bug) => (only.length === 0 || isIn(only, bug)) && !isIn(skip, bug));
  if (wanted.length === 0) throw new UsageError('no reproduction is selected');
  return wanted;
}

/** The two mocks give one result: the sound one's, if the bug has shown on the other. */
function ofMocks({ suite }: Bug, [first, sound]: TargetDiagnosis[]): TargetDiagnosis {
  const target = { ...first!.target, label: `${suite} (mock)` };
  const { diagnosis } = first!;
  if (!sound || diagnosis.bug === 'unknown') return { target, diagnosis };
  if (diagnosis.bug === 'present') return { target, diagnosis: sound.diagnosis };
  return { target, diagnosis: { bug: 'unknown', why: `the bug does not show on ${first!.target.label}` } };
}

function outcomeOf(
  { cause }: Bug,
  diagnosis: Diagnosis,
): Pick<Result, 'status' | 'message'> & Partial<Result> {
  if (diagnosis.bug === 'absent') return { status: 'pass', message: 'the bug is not there' };
  if (diagnosis.bug === 'present') {
    const { failure } = diagnosis;
    const { impact, consequence, advice, expected, seen, findings, steps, log } = failure;
    const message = cause ? `${failure.message}. Cause, as reported: ${cause}` : failure.message;
    return { status: 'fail', message, impact, consequence, advice, expected, seen, findings, steps, log };
  }
  const { why, log, result } = diagnosis;
  if (result?.status !== 'skip' || result.skipReason === 'blocked' || result.skipReason === 'deselected')
    return { status: 'error', message: `cannot tell: ${why}`, steps: result?.steps, log };
  return { status: 'skip', message: result.message, skipReason: result.skipReason };
}

function problemsOf({ all, options }: RegressionRequest, results: Result[]): Problem[] {
  const unmatched = (options.knownFailures ?? []).filter(
    ({ pattern }) => !all.some((bug) => matches(pattern, bug)),
  );
  const unmet = options.requireAll ? results.filter(({ skipReason }) => skipReason === 'machine') : [];
  return [
    ...unmatched.map(({ pattern, where }) => ({
      message: `${where}: '${pattern}' matches no reproduction`,
      exitCode: ExitCode.ruleBroken,
    })),
    ...unmet.map(({ id, message }) => ({
      message: `--require-all: ${id} is skipped, since ${message}`,
      exitCode: ExitCode.cannotJudge,
    })),
  ];
}

export async function runRegression(request: RegressionRequest): Promise<Report> {
  const { planned, options, seed, command, interruption, reporter } = request;
  const start = performance.now();
  const [targets, results, reports]: [Map<string, Target>, Result[], Report[]] = [new Map(), [], []];
  const stale: Problem[] = [];
  reporter({ type: 'run-start' });
  reporter({
    type: 'target-start',
    target: { label: 'reproductions', suite: 'repro' },
    planned: planned.length,
  });
  for (const { bug, targets: own, areMocks } of planned) {
    if (reports.length > 0 && interruption.soft.aborted) break;
    const id = idOf(bug);
    reporter({ type: 'scenario-start', id });
    const { report, diagnoses } = await lookFor(bug, { targets: own, seed, command, interruption });
    reports.push(report);
    const redactor = new Redactor();
    for (const { settings, plan } of own)
      if (typeof settings !== 'function') redactor.addTarget(settings, plan);
    const entries = (options.knownFailures ?? [])
      .filter(({ pattern }) => matches(pattern, bug))
      .map((entry) => ({ ...entry, pattern: id }));
    for (const { target, diagnosis } of areMocks ? [ofMocks(bug, diagnoses)] : diagnoses) {
      const { label, suite, name, version, sandbox, named, leftovers = [] } = target;
      const left = [...(targets.get(label)?.leftovers ?? []), ...leftovers];
      targets.set(label, {
        label,
        suite,
        name,
        version,
        sandbox,
        named,
        ...(left.length > 0 && { leftovers: left }),
      });
      const outcome = outcomeOf(bug, diagnosis);
      const source = sourceOf(bug);
      const rerun = /fail|error/.test(outcome.status) ? redactor.text(request.rerun(id)) : undefined;
      const info = {
        id,
        level: 'must',
        title: bug.title,
        source,
        target: label,
        durationMs: report.durationMs,
      } as const;
      const listing = lookUp({ ...info, ...outcome, rerun }, entries);
      stale.push(...listing.stale);
      const result = judge(listing.result, true, listing.listed);
      results.push(result);
      reporter({ type: 'result', result });
    }
  }
  const interrupted = interruption.soft.aborted
    ? reports.at(-1)!.problems.filter(({ exitCode }) => exitCode > 128)
    : [];
  if (interruption.soft.aborted && interrupted.length === 0)
    interrupted.push({ message: 'the run was interrupted', exitCode: ExitCode.cannotJudge });
  const report = buildReport({
    targets: [...targets.values()] as [Target, ...Target[]],
    environment: reports[0]!.environment,
    durationMs: Math.round(performance.now() - start),
    problems: [...problemsOf(request, results), ...stale, ...interrupted],
    results,
  });
  reporter({ type: 'run-end', report });
  return report;
}
