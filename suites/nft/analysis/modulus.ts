// Compares the numbers that numgen or a hash can give with the keys of the map that they are looked up in.
import { elementsOf, numberOf, partsOf, resolved, type Expression } from '../syntax/expressions.js';
import type { Token } from '../syntax/tokens.js';
import type { Findings } from './findings.js';

/** From the first number to the last, both included. */
type Span = [number, number];

export interface Pick {
  token: Token;
  modulus: number;
  offset: number;
  /** Its place in a concatenated key. */
  part: number;
  /** A later rule takes the packets that find no key. */
  hasFallback: boolean;
}

interface Key {
  token: Token;
  span: Span;
}

const SHOWN_SPANS = 5;

const spanOf = ({ modulus, offset }: Pick): Span => [offset, offset + modulus - 1];
const describe = ([low, high]: Span): string => (low === high ? `${low}` : `${low}-${high}`);

function keyOf(expression: Expression): Key | undefined {
  const value = resolved(expression);
  const low = numberOf(value.kind === 'range' ? value.low : value);
  const high = value.kind === 'range' ? numberOf(value.high) : low;
  return low === undefined || high === undefined ? undefined : { token: expression.token, span: [low, high] };
}

/** The same numbers in the fewest spans, in order. A sound map of any size becomes one. */
function merged(spans: Span[]): Span[] {
  const result: Span[] = [];
  for (const span of spans.toSorted((a, b) => a[0] - b[0])) {
    const last = result.at(-1);
    if (last && span[0] <= last[1] + 1) last[1] = Math.max(last[1], span[1]);
    else result.push([...span]);
  }
  return result;
}

function gapsIn([first, last]: Span, covered: Span[]): Span[] {
  const gaps: Span[] = [];
  let next = first;
  for (const [low, high] of covered) {
    if (low > last) break;
    if (low > next) gaps.push([next, low - 1]);
    next = Math.max(next, high + 1);
  }
  return next > last ? gaps : [...gaps, [next, last]];
}

function listed(spans: Span[]): string {
  return spans.slice(0, SHOWN_SPANS).map(describe).join(', ') + (spans.length > SHOWN_SPANS ? ', …' : '');
}

function reportGaps(pick: Pick, gaps: Span[], others: string, findings: Findings): void {
  const missing = gaps.reduce((sum, [low, high]) => sum + high - low + 1, 0);
  const message =
    `${pick.token.text} with modulus ${pick.modulus} gives ${describe(spanOf(pick))}, but the map has no key for ` +
    `${listed(gaps)}${others && ` with ${others}`}: ${missing} in ${pick.modulus} lookups find nothing`;
  findings.add('modulus', pick.token, message);
}

/** `picks` are all the lookups in one map. */
export function checkModulus(picks: Pick[], contents: Expression[], findings: Findings): void {
  const pairs = contents.flatMap(elementsOf).filter((element) => element.kind === 'pair');
  const part = picks[0]?.part;
  if (part === undefined || picks.some((pick) => pick.part !== part)) return;
  // A map that only drops or accepts takes a sample of the packets, and means to let the rest go on.
  const samples = pairs.every(({ value }) => /^(drop|accept|return|continue)$/.test(value.token.text));
  const hasDefault = pairs.some(({ key }) => key.token.text === '*');

  const groups = new Map<string, Key[]>();
  for (const pair of pairs) {
    const parts = partsOf(pair.key);
    const key = parts[part] && keyOf(parts[part]);
    if (!key) {
      if (pair.key.token.text === '*') continue;
      return;
    }
    const others =
      parts.length === 1
        ? ''
        : parts
            .toSpliced(part, 1)
            .map((other) => resolved(other).token.text)
            .join(' . ');
    if (!groups.get(others)?.push(key)) groups.set(others, [key]);
  }

  const distinct = [
    ...new Map(picks.map((pick) => [`${describe(spanOf(pick))} ${pick.hasFallback}`, pick])).values(),
  ];
  const spans = merged(distinct.map(spanOf));
  for (const [others, keys] of groups) {
    for (const { token, span } of keys) {
      if (spans.some((given) => span[0] <= given[1] && span[1] >= given[0])) continue;
      const given = `${distinct[0]!.token.text} gives only ${listed(spans)}`;
      findings.add('modulus', token, `key ${describe(span)} is never chosen: ${given}`);
    }
    if (samples || hasDefault) continue;
    const covered = merged(keys.map(({ span }) => span));
    const lacking = distinct
      .map((pick) => ({ pick, gaps: gapsIn(spanOf(pick), covered) }))
      .filter(({ pick, gaps }) => gaps.length > 0 && !pick.hasFallback);
    // Where rules share a map, the rest of the key may tell them apart.
    if (others && lacking.length < distinct.length) continue;
    for (const { pick, gaps } of lacking) reportGaps(pick, gaps, others, findings);
  }
}
