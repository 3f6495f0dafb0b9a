import { UsageError } from '../../harness/model/outcomes.js';
import type { Problem, Report, Table, Target } from '../../harness/model/report.js';
import type { Result } from '../../harness/model/result.js';
import { buildReport, ExitCode } from '../../harness/model/verdict.js';
import { Blocking } from '../../harness/runner/blocking.js';
import { judge } from '../../harness/runner/known-failures.js';
import { isNamed, refuseGaps, refuseOtherRuns, resultsOf, type Part } from './one-run.js';

export interface SavedReport {
  file: string;
  report: Report;
}

/** Where shards have a result for one scenario, the earliest of these is kept. */
const PRECEDENCE = ['error', 'fail', 'known', 'warn', 'pass', 'skip'];

function rank({ status, skipReason }: Result): number {
  return skipReason === 'deselected' ? PRECEDENCE.length : PRECEDENCE.indexOf(status);
}

function mergeResults(parts: Part[], label: string): Result[] {
  const best = new Map<string, Result>();
  const lists = parts.map(resultsOf);
  // The longest list has the catalogue's order, even if a shard ended early.
  for (const result of lists.toSorted((a, b) => b.length - a.length).flat()) {
    const other = best.get(result.id);
    if (!other || rank(result) < rank(other)) best.set(result.id, result);
  }
  const merged = new Map(
    [...best].map(([id, { listed, ...result }]): [string, Result] => {
      const own = { ...result, target: label, inEveryShard: undefined };
      return [id, parts.length > 1 ? judge(own, false, listed ?? false) : own];
    }),
  );
  const blocking = new Blocking((id) => merged.get(id));
  return [...merged.values()].map((result) => (parts.length > 1 ? blocking.settle(result) : result));
}

/** A matrix has `-` where its shard ran nothing. */
function overlay(table: Table, other: Table): Table {
  const rows = table.rows.map((row) => {
    const same = other.rows.find(([head]) => head === row[0]);
    return row.map((cell, column) => (cell === '-' ? (same?.[column] ?? cell) : cell));
  });
  return { ...table, rows };
}

function mergeTargets(first: Target, second: Target): Target {
  const tables = new Map(first.tables?.map((table) => [table.title, table]));
  for (const table of second.tables ?? [])
    tables.set(table.title, overlay(tables.get(table.title) ?? table, table));
  const features = new Map(first.features?.map((feature) => [feature.name, feature]));
  for (const feature of second.features ?? [])
    if (!features.get(feature.name)?.offered) features.set(feature.name, feature);
  const leftovers = [first.leftovers ?? [], second.leftovers ?? []].flat();
  const notes = [...new Set([first.notes ?? [], second.notes ?? []].flat())];
  const made = Object.keys({ ...first.made, ...second.made }).map(
    (kind) => [kind, (first.made?.[kind] ?? 0) + (second.made?.[kind] ?? 0)] as const,
  );
  return {
    ...second,
    ...first,
    facts: first.facts || second.facts ? { ...second.facts, ...first.facts } : undefined,
    tables: tables.size > 0 ? [...tables.values()] : undefined,
    features: features.size > 0 ? [...features.values()] : undefined,
    made: made.length > 0 ? Object.fromEntries(made) : undefined,
    notes: notes.length > 0 ? notes : undefined,
    leftovers: leftovers.length > 0 ? leftovers : undefined,
  };
}

/** The shards of one target go together. Any other target whose label is taken gets its file's name too. */
function partsByLabel(saved: SavedReport[]): Map<string, Part[]> {
  const groups = new Map<string, Part[]>();
  for (const { file, report } of saved) {
    for (const target of report.targets) {
      const part = { file, report, target };
      const others = groups.get(target.label);
      if (report.shard && others?.[0]?.report.shard) {
        refuseOtherRuns(part, others);
        others.push(part);
      } else if (others && report.shard) {
        throw new UsageError(
          `cannot merge the target ${target.label}: ${file} is a shard, and ${others[0]?.file} is not`,
        );
      } else {
        groups.set(others ? `${target.label} (${file})` : target.label, [part]);
      }
    }
  }
  for (const parts of groups.values()) refuseGaps(parts);
  return groups;
}

function missingShards(parts: Part[]): Problem[] {
  const count = parts[0]?.report.shard?.count ?? 0;
  return Array.from({ length: count }, (_, position) => position + 1)
    .filter((index) => !parts.some(({ report }) => report.shard?.index === index))
    .map((index) => ({
      message: `the report of shard ${index}/${count} is missing`,
      exitCode: ExitCode.cannotJudge,
    }));
}

function problemsOf(parts: Part[], label: string): Problem[] {
  const own = parts.flatMap(({ report, target }) =>
    report.problems.filter((problem) => (problem.target ?? target.label) === target.label),
  );
  return [
    ...missingShards(parts),
    ...own.map((problem) => (problem.target ? { ...problem, target: label } : problem)),
  ];
}

/** One report for several runs, or for the shards of one, with the verdict that a single run would have had. */
export function mergeReports(saved: [SavedReport, ...SavedReport[]]): Report {
  if (saved.length === 1 && !saved[0].report.shard) return saved[0].report;
  const reports = saved.map(({ report }) => report);
  const groups = [...partsByLabel(saved)];
  const targets = groups.map(([label, parts]) => ({
    ...parts.map(({ target }) => target).reduce(mergeTargets),
    ...(parts.some(isNamed) && { named: true }),
    label,
  }));
  const problems = groups.flatMap(([label, parts]) => problemsOf(parts, label));
  const merged = buildReport({
    targets: targets as [Target, ...Target[]],
    environment: reports[0]!.environment,
    durationMs: reports.reduce((sum, { durationMs }) => sum + durationMs, 0),
    problems: [
      ...new Map(problems.map((problem) => [`${problem.target} ${problem.message}`, problem])).values(),
    ],
    results: groups.flatMap(([label, parts]) => mergeResults(parts, label)),
  });
  const mergedFrom = reports.flatMap((report) => report.mergedFrom ?? [report.environment]);
  const savedFields = reports.reduceRight((all, report) => ({ ...all, ...report }));
  // Fields that this version does not know stay, after its own.
  return Object.assign({ ...merged }, savedFields, merged, { mergedFrom });
}
