/** The parts of a word such as `--name=value` or `-name`. A word that is no flag has an empty name. */
export function splitFlag(word: string): { isLong: boolean; name: string; value?: string } {
  const [, dashes, name = '', value] = /^(--?)([^=]+)(?:=(.*))?$/s.exec(word) ?? [];
  return { isLong: dashes === '--', name, value };
}
