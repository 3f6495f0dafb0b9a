// The one way from an invocation to a run, for the command and for `runSuite`.
import { UsageError } from '../harness/model/outcomes.js';
import type { Report } from '../harness/model/report.js';
import type { OptionValues } from '../harness/options/spec.js';
import type { TargetRequest } from '../harness/runner/run-target.js';
import { randomSeed, run, type RunRequest } from '../harness/runner/run.js';
import { findSuite } from './catalogue.js';
import { checkPatterns } from './check-patterns.js';
import type { runCommandOptions } from './common-options.js';
import type { Config } from './config-file.js';
import { commandLine, rerunCommand, type Invocation } from './invocation.js';
import {
  configuredTargets,
  loadMocks,
  mockTargets,
  realTargets,
  runOptionsOf,
  type CommonValues,
} from './targets.js';

type Values = OptionValues<typeof runCommandOptions>;

export interface RunExtras {
  /** Gets the config file before any target is checked. */
  onConfig?(this: void, config: Config, typed: Values): void;
}

/** A run whose usage has been checked. */
export interface PreparedRun {
  /** The options that were typed, over those of the config file. */
  values: CommonValues;
  targets: TargetRequest[];
  start(request: Pick<RunRequest, 'reporters' | 'interruption'>): Promise<Report>;
}

async function resolveTargets(
  { name, settings }: Invocation,
  { onConfig }: RunExtras,
): Promise<Omit<PreparedRun, 'start'> & { ownIds: string[] }> {
  const { command, files, ...options } = settings;
  const {
    defect: defects = [],
    variation: variations = [],
    target: labels = [],
    ...rest
  } = options as Values;
  // The plain arguments of `run` are the names of suites.
  const isRun = name === 'run';
  const typed: Record<string, unknown> = isRun
    ? rest
    : { ...options, ...(command.length > 0 && { command }), ...(files.length > 0 && { files }) };
  if (rest.config === undefined) {
    if (!isRun)
      return {
        values: rest,
        ...(await realTargets([{ label: name, suite: findSuite(name), values: typed }])),
      };
    if (labels.length > 0) throw new UsageError('--target names a target of --config FILE');
    const { entries, ids } = await loadMocks(files, rest.scenarios);
    return {
      values: rest,
      targets: mockTargets(entries, { defects, variations }, runOptionsOf(rest)),
      ownIds: ids,
    };
  }
  if (defects.length + variations.length > 0)
    throw new UsageError('--defect and --variation are for the built-in mocks, not for --config');
  const suites = (isRun ? files : [name]).map(findSuite);
  const { readConfig } = await import('./config-file.js');
  const config = readConfig(rest.config, suites.length === 1 ? suites[0] : undefined);
  onConfig?.(config, typed);
  const targets = configuredTargets(
    config,
    typed,
    (suite, label) =>
      (suites.length === 0 || suites.includes(suite)) && (labels.length === 0 || labels.includes(label)),
  );
  const absent =
    labels.find((wanted) => !targets.some(({ label }) => label === wanted)) ??
    suites.find((wanted) => !targets.some(({ suite }) => suite === wanted))?.name;
  if (absent !== undefined) throw new UsageError(`the config file has no target to run for '${absent}'`);
  return { values: { ...config.common, ...rest }, ...(await realTargets(targets)) };
}

/** Takes `kubeproof run` or `kubeproof SUITE`. Wrong usage throws here, before anything runs or is written. */
export async function prepareRun(invocation: Invocation, extras: RunExtras = {}): Promise<PreparedRun> {
  const { values, targets, ownIds } = await resolveTargets(invocation, extras);
  const seed = values.seed ?? randomSeed();
  const problems = checkPatterns(targets, ownIds);
  const byLabel = invocation.name === 'run' && values.config !== undefined;
  const [first, ...others] = targets.map((target): TargetRequest => ({
    ...target,
    rerun: (ids, changes = {}) =>
      rerunCommand(invocation, seed, ids, changes, byLabel ? target.label : undefined),
  }));
  if (!first) throw new UsageError('there is no target to test');
  const command = commandLine(invocation);
  return {
    values,
    targets,
    start: (request) => run({ ...request, targets: [first, ...others], seed, command, problems }),
  };
}
