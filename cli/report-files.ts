import { closeSync, ftruncateSync, fstatSync, mkdirSync, openSync, writeFileSync } from 'node:fs';
import { dirname, resolve } from 'node:path';
import { describeFileError } from '../harness/input/text-file.js';
import { UsageError } from '../harness/model/outcomes.js';
import type { Reporter } from '../harness/model/report.js';
import { ExitCode } from '../harness/model/verdict.js';
import type { OptionValues } from '../harness/options/spec.js';
import { formats } from '../reports/formats.js';
import { terminalReporter } from '../reports/terminal.js';
import { printable, type Write } from '../reports/text.js';
import { reportOptions } from './common-options.js';

type Format = keyof typeof reportOptions;

/** Opens without emptying, so that an old report survives a later flag's mistake. */
function open(format: Format, file: string): number {
  try {
    mkdirSync(dirname(file), { recursive: true });
    return openSync(file, 'a');
  } catch (error) {
    throw new UsageError(`--${format}: cannot write ${file}: ${describeFileError(error)}`);
  }
}

function fileReporter(format: Format, file: string, descriptor: number): Reporter {
  if (fstatSync(descriptor).isFile()) ftruncateSync(descriptor);
  let failed = false;
  const write: Write = (text) => {
    try {
      if (!failed) writeFileSync(descriptor, text);
    } catch (error) {
      failed = true;
      console.error(printable(`kubeproof: cannot write ${file}: ${describeFileError(error)}`));
      process.exitCode = ExitCode.cannotJudge;
    }
  };
  const reporter = formats[format](write);
  return (event) => {
    reporter(event);
    if (event.type === 'run-end') closeSync(descriptor);
  };
}

/** The terminal report and those asked for. No report may overwrite another, or one of `inputs`. */
export function openReporters(values: OptionValues<typeof reportOptions>, inputs: string[] = []): Reporter[] {
  const wanted = (Object.keys(reportOptions) as Format[]).flatMap((format) => {
    const file = values[format];
    return file === undefined ? [] : [{ format, file: file === '/dev/stdout' ? '-' : file }];
  });
  const taken = new Map(
    inputs.filter((file) => file !== '-').map((file) => [resolve(file), 'an input of this run']),
  );
  for (const { format, file } of wanted) {
    const other = taken.get(resolve(file));
    if (other && file !== '/dev/null') {
      throw new UsageError(`--${format}: ${file === '-' ? 'standard output' : file} is already ${other}`);
    }
    taken.set(resolve(file), `taken by --${format}`);
  }
  const opened = wanted.map((report) => ({
    ...report,
    descriptor: report.file === '-' ? 1 : open(report.format, report.file),
  }));
  const usesStdout = wanted.some(({ file }) => file === '-');
  const screen = usesStdout ? process.stderr : process.stdout;
  return [
    terminalReporter(screen, {
      live: screen.isTTY && !(usesStdout && process.stdout.isTTY),
      env: process.env,
    }),
    ...opened.map(({ format, file, descriptor }) =>
      file === '-'
        ? formats[format]((text) => process.stdout.write(text))
        : fileReporter(format, file, descriptor),
    ),
  ];
}
