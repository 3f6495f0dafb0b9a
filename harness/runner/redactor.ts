export const REDACTED = '[redacted]';

/** The longest text that a report keeps in one field. */
const LONGEST_TEXT = 4000;

/** A shorter secret is hidden only where it stands as a word, or it would garble every message. */
const SHORT_SECRET = 8;

/** The fields that hold our own fixed words, which a secret such as "pass" must not change. */
const FIXED_FIELDS = new Set([
  'id',
  'level',
  'title',
  'source',
  'status',
  'skipReason',
  'blockedBy',
  'rerunWith',
  'excusedBy',
  'label',
  'suite',
  'sandbox',
  'target',
]);

/** The forms in which programs print a secret. */
export function secretSpellings(secret: string): string[] {
  const bytes = Buffer.from(secret);
  const spellings = [
    secret,
    secret.trim(),
    JSON.stringify(secret).slice(1, -1),
    encodeURIComponent(bytes.toString()),
  ];
  // Logs are read line by line.
  spellings.push(...secret.split(/\r?\n/).filter((line) => line.length >= 2 * SHORT_SECRET));
  if (bytes.length >= SHORT_SECRET)
    spellings.push(bytes.toString('base64').replace(/=+$/, ''), bytes.toString('hex'));
  return [...new Set(spellings)].filter(Boolean);
}

const PRIVATE_KEY = /-----BEGIN [A-Z ]*PRIVATE KEY-----[^]*?(?:-----END [A-Z ]*PRIVATE KEY-----|$)/g;

/** Takes secrets out of all that is reported, then cuts long texts: in that order, so no half secret stays. */
export class Redactor {
  readonly #spellings = new Set<string>();
  #pattern?: RegExp;

  add(secret: string): void {
    for (const spelling of secretSpellings(secret)) this.#spellings.add(spelling);
    const alternatives = [...this.#spellings]
      .sort((a, b) => b.length - a.length)
      .map((spelling) => {
        const literal = spelling.replace(/[^\w]/g, '\\$&');
        return spelling.length < SHORT_SECRET ? `(?<![a-zA-Z0-9])${literal}(?![a-zA-Z0-9])` : literal;
      });
    if (alternatives.length > 0) this.#pattern = new RegExp(alternatives.join('|'), 'g');
  }

  text(text: string): string {
    const keyless = text.replace(PRIVATE_KEY, REDACTED);
    return this.#pattern ? keyless.replace(this.#pattern, REDACTED) : keyless;
  }

  /** A copy of a result, problem or description that is fit to report. */
  clean<T extends object>(record: T): T {
    const entries = Object.entries(record).map(([key, value]) => [
      key,
      FIXED_FIELDS.has(key) ? value : this.#value(value),
    ]);
    return Object.fromEntries(entries) as T;
  }

  #value(value: unknown): unknown {
    if (typeof value === 'string') {
      const text = this.text(value);
      const extra = text.length - LONGEST_TEXT;
      return extra > 0 ? `${text.slice(0, LONGEST_TEXT)}… (${extra} more characters)` : text;
    }
    if (Array.isArray(value)) return value.map((item) => this.#value(item));
    if (typeof value !== 'object' || value === null) return value;
    return Object.fromEntries(
      Object.entries(value).map(([key, item]) => [
        key.length > SHORT_SECRET ? this.text(key) : key,
        this.#value(item),
      ]),
    );
  }
}
