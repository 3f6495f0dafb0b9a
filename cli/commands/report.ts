import { UsageError } from '../../harness/model/outcomes.js';
import type { Report } from '../../harness/model/report.js';
import { ExitCode } from '../../harness/model/verdict.js';
import { path, repeatable } from '../../harness/options/spec.js';
import { reportOptions, runWideOptions } from '../../library/common-options.js';
import { replay } from '../../reports/formats.js';
import { inertJson } from '../../reports/json.js';
import { compareReports, comparisonMarkdown, comparisonText } from '../../reports/saved/compare.js';
import { mergeReports, type SavedReport } from '../../reports/saved/merge.js';
import { readReport } from '../../reports/saved/read.js';
import { counted, printable } from '../../reports/text.js';
import { defineCommand } from '../command.js';
import { github } from '../github.js';
import { openOutputs, screenReporter, writeReports, type Outputs } from '../report-files.js';

function readAll(files: string[]): Report {
  const saved = [...new Set(files)].map((file) => ({ file, report: readReport(file) }));
  return mergeReports(saved as [SavedReport, ...SavedReport[]]);
}

function incomplete(why: string): number {
  console.error(printable(`kubeproof: the later run is incomplete: ${why}`));
  return ExitCode.cannotJudge;
}

function compare(earlier: Report, later: Report, { screen, files }: Outputs): number {
  const comparison = compareReports(earlier, later);
  screen.write(comparisonText(comparison));
  for (const { format, write } of files)
    write(format === 'json' ? `${inertJson(comparison, 2)}\n` : comparisonMarkdown(comparison));
  // What a broken run did not test must not pass for unchanged.
  if (later.exitCode >= ExitCode.cannotJudge)
    return incomplete(later.problems[0]?.message ?? 'a scenario ended in an error');
  if (comparison.changes.some(({ kind }) => kind === 'regressed')) return ExitCode.ruleBroken;
  const lost = comparison.changes.filter((change) => change.lost);
  if (!lost[0]) return ExitCode.ok;
  return incomplete(
    `${counted(lost.length, 'scenario has', 'scenarios have')} no result any more, such as ${lost[0].id}: ${lost[0].message}`,
  );
}

export const command = defineCommand({
  options: {
    ...reportOptions,
    github,
    verbose: runWideOptions.verbose,
    compare: repeatable(
      path('FILE', 'show what changed since this earlier report; exit 1 if something regressed'),
    ),
  },
  arguments: [{ syntax: '<FILE...>', help: 'JSON reports: of one run, of its shards, or of several runs' }],
  async execute({ settings }) {
    const { files, compare: earlierFiles = [] } = settings;
    const report = readAll(files);
    const earlier = earlierFiles.length > 0 ? readAll(earlierFiles) : undefined;
    const stray = (['tap', 'junit', 'html'] as const).find((format) => settings[format] !== undefined);
    if (earlier && stray) throw new UsageError(`--compare writes --json and --markdown, but not --${stray}`);
    const outputs = openOutputs(settings, [...files, ...earlierFiles]);
    if (earlier) return compare(earlier, report, outputs);
    writeReports(report, outputs);
    replay(report, screenReporter(outputs));
    return report.exitCode;
  },
});
