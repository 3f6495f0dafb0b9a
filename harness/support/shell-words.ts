import { UsageError } from '../model/outcomes.js';

/** A command as a person would paste it into a POSIX shell. */
export function quoteCommand(words: readonly string[]): string {
  return words
    .map((word) => (/^[\w@%+=:,./-]+$/.test(word) ? word : `'${word.replaceAll("'", `'\\''`)}'`))
    .join(' ');
}

/** Splits at spaces, with a shell's quotes and backslashes but none of its expansions. */
export function splitCommand(line: string): string[] {
  const words: string[] = [];
  const rest = line.replace(/(?:[^\s'"\\]|\\.|'[^']*'|"(?:[^"\\]|\\.)*")+/gs, (word) => {
    words.push(
      word.replace(
        /\\(.)|'([^']*)'|"((?:[^"\\]|\\.)*)"/gs,
        (_, escaped?: string, single?: string, double?: string) =>
          escaped ?? single ?? double?.replace(/\\(["\\$`])/g, '$1') ?? '',
      ),
    );
    return '';
  });
  if (rest.trim() !== '') throw new UsageError(`the command has a quote that is never closed: ${line}`);
  return words;
}
