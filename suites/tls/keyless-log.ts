import { Redactor } from '../../harness/runner/redactor.js';

/** Private keys go before the text is cut into lines, in which they could no longer be told. */
export function linesWithoutKeys(text: string): string[] {
  return new Redactor().text(text).split('\n').filter(Boolean);
}
