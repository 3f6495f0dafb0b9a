import { fstatSync, ftruncateSync, mkdirSync, openSync, statSync, writeFileSync } from 'node:fs';
import { dirname, resolve } from 'node:path';
import { describeFileError } from '../harness/input/text-file.js';
import { UsageError } from '../harness/model/outcomes.js';
import type { Reporter } from '../harness/model/report.js';
import { ExitCode } from '../harness/model/verdict.js';
import { formats, type Format } from '../reports/formats.js';
import { terminalReporter } from '../reports/terminal.js';
import { printable, type Write } from '../reports/text.js';

export type ReportFiles = Partial<Record<Format, string>>;

export interface Outputs {
  /** Where text for people goes: standard output, unless a report has taken it. */
  screen: NodeJS.WriteStream;
  files: { format: Format; write: Write }[];
}

/** Opens without emptying, so that an old report survives a later flag's mistake. */
function open(format: Format, file: string): number {
  try {
    mkdirSync(dirname(file), { recursive: true });
    return openSync(file, 'a');
  } catch (error) {
    throw new UsageError(`--${format}: cannot write ${file}: ${describeFileError(error)}`);
  }
}

function fileWriter(file: string, descriptor: number): Write {
  if (fstatSync(descriptor).isFile()) ftruncateSync(descriptor);
  let failed = false;
  return (text) => {
    try {
      if (!failed) writeFileSync(descriptor, text);
    } catch (error) {
      failed = true;
      console.error(printable(`kubeproof: cannot write ${file}: ${describeFileError(error)}`));
      process.exitCode = ExitCode.cannotJudge;
    }
  };
}

/** The same for every link to one file. */
function identityOf(file: string): string {
  try {
    const stats = statSync(file, { bigint: true });
    if (file !== '-' && stats.isFile()) return `${stats.dev}:${stats.ino}`;
  } catch {
    // It is yet to be made, or `open` will say what is wrong with it.
  }
  return resolve(file);
}

/** Opens the files that were asked for. None may overwrite another, or one of `inputs`. */
export function openOutputs(values: ReportFiles, inputs: string[] = []): Outputs {
  const wanted = (Object.keys(formats) as Format[]).flatMap((format) => {
    const file = values[format];
    if (file === '') throw new UsageError(`--${format}: the file's name is empty`);
    return file === undefined ? [] : [{ format, file: file === '/dev/stdout' ? '-' : file }];
  });
  const taken = new Map(
    inputs.filter((file) => file !== '-').map((file) => [identityOf(file), 'an input of this run']),
  );
  for (const { format, file } of wanted) {
    const other = taken.get(identityOf(file));
    if (other && file !== '/dev/null') {
      throw new UsageError(`--${format}: ${file === '-' ? 'standard output' : file} is already ${other}`);
    }
    taken.set(identityOf(file), `taken by --${format}`);
  }
  const descriptors = wanted.map(({ format, file }) => (file === '-' ? 1 : open(format, file)));
  const toStdout: Write = (text) => void process.stdout.write(text);
  return {
    screen: wanted.some(({ file }) => file === '-') ? process.stderr : process.stdout,
    files: wanted.map(({ format, file }, index) => ({
      format,
      write: file === '-' ? toStdout : fileWriter(file, descriptors[index]!),
    })),
  };
}

export function fileReporters({ files }: Outputs): Reporter[] {
  return files.map(({ format, write }) => formats[format](write));
}

export function screenReporter({ screen }: Outputs): Reporter {
  const sharesTerminal = screen === process.stderr && process.stdout.isTTY;
  return terminalReporter(screen, { live: screen.isTTY && !sharesTerminal, env: process.env });
}
