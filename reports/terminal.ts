import type { Report, Reporter, Target } from '../harness/model/report.js';
import type { Json, Result, Status, Verdict } from '../harness/model/result.js';
import { wasLeftOut } from '../harness/model/verdict.js';
import {
  alignColumns,
  asText,
  clipped,
  describeTarget,
  describeTotals,
  evidenceLines,
  factText,
  oneLine,
  tableLines,
} from './text.js';

export interface Screen {
  write(text: string): unknown;
  isTTY?: boolean;
  columns?: number;
}

export interface TerminalOptions {
  /** Keeps a progress line at the bottom. */
  live: boolean;
  env: Record<string, string | undefined>;
}

type Paint = (what: Status | Verdict, text: string) => string;

const COLOURS = {
  pass: 32,
  conformant: 32,
  fail: 31,
  nonconformant: 31,
  error: 35,
  warn: 33,
  known: 33,
  partial: 33,
  skip: 2,
};
const CLEAR_LINE = '\r\x1b[K';
const STEPS_SHOWN = 8;

/** The whole evidence of more failures than this would bury them all. */
const MOST_IN_FULL = 5;
const BRIEF = { steps: 2, findings: 5, payload: 100 };
const INDEX_COLUMNS = 140;

function painter(screen: Screen, env: TerminalOptions['env']): Paint {
  const wanted = env.FORCE_COLOR ? env.FORCE_COLOR !== '0' : screen.isTTY && env.TERM !== 'dumb';
  return wanted && !env.NO_COLOR ? (what, text) => `\x1b[${COLOURS[what]}m${text}\x1b[0m` : (_, text) => text;
}

function resultLine({ id, status, message }: Result, paint: Paint): string {
  const note =
    (status === 'pass' || status === 'skip') && message ? paint('skip', ` (${oneLine(message)})`) : '';
  return `${paint(status, status.padEnd(5))} ${oneLine(id)}${note}`;
}

function targetLines(target: Target): string[] {
  const facts = Object.entries(target.facts ?? {}).map(
    ([name, value]) => `  ${oneLine(`${name}: ${factText(value)}`)}`,
  );
  const tables = (target.tables ?? []).flatMap((table) => [
    '',
    ...tableLines(table).map((line) => `  ${line}`),
  ]);
  return target.name || facts.length + tables.length > 0
    ? ['', describeTarget(target), ...facts, ...tables]
    : [];
}

function notRunLines(results: Result[]): string[] {
  const counts = new Map<string, number>();
  for (const { message } of results.filter(wasLeftOut)) counts.set(message, (counts.get(message) ?? 0) + 1);
  const lines = [...counts].map(([message, count]) => `  ${String(count).padStart(3)}  ${oneLine(message)}`);
  return lines.length > 0 ? ['', 'Not run:', ...lines] : [];
}

/** A failure's last steps and first findings. Only an error keeps its log, since nothing else explains it. */
function abridged({ steps = [], findings = [], log, ...result }: Result): Result {
  const short = (value?: Json): Json | undefined => value && clipped(asText(value), BRIEF.payload);
  const more = findings.length - BRIEF.findings;
  return {
    ...result,
    steps: steps.map((step) => ({ ...step, input: short(step.input), output: short(step.output) })),
    findings: more > 1 ? [...findings.slice(0, BRIEF.findings), { message: `and ${more} more` }] : findings,
    log: result.status === 'error' ? log : undefined,
  };
}

/** Numbered steps tell how to see the failure, and are of use only together. */
const isRecipe = ({ steps }: Result): boolean => steps?.[0]?.action.startsWith('1. ') ?? false;

function failureSection(report: Report, paint: Paint, columns: number): string[] {
  const failures = (['warn', 'error', 'fail'] as const).flatMap((wanted) =>
    report.results.filter(({ status }) => status === wanted),
  );
  const inFull = failures.length <= MOST_IN_FULL;
  const where = ({ target }: Result): string => (report.targets.length > 1 ? ` on ${target}` : '');
  const details = failures.flatMap((result) => {
    const { id, level, status, title } = result;
    const evidence = inFull
      ? evidenceLines(result, STEPS_SHOWN)
      : evidenceLines(abridged(result), isRecipe(result) ? STEPS_SHOWN : BRIEF.steps);
    const heading = `${paint(status, status.toUpperCase())} ${oneLine(`${id} (${level})${where(result)}`)}`;
    return ['', heading, ...[oneLine(title), ...evidence].map((line) => `  ${line}`)];
  });
  if (inFull) return details;
  const index = alignColumns(failures.map((result) => [result.id + where(result), result.title])).map(
    (line, row) => {
      const { status } = failures[row]!;
      return `  ${paint(status, status.padEnd(5))} ${clipped(line, Math.max(columns, 80) - 9)}`;
    },
  );
  const hint = 'The evidence above is cut short. A rerun command shows all of it, and so does --html FILE.';
  return [...details, '', `All ${failures.length} at a glance:`, ...index, '', hint];
}

function closingLines(report: Report, paint: Paint, columns: number): string[] {
  const { results, targets, problems, verdict } = report;
  const leftovers = targets.flatMap((target) => target.leftovers ?? []).map((left) => `  ${oneLine(left)}`);
  const stale = results.filter(({ unexpectedPass }) => unexpectedPass);
  return [
    ...targets.flatMap(targetLines),
    ...notRunLines(results),
    ...failureSection(report, paint, columns),
    ...stale.flatMap(({ id, message }) => ['', `${paint('fail', 'STALE')} ${oneLine(`${id}: ${message}`)}`]),
    ...(leftovers.length > 0 ? ['', 'Could not be removed:', ...leftovers] : []),
    ...problems.flatMap(({ message, log = [] }) => [
      '',
      `${paint('error', 'kubeproof:')} ${oneLine(message)}`,
      ...log.map((line) => `  | ${oneLine(line)}`),
    ]),
    '',
    `${paint(verdict, verdict)}: ${describeTotals(report)}`,
  ];
}

export function terminalReporter(screen: Screen, { live: wantsLive, env }: TerminalOptions): Reporter {
  const paint = painter(screen, env);
  const live = wantsLive && env.TERM !== 'dumb';
  const running = new Set<string>();
  let done = 0;
  let planned = 0;
  const show = (lines: string[], withProgress = true): void => {
    const text = lines.map((line) => `${line}\n`).join('');
    const progress = withProgress ? `[${done}/${planned}] ${[...running][0] ?? ''}` : '';
    if (live) screen.write(`${CLEAR_LINE}${text}${progress.slice(0, (screen.columns || 80) - 1)}`);
    else if (text) screen.write(text);
  };
  return (event) => {
    if (event.type === 'target-start') {
      [done, planned] = [0, event.planned];
      if (planned > 0)
        show([`${oneLine(event.target.label)}: ${planned} scenario${planned === 1 ? '' : 's'}`]);
    } else if (event.type === 'scenario-start') {
      running.add(event.id);
      show([]);
    } else if (event.type === 'result' && event.result.skipReason !== 'deselected') {
      running.delete(event.result.id);
      done++;
      show(event.result.skipReason === 'interrupted' ? [] : [resultLine(event.result, paint)]);
    } else if (event.type === 'run-end') {
      show(closingLines(event.report, paint, screen.columns || INDEX_COLUMNS), false);
    }
  };
}
