// Version 13, because `prove` refuses a 14 header. Its YAML reader knows little, so each value is one quoted line.
import type { Report, Reporter } from '../harness/model/report.js';
import type { Result } from '../harness/model/result.js';
import {
  describeFinding,
  describeStep,
  describeTarget,
  describeTotals,
  oneLine,
  type Write,
} from './text.js';

const escapeDescription = (text: string): string => oneLine(text).replace(/[\\#]/g, '\\$&');
const quote = (text: string): string => JSON.stringify(oneLine(text));

/** `prove` takes a list item for a mapping if its first word ends in a colon. */
const quoteItem = (text: string): string => quote(text).replace(/^("\S*\s*):(?=\s)/, '$1\\x3a');

function diagnostics(fields: Record<string, string | string[] | undefined>): string {
  const lines = Object.entries(fields).flatMap(([key, value]) => {
    if (typeof value === 'string') return `${key}: ${quote(value)}`;
    return value?.length ? [`${key}:`, ...value.map((item) => `  - ${quoteItem(item)}`)] : [];
  });
  return ['---', ...lines, '...'].map((line) => `  ${line}\n`).join('');
}

function testPoint(result: Result, number: number): string {
  const { id, title, status, level, message, expected, seen, log, rerun } = result;
  const point = `${number} - ${escapeDescription(`${id}: ${title}`)}`;
  if (status === 'pass' && !result.unexpectedPass) return `ok ${point}\n`;
  if (status === 'skip') return `ok ${point} # SKIP ${escapeDescription(message)}\n`;
  const directive = { warn: ' # TODO recommended', known: ' # TODO known failure' }[status as string] ?? '';
  const findings = result.findings?.map(describeFinding);
  const steps = result.steps?.map(describeStep);
  const rule = result.source.url;
  const fields = { status, level, message, expected, seen, findings, steps, log, rule, rerun };
  return `not ok ${point}${directive}\n${diagnostics(fields)}`;
}

function ending(report: Report, points: number): string {
  const problems = report.problems.map(
    ({ message, log }, index) =>
      `not ok ${points + index + 1} - ${escapeDescription(message)}\n${diagnostics({ message, log })}`,
  );
  const comments = [
    ...report.targets.map(describeTarget),
    ...report.targets.flatMap(({ leftovers = [] }) =>
      leftovers.map((left) => `left behind: ${oneLine(left)}`),
    ),
    `${report.verdict}: ${describeTotals(report)}`,
  ];
  return [...problems, `1..${points + problems.length}\n`, ...comments.map((line) => `# ${line}\n`)].join('');
}

export function tapReporter(write: Write): Reporter {
  let points = 0;
  return (event) => {
    if (event.type === 'run-start') write('TAP version 13\n');
    else if (event.type === 'target-start') write(`# ${oneLine(event.target.label)}\n`);
    else if (event.type === 'result') write(testPoint(event.result, ++points));
    else if (event.type === 'run-end') write(ending(event.report, points));
  };
}
