// The `{name}`s in the arguments of a command that the user gives.
import { UsageError } from '../model/outcomes.js';
import { didYouMean } from '../support/nearest.js';

/** Replaces each `{name}` in the arguments that has a value. Other braces stay. */
export function fillPlaceholders(command: readonly string[], values: Record<string, string>): string[] {
  return command.map((word) =>
    word.replace(/\{([\w-]+)\}/g, (whole, name: string) =>
      Object.hasOwn(values, name) ? values[name]! : whole,
    ),
  );
}

/** Refuses a misspelt name. Only an argument that is all placeholder is judged: a script may hold braces of its own. */
export function checkPlaceholders(command: readonly string[], known: readonly string[]): void {
  for (const word of command) {
    const name = /^(?:-[\w-]+=)?(?:unix:\/\/)?\{([\w-]+)\}(?:\/|$)/.exec(word)?.[1];
    if (name !== undefined && !known.includes(name))
      throw new UsageError(`{${name}} is not one of {${known.join('}, {')}}.${didYouMean(name, known)}`);
  }
}
