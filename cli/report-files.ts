import { closeSync, fchmodSync, fchownSync, ftruncateSync, openSync, renameSync, rmSync } from 'node:fs';
import { statSync, writeFileSync, writeSync } from 'node:fs';
import { basename, dirname, join } from 'node:path';
import { describeFileError } from '../harness/input/text-file.js';
import { errnoOf, UsageError } from '../harness/model/outcomes.js';
import type { Report, Reporter } from '../harness/model/report.js';
import { ExitCode } from '../harness/model/verdict.js';
import { makeFolders } from '../harness/support/folders.js';
import { renderAnnotations } from '../reports/annotations.js';
import { formats, type Format } from '../reports/formats.js';
import { terminalReporter } from '../reports/terminal.js';
import { printable, type ReportOptions } from '../reports/text.js';
import {
  destinationOf,
  FORMATS,
  identityOf,
  isStepSummary,
  reportIn,
  statsOfFile,
} from './earlier-reports.js';
import { pathInRepository, stepSummaryFile } from './github.js';

export type ReportFiles = Partial<Record<Format, string>>;

type Write = (text: string) => void;

export interface Outputs extends ReportOptions {
  /** Where text for people goes: standard output, unless a report has taken it. */
  screen: NodeJS.WriteStream;
  /** Each is written in one call. */
  files: { format: Format; write: Write }[];
  /** Whether the screen also gets GitHub's annotations. */
  github?: boolean;
}

/** A file that is mounted, or is another's, or lies in a folder that we cannot write, can only be filled. */
const NOT_REPLACEABLE = ['EBUSY', 'EXDEV', 'EPERM', 'EACCES', 'EROFS', 'EINVAL', 'ENAMETOOLONG'];

/** The name is always the same, so the next run removes a draft that a kill has left. */
const draftOf = (path: string): string => join(dirname(path), `.${basename(path)}.kubeproof-draft`);

function replace(path: string, text: string): void {
  const old = statSync(path, { throwIfNoEntry: false });
  const draft = draftOf(path);
  rmSync(draft, { force: true });
  const descriptor = openSync(draft, 'wx', old?.mode);
  try {
    if (old) {
      fchownSync(descriptor, old.uid, old.gid);
      fchmodSync(descriptor, old.mode);
    }
    writeFileSync(descriptor, text);
    renameSync(draft, path);
  } finally {
    closeSync(descriptor);
    rmSync(draft, { force: true });
  }
}

function writeWhole(path: string, text: string): void {
  try {
    // A new file would part from the other hard links.
    if ((statsOfFile(path)?.nlink ?? 1) <= 1) return replace(path, text);
  } catch (error) {
    if (!NOT_REPLACEABLE.includes(errnoOf(error) ?? '')) throw error;
  }
  try {
    writeFileSync(path, text);
  } catch (error) {
    writeFileSync(path, '');
    throw error;
  }
}

/** Others write there too, so a report is added and nothing is replaced. */
const isShared = (file: string): boolean =>
  destinationOf(file).descriptor !== undefined || isStepSummary(file);

function refuseOthersFile(format: Format, file: string): void {
  if (statsOfFile(file)?.size && !isShared(file) && !reportIn(file, format))
    throw new Error(
      `it holds something other than an earlier report of --${format}. Remove it, or name another file`,
    );
}

function open(format: Format, file: string): Write {
  makeFolders(dirname(file));
  const { path, descriptor: inherited } = destinationOf(file);
  const old = statSync(file, { throwIfNoEntry: false });
  const descriptor = inherited !== undefined && old?.isFile() ? inherited : openSync(file, 'a');
  const append: Write = (text) => writeFileSync(descriptor, text);
  // This fails if the descriptor is open only for reading.
  if (descriptor === inherited) writeSync(descriptor, '');
  if (isShared(file) || (old && !old.isFile())) return append;
  ftruncateSync(descriptor);
  closeSync(descriptor);
  if (!old) rmSync(path);
  return (text) => {
    // Something may have been saved there during the run.
    refuseOthersFile(format, path);
    writeWhole(path, text);
  };
}

/** A report that cannot be written does not stop the run, or the other reports. */
function printingErrors(file: string, write: Write): Write {
  return (text) => {
    try {
      write(text);
    } catch (error) {
      console.error(printable(`kubeproof: cannot write ${file}: ${describeFileError(error)}`));
      process.exitCode = ExitCode.cannotJudge;
    }
  };
}

function orUsageError<T>(format: Format, file: string, work: (format: Format, file: string) => T): T {
  try {
    return work(format, file);
  } catch (error) {
    throw new UsageError(`--${format}: cannot write ${file}: ${describeFileError(error)}`);
  }
}

/** Opens the files that were asked for. A report replaces only its like, and never one of `inputs`. */
export function openOutputs(
  values: ReportFiles & Pick<Outputs, 'verbose' | 'github'>,
  inputs: string[] = [],
): Outputs {
  const wanted = FORMATS.flatMap((format) => {
    const file = values[format];
    if (file === '') throw new UsageError(`--${format}: the file's name is empty`);
    return file === undefined ? [] : [{ format, file: destinationOf(file).descriptor === 1 ? '-' : file }];
  });
  if (values.github && !wanted.some(({ format, file }) => format === 'markdown' && isStepSummary(file)))
    wanted.push({ format: 'markdown', file: stepSummaryFile() });
  const read = [...inputs.filter((file) => file !== '-'), '/dev/stdin'];
  const taken = new Map(read.map((file) => [identityOf(file), 'an input of this run']));
  for (const { format, file } of wanted) {
    const other = taken.get(identityOf(file));
    if (other && file !== '/dev/null') {
      throw new UsageError(`--${format}: ${file === '-' ? 'standard output' : file} is already ${other}`);
    }
    taken.set(identityOf(file), `taken by --${format}`);
    if (file !== '-') orUsageError(format, file, refuseOthersFile);
  }
  const toStdout: Write = (text) => void process.stdout.write(text);
  return {
    verbose: values.verbose,
    github: values.github,
    screen: wanted.some(({ file }) => file === '-') ? process.stderr : process.stdout,
    files: wanted.map(({ format, file }) => ({
      format,
      write: file === '-' ? toStdout : printingErrors(file, orUsageError(format, file, open)),
    })),
  };
}

export function writeReports(report: Report, { files, verbose, github, screen }: Outputs): void {
  for (const { format, write } of files) write(formats[format](report, { verbose }));
  if (github) screen.write(renderAnnotations(report, pathInRepository));
}

export function screenReporter({ screen, verbose }: Outputs): Reporter {
  const sharesTerminal = screen === process.stderr && process.stdout.isTTY;
  return terminalReporter(screen, { live: screen.isTTY && !sharesTerminal, env: process.env, verbose });
}
