// What a container runs when a program of this machine stands for its image.
import { basename, dirname, join } from 'node:path';
import { findProgram } from '../../harness/process/run-command.js';

/** Where a container finds the folder that holds the program, whatever its user and its mounts. */
export const PROGRAM_FOLDER = '/.kubeproof/image';

/**
 * The first word of a manifest's command is a path in an image that we do not have. It is taken for the file of that
 * name beside the program, or else for this machine's. `undefined` means that neither has one.
 */
export function locateCommand(word: string, program: string): string | undefined {
  const name = basename(word);
  return (
    findProgram(join(dirname(program), name)) ??
    findProgram(word.startsWith('/') ? word : name) ??
    findProgram(name)
  );
}

/** Where an image's entry point is an init such as tini, a manifest has no command, and its arguments begin with the program. */
export function withProgramInArgs(
  { command, args }: { command: string[]; args: string[] },
  program: string,
): { command: string[]; args: string[] } {
  const [first = '', ...rest] = args;
  const isProgram = command.length === 0 && /^\.?\//.test(first) && basename(first) === basename(program);
  return isProgram ? { command: [first], args: rest } : { command, args };
}

/** The paths by which a script in the command may call the program. `names` are the program's and the image's. */
export function pathsCalled(words: readonly string[], names: readonly string[]): string[] {
  const scripts = words.filter((_, index) => /^-\w*c$|^--$/.test(words[index - 1] ?? ''));
  const called = scripts.flatMap(
    (script) => script.match(/(?<=^|[\n;&|(]\s*|\b(?:exec|then|do|else) +)[\w./-]+/g) ?? [],
  );
  return [...new Set(called)]
    .filter((word) => names.includes(basename(word)))
    .map((word) => join(word.includes('/') ? '/' : '/usr/local/bin', word));
}
