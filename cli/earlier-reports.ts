// The reports of earlier runs: how to know one, and how to keep it from passing for this run's.
import { closeSync, openSync, readFileSync, readlinkSync, readSync, realpathSync } from 'node:fs';
import { statSync, truncateSync, type BigIntStats } from 'node:fs';
import { basename, dirname, isAbsolute, join, resolve } from 'node:path';
import { VERDICTS } from '../harness/model/result.js';
import { orUndefined } from '../harness/support/or-undefined.js';
import { isRecord } from '../harness/support/records.js';
import { suites } from '../library/suites.js';
import type { Format } from '../reports/formats.js';

const HEAD_BYTES = 2 ** 20;
const LARGEST_JSON_BYTES = 256 * 2 ** 20;
const MOST_LINKS = 40;

const VERDICT = `(?:${VERDICTS.join('|')})`;
const FIRST_POINT = String.raw`(?:not )?ok 1 - (?:${suites.map(({ name }) => name).join('|')})/\S+: `;

/** An older version's TAP was streamed, so it may be cut off anywhere, or have only the problems of its run. */
const BEGINNINGS: Record<Format, RegExp> = {
  tap: new RegExp(
    String.raw`^TAP version 13\n(?:# .*\n)*(?:# kubeproof: |$|${FIRST_POINT}|not ok 1 - [^]*\n# ${VERDICT}: )`,
  ),
  junit: /^<\?xml .*\n<testsuites name="kubeproof"[^]*<property name="kubeproof"/,
  json: /^\s*\{[^]*"format"/,
  html: /^<!doctype html>\n[^]*\n<p class="dim">kubeproof /,
  markdown: new RegExp(`^## kubeproof: (?:${VERDICT}|two runs compared)\n`),
};

export const FORMATS = Object.keys(BEGINNINGS) as Format[];

/** Nothing, unless it is a plain file. */
export function statsOfFile(file: string): BigIntStats | undefined {
  const stats = orUndefined(() => statSync(file, { bigint: true }));
  return stats?.isFile() ? stats : undefined;
}

/** Where a path leads, even if nothing is there yet. It stops at an open descriptor, such as /dev/fd/3. */
export function destinationOf(file: string): { path: string; descriptor?: number } {
  let path = file;
  try {
    for (let links = 0; links < MOST_LINKS; links++) {
      path = join(realpathSync.native(dirname(path)), basename(path));
      const descriptor = new RegExp(String.raw`^/(?:dev|proc/${process.pid})/fd/(\d+)$`).exec(path)?.[1];
      if (descriptor) return { path, descriptor: Number(descriptor) };
      const next = readlinkSync(path);
      path = isAbsolute(next) ? next : `${dirname(path)}/${next}`;
    }
  } catch {
    // It is no link.
  }
  return { path: resolve(path) };
}

/** The same for every name of one file. */
export function identityOf(file: string): string {
  if (file === '-') return file;
  const stats = statsOfFile(file);
  return stats ? `${stats.dev}:${stats.ino}` : destinationOf(file).path;
}

/** Other steps write there too. `sudo` hides the variable, but not the runner's name for the file. */
export function isStepSummary(file: string): boolean {
  const summary = process.env.GITHUB_STEP_SUMMARY;
  if (summary && identityOf(summary) === identityOf(file)) return true;
  return /\/_runner_file_commands\/step_summary_[^/]+$/.test(file);
}

function headOf(file: string): string {
  const head = Buffer.allocUnsafe(HEAD_BYTES);
  const descriptor = openSync(file, 'r');
  try {
    return head.toString('utf8', 0, readSync(descriptor, head));
  } finally {
    closeSync(descriptor);
  }
}

/** `run` is the JSON report of one run, which nothing can make again. `other` is any other report of ours. */
export function reportIn(file: string, format: Format): 'run' | 'other' | undefined {
  try {
    const size = statsOfFile(file)?.size;
    if (!size || !BEGINNINGS[format].test(headOf(file))) return undefined;
    if (format !== 'json') return 'other';
    const saved: unknown = size <= LARGEST_JSON_BYTES && JSON.parse(readFileSync(file, 'utf8'));
    if (!isRecord(saved) || typeof saved.format !== 'number') return undefined;
    if (isRecord(saved.environment) && saved.environment.kubeproof && Array.isArray(saved.results))
      return saved.mergedFrom ? 'other' : 'run';
    return VERDICTS.some((verdict) => verdict === saved.after) && saved.changes ? 'other' : undefined;
  } catch {
    return undefined;
  }
}

/** The files that these words may name, as in `--rules=FILE`. */
export const filesNamedBy = (words: string[]): string[] =>
  words.flatMap((word) => [word, word.slice(word.indexOf('=') + 1)]).filter(statsOfFile);

/** Empties each file that holds a report of its format, unless it may be an input. */
export function emptyEarlierReports(files: Partial<Record<Format, string>>, inputs: string[]): void {
  const kept = new Set([...inputs, '/dev/stdin'].map(identityOf));
  for (const format of FORMATS) {
    const file = files[format];
    if (!file || file === '-' || kept.has(identityOf(file)) || isStepSummary(file)) continue;
    try {
      if (destinationOf(file).descriptor === undefined && reportIn(file, format)) truncateSync(file);
    } catch {
      // Opening it for this run's report will say what is wrong.
    }
  }
}
