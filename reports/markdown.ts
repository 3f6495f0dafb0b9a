// A summary for a CI job's page. A target's text goes into code, where it makes no link, mention or markup.
import type { Report, Table, Target } from '../harness/model/report.js';
import type { Result } from '../harness/model/result.js';
import {
  coverageTable,
  explainVerdict,
  failuresOf,
  isWebAddress,
  notRunTable,
  statusWord,
} from './overview.js';
import { describeTarget, describeTotals, evidenceLines, factText, oneLine } from './text.js';

/** GitHub drops a summary above 1 MiB. */
const MOST_BYTES = 900_000;
const FAILURES_IN_FULL = 30;
const STEPS_SHOWN = 8;

function backticksFor(text: string, least: number): string {
  const longest = (text.match(/`+/g) ?? []).reduce((most, run) => Math.max(most, run.length), 0);
  return '`'.repeat(Math.max(least, longest + 1));
}

function code(text: string): string {
  const line = oneLine(text);
  const ticks = backticksFor(line, 1);
  return ticks.length > 1 ? `${ticks} ${line} ${ticks}` : `${ticks}${line}${ticks}`;
}

const inline = (text: string): string => (/^(?:[a-z\d ,()/-]|(?<=\d)\.)*$/i.test(text) ? text : code(text));

function block(lines: string[]): string {
  const text = lines.map(oneLine).join('\n');
  const fence = backticksFor(text, 3);
  return `${fence}text\n${text}\n${fence}`;
}

export function markdownTable({ title, columns, rows }: Table): string[] {
  // Parsers differ on a backslash before an escaped bar.
  const cell = (text: string): string => inline(text).replaceAll('\\|', '\\x5c|').replaceAll('|', '\\|');
  const line = (cells: string[]): string => `| ${cells.map(cell).join(' | ')} |`;
  const table = [columns, columns.map(() => '---'), ...rows].map(line).join('\n');
  return rows.length === 0 ? [] : [...(title ? [`#### ${inline(title)}`] : []), table];
}

function failure(result: Result, severalTargets: boolean): string[] {
  const { id, title, source, target = '' } = result;
  return [
    `#### ${statusWord(result)}: ${code(id)}${severalTargets ? ` on ${inline(target)}` : ''}`,
    `${isWebAddress(source.url) ? `[Rule](${source.url})` : 'Rule'}: ${inline(title)}`,
    block(evidenceLines(result, STEPS_SHOWN)),
  ];
}

function targetDetails(target: Target): string[] {
  const facts = Object.entries(target.facts ?? {}).map(([name, value]) => [name, factText(value)]);
  const left = (target.leftovers ?? []).map((item) => ['left behind', item]);
  const tables = [
    { title: '', columns: ['fact', 'value'], rows: [...facts, ...left] },
    ...(target.tables ?? []),
  ];
  const shown = tables.flatMap(markdownTable);
  return shown.length > 0 ? [`### ${code(describeTarget(target))}`, ...shown] : [];
}

function withinLimit(paragraphs: string[]): string[] {
  let bytes = 0;
  const kept = paragraphs.filter((paragraph) => (bytes += Buffer.byteLength(paragraph) + 2) <= MOST_BYTES);
  return kept.length < paragraphs.length ? [...kept, 'The rest is too long for a job page.'] : kept;
}

export function renderMarkdown(report: Report): string {
  const { verdict, targets, problems, environment } = report;
  const failures = failuresOf(report);
  const inFull = failures.filter(({ status }) => status !== 'known').slice(0, FAILURES_IN_FULL);
  const others = failures.filter((result) => !inFull.includes(result));
  const paragraphs = [
    `## kubeproof: ${verdict}`,
    `${explainVerdict(report)} ${describeTotals(report)}.`,
    ...markdownTable(coverageTable(report)),
    `Run with kubeproof ${inline(environment.kubeproof)}:`,
    block((report.mergedFrom ?? [environment]).map(({ command, seed }) => `${command}  # seed ${seed}`)),
    ...problems.flatMap(({ message, log = [] }) => ['#### problem of the run', block([message, ...log])]),
    ...inFull.flatMap((result) => failure(result, targets.length > 1)),
    ...markdownTable({
      title: 'Known and further failures',
      columns: ['status', 'scenario', 'target'],
      rows: others.map((result) => [statusWord(result), result.id, result.target ?? '']),
    }),
    ...markdownTable(notRunTable(report)),
    ...targets.flatMap(targetDetails),
  ];
  return `${withinLimit(paragraphs).join('\n\n')}\n`;
}
