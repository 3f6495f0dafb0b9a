// What the terminal shows at the end of a run.
import type { Problem, Report, Target } from '../harness/model/report.js';
import type { Impact, Result, Status, Verdict } from '../harness/model/result.js';
import { describeSpecOnly, entriesOf, folded, idsOf, resultsIn, type Entry } from './failures.js';
import { failuresByImpact, headline } from './headline.js';
import { notCheckedTable } from './overview.js';
import {
  clipped,
  costOf,
  counted,
  describeTarget,
  describeTotals,
  detailLines,
  factText,
  notesOf,
  oneLine,
  tableLines,
  type Limits,
} from './text.js';

export type Paint = (what: Status | Verdict, text: string) => string;

interface Layout extends Limits {
  /** The most lines for a target's text, and for a list. */
  lines: number;
  /** Shows the targets' facts and tables, and the address of each source. */
  detailed?: true;
  /** Failures of these impacts are shown without their rule and their rerun. */
  short?: Impact[];
  /** Those leave out their cost too, which their impact hints at. */
  withoutCost?: true;
  /** No empty line stands between failures. */
  dense?: true;
}

interface Style extends Layout {
  paint: Paint;
  columns: number;
  verbose: boolean;
}

const MOST_LINES = 120;
const SCREEN_LINES = 24;
const MOST_REASONS = 6;
/** A stack trace is long, and the cause stands above it. */
const PROBLEM_LOG_LINES = 30;

const PLAIN: Layout = { lines: 2, steps: 0, findings: 2, log: 0 };

/** The first in which the summary has at most `MOST_LINES` is used, or else the last. */
const LAYOUTS: Layout[] = [
  { lines: 8, steps: 8, findings: 20, log: 5, detailed: true },
  { lines: 4, steps: 3, findings: 5, log: 0 },
  PLAIN,
  { ...PLAIN, short: ['misreport'] },
  { ...PLAIN, short: ['misreport', 'leak'] },
  { ...PLAIN, short: ['misreport', 'leak', 'outage'] },
  { ...PLAIN, short: ['misreport', 'leak', 'outage'], dense: true },
  { ...PLAIN, short: ['misreport', 'leak', 'outage'], dense: true, withoutCost: true },
];
const VERBOSE: Layout = { lines: Infinity, findings: 100, detailed: true };

/** Breaks only at spaces, so that a path stays whole and no line begins with a CI system's command. */
function wrapped(label: string, text: string | undefined, { columns }: Style, most = Infinity): string[] {
  if (!text) return [];
  const width = columns - label.length - 1;
  const all =
    clipped(oneLine(text), most * width).match(new RegExp(String.raw`\S.{0,${width - 1}}(?!\S)|\S+`, 'g')) ??
    [];
  return all.slice(0, most).map((line, index) => {
    const isCut = index === most - 1 && all.length > most;
    return `${index === 0 ? label : ' '.repeat(label.length)}${line.trimEnd()}${isCut ? '…' : ''}`;
  });
}

const cut = (line: string, { verbose, detailed, columns }: Style): string =>
  verbose ? line : clipped(line, (detailed ? 2 : 1) * columns - 1);

/** The count by impact. It names the scenarios too, so that the first screen has all the grave ones. */
function impactLines({ results }: Report, style: Style): string[] {
  const errors = { name: 'error', failures: results.filter(({ status }) => status === 'error') };
  return [...failuresByImpact(results), errors].flatMap(({ name, failures }) => {
    const label = `  ${name.padEnd(9)} ${String(failures.length).padStart(3)}  `;
    if (name === 'spec-only') return label.trimEnd();
    return wrapped(label, idsOf(failures), style, name === 'data-loss' || name === 'exposure' ? 5 : 1);
  });
}

function problemLines({ message, log = [] }: Problem, style: Style): string[] {
  const last = style.verbose ? log : log.slice(-PROBLEM_LOG_LINES);
  return [
    `${style.paint('error', 'kubeproof:')} ${oneLine(message)}`,
    ...last.map((line) => cut(`  | ${oneLine(line)}`, style)),
  ];
}

function entryLines({ kind, title, worst, results, blocked }: Entry, where: string, style: Style): string[] {
  const { id, status, level, message } = worst;
  if (kind === 'stale') return [`${style.paint('fail', 'STALE')} ${oneLine(`${id}${where}: ${message}`)}`];
  const { impact, consequence, advice } = costOf(worst);
  const field = (label: string, text?: string, most?: number): string[] =>
    wrapped(`  ${label}: `, text, style, most);
  const isShort = style.short?.some((short) => short === impact);
  // Nothing but its log explains an error.
  const limits = kind === 'error' && !style.verbose ? { ...style, log: 5 } : style;
  const evidence = (result: Result): string[] => [
    ...detailLines(result, limits).map((line) => cut(`  ${line}`, style)),
    ...(style.detailed ? [oneLine(`  source: ${result.source.title}, ${result.source.url}`)] : []),
    ...(result.rerun === undefined ? [] : [`  rerun: ${oneLine(result.rerun)}`]),
  ];
  const name = results.length > 1 ? title : `${id} (${level})`;
  const blocks = blocked.length > 0 ? `, which blocks ${counted(blocked.length, 'scenario')}` : '';
  const rule = style.detailed ? worst.title : `${worst.title} (${worst.source.title})`;
  return [
    `${style.paint(status, status.toUpperCase())} ${oneLine(`${impact ? `[${impact}] ` : ''}${name}${where}${blocks}`)}`,
    ...(results.length > 1 ? field('in', idsOf(results), style.lines) : []),
    ...(isShort ? [] : field('rule', rule)),
    ...field('seen', message, isShort ? 1 : style.lines),
    ...(isShort && style.withoutCost ? [] : field('cost', consequence)),
    ...field('change', advice),
    ...(isShort ? [] : evidence(worst)),
    ...(style.verbose ? results.slice(1) : []).flatMap((other) => [
      ...field('also', `${other.id} (${other.level}): ${other.message}`),
      ...field('change', other.advice === advice ? undefined : other.advice),
      ...evidence(other),
    ]),
  ];
}

/** One failure by itself, as the summary shows it. */
export function failureLines(failure: Result, columns: number, verbose = false): string[] {
  const entry: Entry = { kind: 'new', title: failure.title, worst: failure, results: [failure], blocked: [] };
  const layout = verbose ? VERBOSE : LAYOUTS[0]!;
  return entryLines(entry, '', { ...layout, paint: (_, text) => text, columns, verbose });
}

function specOnlyLines(entries: Entry[], style: Style): string[] {
  const names = entries
    .toSorted((a, b) => b.results.length - a.results.length)
    .filter(({ results }) => results.some(({ fatal }) => !fatal))
    .map(({ title, worst, results }) => (results.length > 1 ? title : worst.id));
  return entries.length === 0
    ? []
    : [
        ...wrapped('', `${describeSpecOnly(entries)}. See --verbose.`, style),
        ...wrapped(
          '  It crashed or hung in: ',
          idsOf(resultsIn(entries).filter(({ fatal }) => fatal)),
          style,
          style.lines,
        ),
        ...wrapped('  ', names.join('; '), style, Math.min(style.lines, 3)),
      ];
}

function knownLines(known: Result[], style: Style): string[] {
  const names = known.map(({ id, impact }) => (impact ? `${id} [${impact}]` : id));
  return wrapped(
    `${counted(known.length, 'known failure')}: `,
    names.join(', '),
    style,
    Math.min(style.lines, 3),
  );
}

function notCheckedLines(report: Report, style: Style): string[] {
  const { title, rows } = notCheckedTable(report);
  const shown = style.detailed ? rows : rows.slice(0, MOST_REASONS);
  const rest = rows.slice(shown.length).reduce((sum, [count]) => sum + Number(count), 0);
  const lines = [...shown, ...(rest > 0 ? [[String(rest), 'for other reasons']] : [])].flatMap(
    ([count = '', why]) => wrapped(`  ${count.padStart(3)}  `, why, style, style.lines),
  );
  return lines.length > 0 ? [`${title}:`, ...lines] : [];
}

function leftoverLines({ targets }: Report, style: Style): string[] {
  const left = targets.flatMap(({ leftovers = [] }) => leftovers);
  const notes = targets.flatMap(notesOf).flatMap((note) => wrapped('', note, style));
  if (!style.detailed)
    return [...wrapped(`Could not be removed (${left.length}): `, left.join('; '), style), ...notes];
  return [
    ...(left.length > 0 ? ['Could not be removed:'] : []),
    ...left.map((item) => `  ${oneLine(item)}`),
    ...notes,
  ];
}

function targetLines(target: Target, style: Style): string[] {
  const facts = Object.entries((style.detailed && target.facts) || {}).flatMap(([name, value]) =>
    wrapped('    ', `${name}: ${factText(value)}`, style, style.lines).map((line, index) =>
      line.slice(index === 0 ? 2 : 0),
    ),
  );
  const tables = (target.tables ?? [])
    .filter(({ essential }) => style.detailed || essential)
    .flatMap((table) => ['', ...tableLines(table).map((line) => `  ${line}`)]);
  return facts.length + tables.length > 0 ? [describeTarget(target), ...facts, ...tables] : [];
}

function linesIn(report: Report, entries: Entry[], style: Style): string[] {
  const { targets, problems, verdict } = report;
  const { shown, specOnly, known } = style.verbose
    ? { shown: entries, specOnly: [], known: [] }
    : folded(entries);
  const where = ({ worst }: Entry): string => (targets.length > 1 ? ` on ${worst.target}` : '');
  const answer = wrapped('', headline(report), style);
  const named = targets.filter(({ name }) => name).map(describeTarget);
  const failures = shown.map((entry) => entryLines(entry, where(entry), style));
  const lines = [
    [...answer, ...impactLines(report, style)],
    ...problems.map((problem) => problemLines(problem, style)),
    ...(style.dense ? [failures.flat()] : failures),
    specOnlyLines(specOnly, style),
    knownLines(resultsIn(known), style),
    [...notCheckedLines(report, style), ...leftoverLines(report, style)],
    ...targets.map((target) => targetLines(target, style)),
  ].flatMap((paragraph) => (paragraph.length > 0 ? ['', ...paragraph] : []));
  const isAbridged = !style.verbose && (entries.length > 0 || !style.detailed);
  return [
    ...lines,
    '',
    ...(isAbridged
      ? ['--verbose shows every result and more of the evidence, and --html FILE all of it.']
      : []),
    ...wrapped('Tested ', named.filter((name) => !lines.includes(name)).join('; '), style, style.lines),
    // The beginning has scrolled away.
    ...(lines.length > SCREEN_LINES ? answer : []),
    `${style.paint(verdict, verdict)}: ${describeTotals(report)}`,
  ];
}

export function summaryLines(report: Report, screen: Omit<Style, keyof Layout>): string[] {
  const entries = entriesOf(report);
  let lines: string[] = [];
  for (const layout of screen.verbose ? [VERBOSE] : LAYOUTS) {
    lines = linesIn(report, entries, { ...screen, ...layout });
    // Each target has had a line when it started.
    if (lines.length + report.targets.length <= MOST_LINES) break;
  }
  return lines;
}
