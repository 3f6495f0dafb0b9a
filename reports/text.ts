// Text for people, shared by the formats. Whatever a target wrote goes through `printable`.
import type { Report, Table, Target } from '../harness/model/report.js';
import { isFailure, type Finding, type Json, type Result, type Step } from '../harness/model/result.js';
import { formatDuration } from '../harness/options/units.js';

export interface ReportOptions {
  /** Lists passes and skips, and folds and cuts nothing. */
  verbose?: boolean;
}

const LONGEST_PAYLOAD = 600;

export const NOT_RATED = 'not rated';

/** Controls, direction overrides, line separators, lone surrogates, and what XML forbids. */
const UNPRINTABLE = /[^\P{Cc}\n\t]|[\p{Cs}\p{Bidi_Control}\u2028\u2029\ufffe\uffff]/gu;

/** One character of each mark by which a CI system finds a command in a job's output or in a JUnit file. */
const CI_COMMAND = new RegExp(
  [
    // GitHub's ::error::, but neither std::vector nor the address ::ffff:0:0.
    String.raw`:(?<!\w:)(?=:[a-z])(?!:[\da-f]{1,4}(?![\w-]))`,
    // GitHub's ##[error], and Azure's ##vso[task.complete].
    String.raw`#(?=#[a-z]{0,10}\[)`,
    // GitLab's section_start:1:name.
    String.raw`:(?<=section_(?:start|end):)`,
    // Jenkins' [[ATTACHMENT|file]].
    String.raw`\[(?=\[[a-z]{1,20}\|)`,
  ].join('|'),
  'gi',
);

const asEscape = (code: number): string =>
  code > 0xff ? `\\u${code.toString(16)}` : `\\x${code.toString(16).padStart(2, '0')}`;

/** Spells out every character that a terminal, a parser or a CI system could take for more than text. */
export function printable(text: string, spell = asEscape): string {
  const spelt = (character: string): string => spell(character.charCodeAt(0));
  return text.replace(CI_COMMAND, spelt).replace(UNPRINTABLE, spelt);
}

export function oneLine(text: string): string {
  return printable(text).replaceAll('\n', '\\n').replaceAll('\t', ' ');
}

export function alignColumns(rows: string[][]): string[] {
  const cells = rows.map((row) => row.map(oneLine));
  const widths: number[] = [];
  for (const row of cells)
    row.forEach((cell, column) => (widths[column] = Math.max(widths[column] ?? 0, cell.length)));
  return cells.map((row) =>
    row
      .map((cell, column) => cell.padEnd(widths[column]!))
      .join('  ')
      .trimEnd(),
  );
}

export function tableLines({ title, columns, rows }: Table): string[] {
  return [oneLine(title), ...alignColumns([columns, ...rows]).map((line) => `  ${line}`)];
}

export const counted = (count: number, one: string, several = `${one}s`): string =>
  `${count} ${count === 1 ? one : several}`;

export const asText = (value: Json): string => (typeof value === 'string' ? value : JSON.stringify(value));

export function factText(value: Json): string {
  return (Array.isArray(value) ? value : [value]).map(asText).join(', ') || 'none';
}

export function clipped(text: string, longest: number): string {
  // Half of a surrogate pair is no character.
  return text.length > longest ? `${text.slice(0, longest).replace(/\p{Cs}$/u, '')}…` : text;
}

function payload(value: Json | undefined): string {
  return value === undefined ? '' : ` ${clipped(asText(value), LONGEST_PAYLOAD)}`;
}

export function describeStep({ atMs, action, input, outcome, output }: Step): string {
  const answer =
    outcome === undefined && output === undefined ? '' : ` ->${payload(outcome)}${payload(output)}`;
  return `+${atMs}ms ${action}${payload(input)}${answer}`;
}

export function describeFinding({ file, line, column, message, fingerprint, known }: Finding): string {
  const place = [file, line, column].filter((part) => part !== undefined).join(':');
  const pin = fingerprint === undefined ? '' : ` [@${fingerprint}${known ? ', known' : ''}]`;
  return `${place && `${place}: `}${message}${pin}`;
}

function section(name: string, lines: string[], last: number): string[] {
  if (lines.length === 0 || last === 0) return [];
  const heading = lines.length > last ? `${name}, the last ${last} of ${lines.length}` : name;
  return [`${heading}:`, ...lines.slice(-last).map((line) => `  ${line}`)];
}

/** How many of each to show. The default is all. */
export type Limits = Partial<Record<'steps' | 'findings' | 'log', number>>;

/** What a failure has to show beside its message. */
export function detailLines(result: Result, limits: Limits = {}): string[] {
  const { message, expected, seen, findings = [], steps = [], log = [] } = result;
  const unsaid = (label: string, text?: string): string[] =>
    text === undefined || message.includes(text) ? [] : [`${label}: ${text}`];
  const places = findings.slice(0, limits.findings).map(describeFinding);
  return [
    ...unsaid('expected', expected),
    ...unsaid('seen', seen),
    ...section('steps', steps.map(describeStep), limits.steps ?? Infinity),
    ...places,
    ...(places.length < findings.length ? [`and ${findings.length - places.length} more`] : []),
    ...section('log', log, limits.log ?? Infinity),
  ].map(oneLine);
}

/** An error or a pass has its scenario's impact too, but that harm was not seen. */
export function costOf(result: Result): Partial<Record<'impact' | 'consequence' | 'advice', string>> {
  const { impact = NOT_RATED, consequence, advice } = result;
  return isFailure(result) ? { impact, consequence, advice } : {};
}

/** All that is known of a failure, one printable line each. */
export function evidenceLines(result: Result, limits?: Limits): string[] {
  const { message, source, rerun } = result;
  const labelled = (fields: Record<string, string | undefined>): string[] =>
    Object.entries(fields).flatMap(([label, text]) =>
      text === undefined ? [] : oneLine(`${label}: ${text}`),
    );
  return [
    oneLine(message),
    ...labelled(costOf(result)),
    ...detailLines(result, limits),
    ...labelled({ rule: `${source.title}, ${source.url}`, rerun }),
  ];
}

export function describeTarget({ label, name, version }: Target): string {
  return oneLine(name ? `${label}: ${[name, version].filter(Boolean).join(' ')}` : label);
}

/** What a run made, and what else its user has to know. */
export function notesOf({ made = {}, notes = [] }: Target): string[] {
  const counts = Object.entries(made).map(([kind, count]) => counted(count, kind.replace(/s$/, '')));
  return [...(counts.length > 0 ? [`The run made ${counts.join(' and ')}.`] : []), ...notes];
}

export function describeTotals({ summary, results, durationMs }: Report): string {
  const { pass, fail, warn, known, skip, error } = summary;
  const stale = results.filter(({ unexpectedPass }) => unexpectedPass).length;
  const rest = Object.entries({ warned: warn, known, skipped: skip, 'in error': error })
    .filter(([, count]) => count > 0)
    .map(([word, count]) => `, ${count} ${word}`);
  // These fail the run, and so the totals must not read as if all were well.
  const listed = stale > 0 ? ` (${stale} of the passes listed as known to fail)` : '';
  return `${pass} passed, ${fail} failed${rest.join('')} in ${formatDuration(durationMs)}${listed}`;
}
