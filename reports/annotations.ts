// GitHub Actions' workflow commands, which put each failure on the job's page and beside the line that it concerns.
import type { Report } from '../harness/model/report.js';
import { entriesOf, statusWord, type Entry } from './failures.js';
import { clipped, costOf, counted, evidenceLines, oneLine } from './text.js';

/** GitHub shows only the first ten errors and the first ten warnings of a step. */
const MOST_OF_A_LEVEL = 10;
const LONGEST_LINE = 1000;
const BRIEF = { steps: 0, findings: 5, log: 0 };

/** Gives the path of a finding's file in the repository, if it is there. */
type Locate = (file: string) => string | undefined;

interface Annotation {
  level: 'error' | 'warning';
  properties: { title: string; file?: string; line?: number; col?: number };
  lines: string[];
}

const encoded = (text: string, special: RegExp): string => oneLine(text).replace(special, encodeURIComponent);

function workflowCommand({ level, properties, lines }: Annotation): string {
  const pairs = Object.entries(properties).flatMap(([name, value]) =>
    value === undefined ? [] : `${name}=${encoded(String(value), /[%:,]/g)}`,
  );
  return `::${level} ${pairs.join(',')}::${lines.map((line) => encoded(line, /%/g)).join('%0A')}\n`;
}

function annotationOf({ title, worst }: Entry, severalTargets: boolean, locate: Locate): Annotation {
  const { impact } = costOf(worst);
  const { file: named, line, column } = worst.findings?.[0] ?? {};
  const file = named && locate(named);
  const heading = [statusWord(worst), impact, severalTargets && `on ${worst.target}`].filter(Boolean);
  const [message = '', ...evidence] = evidenceLines(worst, BRIEF);
  return {
    level: worst.status === 'warn' ? 'warning' : 'error',
    properties: { title: `${heading.join(', ')}: ${worst.id}`, ...(file && { file, line, col: column }) },
    lines: [title, clipped(message, LONGEST_LINE), ...evidence],
  };
}

function withinLimit(level: Annotation['level'], all: Annotation[]): Annotation[] {
  const own = all.filter((annotation) => annotation.level === level);
  if (own.length <= MOST_OF_A_LEVEL) return own;
  const rest = own.splice(MOST_OF_A_LEVEL - 1).map(({ properties }) => properties.title);
  const title = `${counted(rest.length, `more ${level}`)}: see the job's summary`;
  return [...own, { level, properties: { title }, lines: rest }];
}

/** Worst first. A known failure gets none. */
export function renderAnnotations(report: Report, locate: Locate): string {
  const all = [
    ...report.problems.map(({ message }): Annotation => ({
      level: 'error',
      properties: { title: 'problem of the run' },
      lines: [message],
    })),
    ...entriesOf(report)
      .filter(({ kind }) => kind !== 'known')
      .map((entry) => annotationOf(entry, report.targets.length > 1, locate)),
  ];
  return [...withinLimit('error', all), ...withinLimit('warning', all)].map(workflowCommand).join('');
}
