import { readTextFile } from '../input/text-file.js';
import { UsageError } from '../model/outcomes.js';
import type { Result } from '../model/result.js';

export interface KnownFailure {
  pattern: string;
  /** It depends on timing, so a pass does not show that it is fixed. */
  sometimes?: true;
  /** `file:line` */
  where: string;
}

/** One pattern a line, perhaps after the word `sometimes`. `#` starts a comment. */
export function readKnownFailures(file: string): KnownFailure[] {
  return readTextFile(file)
    .split('\n')
    .flatMap((line, index) => {
      const entry = line.replace(/#.*/, '').trim();
      const pattern = entry.replace(/^sometimes\s+/, '');
      const where = `${file}:${index + 1}`;
      if (/\s/.test(pattern)) {
        throw new UsageError(`${where}: '${pattern}' is more than one pattern. Put # before a comment`);
      }
      return pattern ? [{ pattern, where, ...(pattern !== entry && { sometimes: true as const }) }] : [];
    });
}

/** What `--strict` and `--known-failures` make of a result. */
export function judge(result: Result, strict: boolean, listed: boolean): Result {
  if (result.status === 'pass' && listed) {
    if (result.inEveryShard) return { ...result, listed: true };
    const message = 'It passes, but is listed as a known failure: take it off the list';
    return { ...result, message, unexpectedPass: true };
  }
  if (result.status !== 'fail' && result.status !== 'warn') return result;
  if (listed) return { ...result, status: 'known' };
  return strict ? { ...result, status: 'fail' } : result;
}
