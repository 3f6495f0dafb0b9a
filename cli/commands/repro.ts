import { existsSync } from 'node:fs';
import { UsageError } from '../../harness/model/outcomes.js';
import type { Report } from '../../harness/model/report.js';
import type { Suite } from '../../harness/model/suite.js';
import { ExitCode } from '../../harness/model/verdict.js';
import { flag, flagName, text, type OptionSpecs, type OptionValues } from '../../harness/options/spec.js';
import { commandName } from '../../harness/process/node-script.js';
import { randomSeed } from '../../harness/runner/run.js';
import { quoteCommand } from '../../harness/support/shell-words.js';
import { findSuite } from '../../library/catalogue.js';
import { reportOptions, runCommandOptions } from '../../library/common-options.js';
import { commandLine, rerunCommand, type Invocation } from '../../library/invocation.js';
import { bugs, findBug, type Bug } from '../../library/repro/bugs.js';
import { lookFor, type Diagnosis, type TargetDiagnosis } from '../../library/repro/examine.js';
import { runRegression, selected } from '../../library/repro/regression.js';
import { targetsOf, type TargetChoice, type Targets } from '../../library/repro/targets.js';
import { suites } from '../../library/suites.js';
import { runOptionsOf } from '../../library/targets.js';
import { failureLines } from '../../reports/summary.js';
import { oneLine } from '../../reports/text.js';
import { fileArguments, listing, type CliCommand } from '../command.js';
import { github } from '../github.js';
import { watchSignals } from '../interruption.js';
import { openOutputs, screenReporter, writeReports, type Outputs } from '../report-files.js';
import { inputFiles } from './run.js';

/** What makes `git bisect run` leave a commit out. */
const UNTESTABLE = 125;
const COLUMNS = 118;
const LOG_LINES_SHOWN = 4;

const { config, target, timeout, seed, only, skip, knownFailures, requireAll, verbose } = runCommandOptions;

const options = {
  bisect: flag('for git bisect run: exit 125 if the commit cannot be tested, and 128 on wrong usage'),
  findFix: flag('with --bisect: look for the commit that fixed the bug, so exit 0 if it is there'),
  config: { ...config, help: 'look for the bug in the targets of this config file' },
  target,
  timeout,
  seed,
  verbose,
  ...reportOptions,
  github,
};

/** For a folder, or a module with a list. */
const regressionOptions = {
  only: { ...only, help: 'run only the reproductions whose name or ID matches' },
  skip: { ...skip, help: 'leave out the reproductions whose name or ID matches' },
  knownFailures: { ...knownFailures, help: 'a list of bugs that are expected to be there' },
  requireAll,
};

type Values = OptionValues<typeof options & typeof regressionOptions>;

const bugList = listing(
  {
    syntax: '[NAME|FILE]',
    help: "a bug report's name or URL, or a file or folder of your own. See 'kubeproof repro NAME --help'",
  },
  bugs,
  ({ name, suite, title }) => [name, suite, title],
);

const listOrCreate: CliCommand = {
  ...bugList,
  options: {
    ...bugList.options,
    new: text('SUITE', 'write a reproduction for this suite to FILE, as a template'),
  },
  async execute(invocation) {
    const { new: suite, files } = invocation.settings;
    const [file] = files;
    if (typeof suite !== 'string') return bugList.execute(invocation);
    if (file === undefined)
      throw new UsageError('give a suite and a file, as in: kubeproof repro --new csi bug.js');
    await (await import('../../library/repro/template.js')).writeTemplate(suite, file);
    console.log(
      oneLine(`Wrote ${file}. Run it on the mock with: ${quoteCommand([commandName, 'repro', file])}`),
    );
    return ExitCode.ok;
  },
};

function linesOf(subject: string, diagnosis: Diagnosis, isVerbose = false): string[] {
  if (diagnosis.bug === 'absent') return [`${subject}: the bug is not there`];
  if (diagnosis.bug === 'unknown') {
    const log = (diagnosis.log ?? []).slice(-LOG_LINES_SHOWN).map((line) => `  | ${line}`);
    return [`${subject}: cannot tell: ${diagnosis.why}`, ...log];
  }
  const evidence = failureLines(diagnosis.failure, COLUMNS, isVerbose);
  return [`${subject}: the bug is there`, ...evidence.map((line) => `  ${line}`)];
}

/** The bug is there if any target has it. */
function exitCodeOf(answers: Diagnosis['bug'][], { bisect, findFix = false }: Values): number {
  const isThere = answers.includes('present');
  if (!isThere && answers.includes('unknown')) return bisect ? UNTESTABLE : ExitCode.cannotJudge;
  return isThere === findFix ? ExitCode.ok : ExitCode.ruleBroken;
}

const interruptionCode = ({ exitCode }: Report): number | undefined =>
  exitCode > 128 ? exitCode : undefined;

interface Prepared {
  planned: (Targets & { bug: Bug })[];
  values: Values & { seed: number };
  outputs: Outputs;
}

async function showOne({ planned, values, outputs }: Prepared, invocation: Invocation): Promise<number> {
  const [{ bug, targets, areMocks }] = planned as [Prepared['planned'][number]];
  const say = (lines: string[]): boolean => outputs.screen.write(`${lines.map(oneLine).join('\n')}\n`);
  say([`${bug.name}: ${bug.title}`, ...(bug.url ? [bug.url] : [])]);
  const request = {
    targets,
    seed: values.seed,
    command: commandLine(invocation),
    interruption: watchSignals(),
  };
  const { report, diagnoses } = await lookFor(bug, request);
  writeReports(report, outputs);

  const nameOf = ({ target: { label, name = label, version = '' } }: TargetDiagnosis): string =>
    targets.length > 1 || areMocks ? label : `${name} ${version}`.trim();
  for (const one of diagnoses) say(['', ...linesOf(nameOf(one), one.diagnosis, values.verbose)]);
  const answers = diagnoses.map(({ diagnosis }) => diagnosis.bug);
  if (answers.includes('present') && bug.cause)
    say(['', `${areMocks ? 'Cause' : 'Cause, as reported'}: ${bug.cause}`]);
  if (!areMocks || targets.length === 1) return interruptionCode(report) ?? exitCodeOf(answers, values);
  return (
    interruptionCode(report) ?? (String(answers) === 'present,absent' ? ExitCode.ok : ExitCode.cannotJudge)
  );
}

async function runAll(
  { planned, values, outputs }: Prepared,
  all: Bug[],
  invocation: Invocation,
): Promise<number> {
  const report = await runRegression({
    planned,
    all,
    options: runOptionsOf(invocation.settings as Values),
    seed: values.seed,
    command: commandLine(invocation),
    interruption: watchSignals(),
    reporter: screenReporter(outputs),
    rerun: (id) =>
      rerunCommand(
        {
          ...invocation,
          occurrences: invocation.occurrences.filter(({ key }) => !/^(bisect|findFix)$/.test(key)),
        },
        values.seed,
        [id],
        {},
      ),
  });
  writeReports(report, outputs);
  if (!values.bisect) return report.exitCode;
  const answers = report.results.map(({ status }) =>
    status === 'fail' ? 'present' : status === 'pass' || status === 'known' ? 'absent' : 'unknown',
  );
  return interruptionCode(report) ?? exitCodeOf(answers, values);
}

async function choiceOf({ settings }: Invocation, suite: Suite | undefined): Promise<TargetChoice> {
  const { config: file, target: labels } = settings as Values;
  if (labels && file === undefined) throw new UsageError('--target names a target of --config FILE');
  const given = { ...settings, files: settings.files.slice(1) };
  const typed = Object.entries(given).filter(([key, value]) =>
    key === 'command' || key === 'files'
      ? String(value) !== ''
      : key === 'timeout' || key in (suite?.options ?? {}),
  );
  const read =
    file === undefined ? undefined : (await import('../../library/config-file.js')).readConfig(file, suite);
  return { typed: Object.fromEntries(typed), config: read, labels };
}

/** Bugs of one suite take its options. Those of several get their targets from a config file. */
function commandOf(all: [Bug, ...Bug[]], isRegression: boolean): CliCommand {
  const [{ name, title, suite: suiteName }] = all;
  const suite = all.every((bug) => bug.suite === suiteName) ? findSuite(suiteName) : undefined;
  const how = suite ? `as for kubeproof ${suite.name}` : 'with --config FILE';
  return {
    options: { ...suite?.options, ...options, ...(isRegression && regressionOptions) },
    arguments: [
      {
        syntax: '<NAME>',
        help: `${isRegression ? 'reproductions' : `${name}: ${title}`}. Name a target ${how}, or none for the mock`,
      },
      ...fileArguments(suite?.takes.files),
    ],
    launches: suite ? suite.takes.command : 'none, since the reproductions are of several suites',
    async execute(invocation) {
      const typed = invocation.settings as Values;
      if (typed.findFix && !typed.bisect) throw new UsageError('--find-fix goes with --bisect');
      if (!suite && invocation.settings.command.length > 0)
        throw new UsageError(`the reproductions are of several suites, so name their targets ${how}`);
      const choice = await choiceOf(invocation, suite);
      const planned: Prepared['planned'] = [];
      const wanted = selected(all, runOptionsOf(typed));
      try {
        for (const bug of wanted) planned.push({ bug, ...(await targetsOf(bug, choice)) });
      } catch (error) {
        // A commit that does not build leaves no program to test.
        if (!typed.bisect || !(error instanceof UsageError)) throw error;
        console.error(oneLine(`kubeproof: cannot tell: ${error.message}`));
        return UNTESTABLE;
      }
      if (typed.bisect && planned.some(({ areMocks }) => areMocks))
        throw new UsageError(`--bisect needs a target, named ${how}`);
      const values = { seed: randomSeed(), ...(choice.config?.common as Values), ...typed };
      const inputs = [
        ...all.flatMap(({ file }) => file ?? []),
        ...inputFiles(
          values,
          planned.flatMap(({ targets }) => targets),
        ),
      ];
      const prepared = { planned, values, outputs: openOutputs(values, inputs) };
      return isRegression ? runAll(prepared, all, invocation) : showOne(prepared, invocation);
    },
  };
}

const everyOption = [...suites.map((suite) => suite.options), options, regressionOptions].flatMap(
  (specs: OptionSpecs) => Object.entries(specs),
);

/** The bug to look for: the first word that is no flag and no flag's value. The flags depend on it, so all count. */
function subjectOf(typed: string[]): string | undefined {
  if (typed.some((word) => /^--new(=|$)/.test(word))) return undefined;
  const withValue = everyOption.flatMap(([key, { kind }]) => (kind === 'flag' ? [] : `--${flagName(key)}`));
  const words = typed.filter((word) => !word.startsWith('-'));
  const plain = typed.find((word, index) => !word.startsWith('-') && !withValue.includes(typed[index - 1]!));
  return plain ?? words[0];
}

function isUsersFile(subject: string): boolean {
  const isPath = existsSync(subject) || /^\.{0,2}\/|\.([cm]?[jt]s|json|ya?ml)$/.test(subject);
  return isPath && !bugs.some(({ name }) => name === subject);
}

/** A Tab must not run the user's file, so its suite is unknown, and the flags of every suite are offered. */
export async function outlineFor(typed: string[]): Promise<CliCommand> {
  const subject = subjectOf(typed);
  if (subject === undefined || !isUsersFile(subject)) return commandFor(typed);
  return { ...listOrCreate, options: Object.fromEntries(everyOption), arguments: fileArguments('') };
}

export async function commandFor(typed: string[]): Promise<CliCommand> {
  const subject = subjectOf(typed);
  if (subject === undefined) return listOrCreate;
  if (!isUsersFile(subject)) return commandOf([findBug(subject)], false);
  const { isFolder, loadReproductions } = await import('../../library/repro/load.js');
  const all = await loadReproductions(subject);
  return commandOf(all, isFolder(subject) || all.length > 1);
}
