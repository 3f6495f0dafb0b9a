import type { Plan, Settings } from '../model/suite.js';
import { FormIndex, SHORTEST_STRETCH, type Match } from './forms.js';
import { partsOf, secretsInCommand } from './parts.js';
import { privateKeysIn } from './private-keys.js';
import { lastAtMost, readingsOf, withoutSpans } from './readings.js';

export { REDACTED } from './readings.js';

/** The longest text that a report keeps in one field. */
const LONGEST_TEXT = 4000;

/** A shorter secret, or stretch of one, may be an ordinary word. Hiding it everywhere would garble every message. */
const SHORT_SECRET = 8;

/** The fields that hold our own fixed words, which a secret such as "pass" must not change. */
const FIXED_FIELDS = new Set([
  'id',
  'level',
  'impact',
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

const SCENARIO_ID = /^[a-z\d-]+(?:\/[a-z\d-]+){2,}$/;

/** The fields in which even the keys may be a target's text. */
const FREE_FIELDS = new Set(['input', 'output']);

/** Our own words within a text: the command, scenario IDs, the name of a secret, and the mark. */
const OWN_WORDS =
  /^kubeproof [a-z\d-]+|(?:--only|blocked by|the rule of) [a-z\d-]+\/[\w/*-]+|(?:holds|line with) the secret '[\w.-]+'|\[redacted\]/g;

function mustBeHidden({ stretch, reveals, isWhole, isEncoded, isWord }: Match): boolean {
  if (reveals >= SHORT_SECRET || (isWhole && (isWord || isEncoded))) return true;
  return reveals >= SHORTEST_STRETCH && (isEncoded || /[a-z]\d+[a-z]|[a-z][A-Z].*\d|\d.*[A-Z]/.test(stretch));
}

function outsideOwnWords(bytes: string, matches: Match[]): Match[] {
  const own = [...bytes.matchAll(OWN_WORDS)];
  const starts = [0, ...own.map(({ index }) => index)];
  const ends = [0, ...own.map(({ 0: words, index }) => index + words.length)];
  // A target may use our phrases too, so nothing but an ordinary word is spared in them.
  return matches.filter(
    ({ start, end, stretch }) => end > ends[lastAtMost(starts, start)]! || !/^[a-z-]{1,12}$/i.test(stretch),
  );
}

function shortened(text: string): string {
  const extra = text.length - LONGEST_TEXT;
  return extra > 0 ? `${text.slice(0, LONGEST_TEXT)}… (${extra} more characters)` : text;
}

function mapTexts(value: unknown, change: (text: string) => string, isFree = false): unknown {
  if (typeof value === 'string') return change(value);
  if (Array.isArray(value)) return value.map((item) => mapTexts(item, change, isFree));
  if (typeof value !== 'object' || value === null) return value;
  return Object.fromEntries(
    Object.entries(value).map(([key, item]) => [
      isFree && key.length >= SHORT_SECRET ? change(key) : key,
      mapTexts(item, change, isFree || FREE_FIELDS.has(key)),
    ]),
  );
}

/** Takes secrets out of all that is reported, then cuts long texts: in that order, so no half secret stays. */
export class Redactor {
  readonly #secrets = new Set<string>();
  #index?: FormIndex;

  add(secret: string): void {
    if (this.#secrets.has(secret)) return;
    // A line such as "}" tells nothing, and stands everywhere.
    const parts = partsOf(secret).filter(({ value }) => value.trim().length >= 3);
    for (const value of [secret, ...parts.map((part) => part.value)]) this.#secrets.add(value);
    this.#index = undefined;
  }

  addTarget({ command }: Settings, plan?: Plan): void {
    for (const secret of [...(plan?.secrets ?? []), ...secretsInCommand(command)]) this.add(secret);
  }

  text(text: string): string {
    const readings = readingsOf(text);
    const [{ bytes }] = readings;
    const matches = (this.#index ??= new FormIndex(this.#secrets)).find(readings, mustBeHidden);
    const spans = [
      ...privateKeysIn(readings),
      ...(matches.length > 0 ? outsideOwnWords(bytes, matches) : []),
    ];
    return spans.length > 0 ? withoutSpans(bytes, spans) : text;
  }

  /** A secret may run from one line into the next. Those lines become one. */
  #lines(lines: string[]): string[] {
    return lines.length > 0 ? this.text(lines.join('\n')).split('\n') : [];
  }

  /** A copy of any JSON, with no text cut short. */
  data<T>(value: T): T {
    return mapTexts(value, (text) => this.text(text)) as T;
  }

  /** A copy of a result, problem or description that is fit to report. */
  clean<T extends object>(record: T): T {
    const hide = (text: string): string => shortened(this.text(text));
    const entries = Object.entries(record).map(([key, value]) => {
      if (key === 'log' && Array.isArray(value)) return [key, this.#lines(value).map(shortened)];
      if (key === 'causes' && Array.isArray(value))
        return [key, value.map((cause: string) => (SCENARIO_ID.test(cause) ? cause : hide(cause)))];
      return [key, FIXED_FIELDS.has(key) ? value : mapTexts(value, hide)];
    });
    return Object.fromEntries(entries) as T;
  }
}
