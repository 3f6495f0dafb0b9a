/** Splits `a,b` at the commas that stand outside braces. */
export function splitPatterns(values: readonly string[] = []): string[] {
  return values.flatMap((value) => value.match(/(?:\{[^}]*\}|[^,\s])+/g) ?? [value]);
}

const TRANSLATIONS: Record<string, string> = { '?': '.', '{': '(?:', '}': ')', ',': '|' };

/** `*` is any text, slashes too; `?` is one character; `{a,b}` is either. A pattern also takes in all below it. */
export function patternMatcher(pattern: string): (id: string) => boolean {
  const balanced = /^(?:[^{}]|\{[^{}]*\})*$/.test(pattern);
  const source = pattern.replace(/\/$/, '').replace(/\*\*\/|\*+|[^\w/-]/g, (token) => {
    if (token.startsWith('*')) return '.*';
    return (balanced && TRANSLATIONS[token]) || `\\${token}`;
  });
  const expression = new RegExp(`^(?:${source})(?:/|$)`);
  return (id) => expression.test(id);
}

export function anyPatternMatcher(patterns: readonly string[]): (id: string) => boolean {
  const matchers = patterns.map(patternMatcher);
  return (id) => matchers.some((matches) => matches(id));
}
