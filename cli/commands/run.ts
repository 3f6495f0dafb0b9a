import type { Suite } from '../../harness/model/suite.js';
import { ExitCode } from '../../harness/model/verdict.js';
import { flag, type OptionValues } from '../../harness/options/spec.js';
import type { TargetRequest } from '../../harness/runner/run-target.js';
import { commonOptions, reportOptions, runCommandOptions } from '../../library/common-options.js';
import type { Config } from '../../library/config-file.js';
import type { Invocation } from '../../library/invocation.js';
import { prepareRun } from '../../library/run.js';
import type { CommonValues } from '../../library/targets.js';
import { fileArguments, type CliCommand } from '../command.js';
import { suiteChoices } from '../completion.js';
import { printSelection } from '../dry-run.js';
import { emptyEarlierReports, filesNamedBy } from '../earlier-reports.js';
import { github } from '../github.js';
import { watchSignals } from '../interruption.js';
import { openOutputs, screenReporter, writeReports } from '../report-files.js';
import { timeLimit, withTimeLimit } from '../time-limit.js';

const dryRun = flag('list the selected scenarios, and neither start nor call the target');

const suiteCommandOptions = { ...commonOptions, github, dryRun, timeLimit };

const isNoDevice = (word: string): boolean => !/(^|=)\/dev\//.test(word);

/** The files that no report may overwrite. */
export function inputFiles(values: CommonValues, targets: TargetRequest[]): string[] {
  const named = targets.flatMap(({ suite, settings }) => {
    if (typeof settings === 'function') return [];
    const paths = Object.entries(suite.options).filter(([, { kind }]) => kind === 'path');
    return [
      ...settings.files,
      ...filesNamedBy(settings.command.filter(isNoDevice)),
      ...paths.map(([key]) => settings[key]),
    ];
  });
  return [values.config, values.knownFailures, values.scenarios, ...named]
    .flat()
    .filter((file) => typeof file === 'string');
}

/** A config file that came through a pipe tells of its reports only once it is read. */
function emptyConfiguredReports({ common, targets }: Config, typed: CommonValues): void {
  const inputs = [typed, ...targets.map(({ values }) => values)]
    .flatMap((values) =>
      Object.entries(values).flatMap(([key, value]) => (key in reportOptions ? [] : value)),
    )
    .filter((value) => typeof value === 'string');
  emptyEarlierReports({ ...common, ...typed }, filesNamedBy(inputs));
}

/** Runs with the reports, signals and exit code of the command line. */
async function execute(invocation: Invocation): Promise<number> {
  const run = await prepareRun(invocation, { onConfig: emptyConfiguredReports });
  const typed = invocation.settings as OptionValues<typeof suiteCommandOptions>;
  if (typed.dryRun) {
    await printSelection(run.targets);
    return ExitCode.ok;
  }
  const outputs = openOutputs(run.values, inputFiles(run.values, run.targets));
  const report = await run.start({
    reporters: [screenReporter(outputs)],
    interruption: withTimeLimit(watchSignals(), typed.timeLimit),
  });
  writeReports(report, outputs);
  return report.exitCode;
}

export const command: CliCommand = {
  options: { ...runCommandOptions, github, dryRun, timeLimit },
  arguments: [{ syntax: '[SUITE...]', help: 'the suites to run (default: all)', choices: suiteChoices }],
  execute,
};

/** `kubeproof csi` and its like: one suite on a real target. */
export function commandFor(suite: Suite): CliCommand {
  const common = Object.entries(suiteCommandOptions).map(([key, spec]) => [
    key,
    { ...spec, aliases: suite.aliases?.[key] },
  ]);
  return {
    options: { ...suite.options, ...Object.fromEntries(common) },
    ignoredFlags: suite.ignoredFlags,
    ignoredOptions: suite.ignoredOptions,
    arguments: fileArguments(suite.takes.files),
    launches: suite.takes.command,
    execute,
  };
}
