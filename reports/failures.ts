// The order and the grouping of failures, which all formats share.
import type { Report } from '../harness/model/report.js';
import { RATINGS, ratingOf, type Result } from '../harness/model/result.js';
import { counted } from './text.js';

const KINDS = ['error', 'new', 'stale', 'known'] as const;

/** Results with one cause. */
export interface Entry {
  kind: (typeof KINDS)[number];
  title: string;
  /** The first of `results`, which is shown for all of them. */
  worst: Result;
  results: Result[];
  /** The scenarios that could not run because of it. */
  blocked: Result[];
}

/** The status, or `stale` for a known failure that passes. */
export const statusWord = ({ status, unexpectedPass }: Result): string => (unexpectedPass ? 'stale' : status);

export function kindOf({ status, unexpectedPass }: Result): Entry['kind'] | undefined {
  if (unexpectedPass) return 'stale';
  if (status === 'fail' || status === 'warn') return 'new';
  return status === 'error' || status === 'known' ? status : undefined;
}

type Ranked = Partial<Pick<Result, 'impact' | 'status'>>;

/** The worst impact first, and within one impact the warnings last. */
export const byImpact = (a: Ranked, b: Ranked): number =>
  RATINGS.indexOf(ratingOf(a)) - RATINGS.indexOf(ratingOf(b)) ||
  Number(a.status === 'warn') - Number(b.status === 'warn');

/** Errors, new failures, stale and known ones. Passes and skips follow in the order that they had. */
export function worstFirst(results: Result[]): Result[] {
  return [
    ...KINDS.flatMap((kind) => results.filter((result) => kindOf(result) === kind).toSorted(byImpact)),
    ...results.filter((result) => !kindOf(result)),
  ];
}

export function groupedBy<Item>(items: Item[], keyOf: (item: Item) => string): Map<string, Item[]> {
  const groups = new Map<string, Item[]>();
  for (const item of items) {
    const key = keyOf(item);
    if (!groups.get(key)?.push(item)) groups.set(key, [item]);
  }
  return groups;
}

function causeOf(result: Result): string {
  const { target, id, group, message } = result;
  const kind = kindOf(result);
  return JSON.stringify([target, kind, kind === 'error' ? message : (group ?? [id])]);
}

function titleOf([{ id, status, title, group = '' }, ...others]: [Result, ...Result[]]): string {
  if (others.length === 0) return title;
  if (status === 'error') return `The same error in ${others.length + 1} scenarios`;
  return `${group.replace(/^[a-z]/, (first) => first.toUpperCase())}, in ${others.length + 1} ${id.startsWith('csi/') ? 'calls' : 'scenarios'}`;
}

/** All that needs attention, worst first. */
export function entriesOf({ results: all }: Report): Entry[] {
  const blocked = groupedBy(all, ({ target, blockedBy = '' }) => `${target}\n${blockedBy}`);
  return [...groupedBy(worstFirst(all).filter(kindOf), causeOf).values()].map((results) => ({
    kind: kindOf(results[0]!)!,
    title: titleOf(results as [Result]),
    worst: results[0]!,
    results,
    blocked: results.flatMap(({ target, id }) => blocked.get(`${target}\n${id}`) ?? []),
  }));
}

export const resultsIn = (entries: Entry[]): Result[] => entries.flatMap(({ results }) => results);

export const idsOf = (results: Result[]): string => [...new Set(results.map(({ id }) => id))].join(', ');

/** The entries to show, and those to fold away. A spec-only one is shown if it is the only entry, as in a rerun. */
export function folded(entries: Entry[]): Record<'shown' | 'specOnly' | 'known', Entry[]> {
  const isSpecOnly = ({ kind, worst }: Entry): boolean =>
    kind === 'new' && worst.impact === 'spec-only' && entries.length > 1;
  return {
    shown: entries.filter((entry) => entry.kind !== 'known' && !isSpecOnly(entry)),
    specOnly: entries.filter(isSpecOnly),
    known: entries.filter(({ kind }) => kind === 'known'),
  };
}

export const SPEC_ONLY = 'Kubernetes never sends such a request, or never reads the answer';

export const describeSpecOnly = (entries: Entry[]): string =>
  `${counted(resultsIn(entries).length, 'spec-only failure')}: ${SPEC_ONLY}`;
