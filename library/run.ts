import { resolve } from 'node:path';
import { findSuite, loadCatalogue } from '../cli/catalogue.js';
import { checkPatterns } from '../cli/check-patterns.js';
import type { Invocation } from '../cli/command.js';
import { mockOptions, runWideOptions, targetOptions } from '../cli/common-options.js';
import { rerunCommand } from '../cli/execute-run.js';
import { mockTargets } from '../cli/mock-targets.js';
import { commandLine, parseOccurrences } from '../cli/occurrences.js';
import { realTarget, runOptionsOf, type CommonValues } from '../cli/targets.js';
import { UsageError } from '../harness/model/outcomes.js';
import type { Report, Reporter } from '../harness/model/report.js';
import { loadModes, type Suite } from '../harness/model/suite.js';
import { path, repeatable, type OptionSpecs } from '../harness/options/spec.js';
import type { TargetRequest } from '../harness/runner/run-target.js';
import { randomSeed, run } from '../harness/runner/run.js';
import { occurrencesOf } from './options.js';
import { loadOwnScenarios } from './own-scenarios/load.js';
import type { CommonOptions } from './suite.js';

type Options = CommonOptions & { files?: unknown; scenarios?: unknown };

const pathsOf = (key: string, value: unknown): string[] =>
  occurrencesOf({ [key]: value }, { [key]: repeatable(path('FILE', '')) }).map(({ value }) => value!);

/** The command line that these options stand for. */
function invocationOf(suite: Suite, options: Options): Invocation {
  const { command = [], files, mock, scenarios: _, signal: _signal, onResult: _onResult, ...flags } = options;
  if (!Array.isArray(command) || command.some((word) => typeof word !== 'string'))
    throw new UsageError("'command' must be a list of strings: the program, and its arguments");
  if (files !== undefined && !suite.takes.files) throw new UsageError(`${suite.name} takes no 'files'`);
  const { seed, shard } = runWideOptions;
  const specs: OptionSpecs = { ...suite.options, ...targetOptions, seed, shard };
  const occurrences = occurrencesOf(flags, specs);
  if (mock) {
    const stray = occurrences.find(({ key }) => key in suite.options)?.key ?? (files ? 'files' : undefined);
    if (stray ?? command.length > 0) throw new UsageError(`'${stray ?? 'command'}' does not go with 'mock'`);
    occurrences.push(...occurrencesOf(mock === true ? {} : mock, mockOptions));
  }
  const values = parseOccurrences(occurrences, { ...specs, ...mockOptions });
  return {
    name: mock ? 'run' : suite.name,
    occurrences,
    settings: {
      ...values,
      command: command as string[],
      files: mock ? [suite.name] : pathsOf('files', files),
    },
  };
}

async function withOwnScenarios(suite: Suite, given: unknown): Promise<{ suite: Suite; ownIds: string[] }> {
  const [file, another] = pathsOf('scenarios', given).map((name) => resolve(name));
  if (file === undefined) return { suite, ownIds: [] };
  if (suite.name !== 'csi' || another)
    throw new UsageError("'scenarios' names one module, for the csi suite");
  const ownIds = (await loadOwnScenarios(file)).map(({ id }) => id);
  // The last character keeps the address from ending in .js, as that of a bundled suite does.
  const module = new URL(`./own-scenarios/modes.js?file=${encodeURIComponent(file)}&`, import.meta.url);
  return { suite: { ...suite, module }, ownIds };
}

async function targetsOf(
  suite: Suite,
  { name, settings }: Invocation,
  isExtended: boolean,
): Promise<TargetRequest[]> {
  if (name !== 'run') {
    const target = await realTarget(suite.name, suite, settings);
    if (isExtended && target.plan?.mode !== 'driver')
      throw new UsageError("'scenarios' does not go with 'explore' or 'replay'");
    return [target];
  }
  const entries = isExtended
    ? [{ label: suite.name, suite, mode: (await loadModes(suite.module)).driver! }]
    : await loadCatalogue([suite.name]);
  const { defect = [], variation = [] } = settings as Partial<Record<'defect' | 'variation', string[]>>;
  return mockTargets(entries, defect, variation, runOptionsOf(settings as CommonValues));
}

export async function runNamedSuite(name: string, options: Options = {}): Promise<Report> {
  const { suite, ownIds } = await withOwnScenarios(findSuite(name), options.scenarios);
  const invocation = invocationOf(suite, options);
  const seed = (invocation.settings as CommonValues).seed ?? randomSeed();
  const targets = (await targetsOf(suite, invocation, ownIds.length > 0)).map((target): TargetRequest => ({
    ...target,
    // The command knows none of the user's scenarios.
    rerun: (ids, changes = {}) =>
      ids.some((id) => ownIds.includes(id)) ? undefined : rerunCommand(invocation, seed, ids, changes),
  }));

  // An error in the caller's function must not keep the run from cleaning up.
  const callerFailed = new AbortController();
  const tellCaller: Reporter = (event) => {
    try {
      if (event.type === 'result' && event.result.skipReason !== 'deselected' && !callerFailed.signal.aborted)
        options.onResult?.(event.result);
    } catch (error) {
      callerFailed.abort(error);
    }
  };
  const report = await run({
    targets: targets as [TargetRequest, ...TargetRequest[]],
    seed,
    command: commandLine(invocation),
    reporters: [tellCaller],
    interruption: {
      soft: AbortSignal.any([callerFailed.signal, ...(options.signal ? [options.signal] : [])]),
      hard: new AbortController().signal,
    },
    problems: await checkPatterns(targets, ownIds),
  });
  callerFailed.signal.throwIfAborted();
  return report;
}
