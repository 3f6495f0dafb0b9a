import type { Reporter } from '../harness/model/report.js';
import type { Result } from '../harness/model/result.js';
import { summaryLines, type Paint } from './summary.js';
import { counted, oneLine, type ReportOptions } from './text.js';

export interface Screen {
  write(text: string): unknown;
  isTTY?: boolean;
  columns?: number;
}

export interface TerminalOptions extends ReportOptions {
  /** Keeps a progress line at the bottom. */
  live: boolean;
  env: Record<string, string | undefined>;
}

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
const COLUMNS = { least: 60, most: 120 };

/** The pace of a run's first seconds says little. */
const SETTLING_MS = 3000;
/** Where no line can be kept at the bottom, as in a CI's log, the progress is printed this often. */
const LOGGED_EVERY_MS = 30_000;

function timeLeft(elapsedMs: number, begun: number, planned: number): string {
  if (elapsedMs < SETTLING_MS || begun === 0) return '';
  const seconds = Math.max(1, Math.round((elapsedMs / 1000 / begun) * (planned - begun)));
  return `about ${seconds < 120 ? `${seconds} s` : `${Math.round(seconds / 60)} min`} left `;
}

function painter(screen: Screen, env: TerminalOptions['env']): Paint {
  const wanted = env.FORCE_COLOR ? env.FORCE_COLOR !== '0' : screen.isTTY && env.TERM !== 'dumb';
  return wanted && !env.NO_COLOR ? (what, text) => `\x1b[${COLOURS[what]}m${text}\x1b[0m` : (_, text) => text;
}

function resultLine({ id, status, message }: Result, paint: Paint): string {
  const note =
    (status === 'pass' || status === 'skip') && message ? paint('skip', ` (${oneLine(message)})`) : '';
  return `${paint(status, status.padEnd(5))} ${oneLine(id)}${note}`;
}

export function terminalReporter(
  screen: Screen,
  { live: wantsLive, env, verbose = false }: TerminalOptions,
): Reporter {
  const paint = painter(screen, env);
  const live = wantsLive && env.TERM !== 'dumb';
  const wantsLog = !live && !verbose;
  /** Results come in order, and may wait long for an earlier one. So it is the beginnings that show the pace. */
  const begun = new Set<string>();
  let [planned, failed, startedAt, loggedAt] = [0, 0, 0, 0];
  const show = (lines: string[], withProgress = true): void => {
    const now = performance.now();
    const counts = `[${begun.size}/${planned}] ${failed > 0 ? `${failed} failed ` : ''}`;
    const progress = withProgress
      ? `${counts}${timeLeft(now - startedAt, begun.size, planned)}${[...begun].at(-1) ?? ''}`
      : '';
    const isDue = wantsLog && withProgress && now - loggedAt >= LOGGED_EVERY_MS;
    if (isDue) loggedAt = now;
    const text = [...lines, ...(isDue ? [progress] : [])].map((line) => `${line}\n`).join('');
    if (live) screen.write(`${CLEAR_LINE}${text}${progress.slice(0, (screen.columns || 80) - 1)}`);
    else if (text) screen.write(text);
  };
  return (event) => {
    if (event.type === 'target-start') {
      begun.clear();
      [failed, planned, startedAt, loggedAt] = [0, event.planned, performance.now(), performance.now()];
      if (planned > 0) show([`${oneLine(event.target.label)}: ${counted(planned, 'scenario')}`]);
    } else if (event.type === 'scenario-start') {
      begun.add(event.id);
      show([]);
    } else if (event.type === 'result' && event.result.skipReason !== 'deselected') {
      begun.add(event.result.id);
      if (event.result.status === 'fail') failed++;
      show(verbose && event.result.skipReason !== 'interrupted' ? [resultLine(event.result, paint)] : []);
    } else if (event.type === 'run-end') {
      const columns = Math.max(COLUMNS.least, Math.min(screen.columns || COLUMNS.most, COLUMNS.most));
      show(summaryLines(event.report, { paint, columns, verbose }), false);
    }
  };
}
