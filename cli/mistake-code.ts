import { ExitCode } from '../harness/model/verdict.js';

/** The exit code for wrong usage. `git bisect run` takes 2 for a bad commit, and stops at 128. */
export function mistakeCode([name, ...words]: string[]): number {
  return name === 'repro' && words.some((word) => /^--(bisect|find-fix)/.test(word))
    ? 128
    : ExitCode.cannotJudge;
}
