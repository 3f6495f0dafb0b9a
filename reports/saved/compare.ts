import type { Report, Table } from '../../harness/model/report.js';
import {
  isFailure,
  type Finding,
  type Impact,
  type Result,
  type Status,
  type Verdict,
} from '../../harness/model/result.js';
import { wasLeftOut } from '../../harness/model/verdict.js';
import { byImpact } from '../failures.js';
import { block, markdownTable } from '../markdown.js';
import { describeFinding, oneLine, tableLines } from '../text.js';

const KINDS = ['regressed', 'no-longer-run', 'fixed', 'changed', 'new'] as const;
const SHOWN_FINDINGS = 10;

export interface Change {
  kind: (typeof KINDS)[number];
  id: string;
  target?: string;
  impact?: Impact;
  /** Left out where that run has no such scenario. */
  before?: Status;
  after?: Status;
  message: string;
  /** It had a verdict, still applies and was selected, but has none now. */
  lost?: true;
  /** Where it fails in both runs: the findings that only the later one has, and those that only the earlier one has. */
  newFindings?: Finding[];
  goneFindings?: Finding[];
}

export interface Comparison {
  format: 1;
  before: Verdict;
  after: Verdict;
  changes: Change[];
}

const hasVerdict = (result?: Result): result is Result =>
  result?.status === 'pass' || (result !== undefined && isFailure(result));

function kindOf(before?: Result, after?: Result): Change['kind'] {
  if (!hasVerdict(after)) return hasVerdict(before) ? 'no-longer-run' : 'changed';
  const failedBefore = before !== undefined && isFailure(before);
  if (isFailure(after)) return failedBefore ? 'changed' : 'regressed';
  if (failedBefore) return 'fixed';
  return before ? 'changed' : 'new';
}

/** The findings of `one` that `other` has no counterpart for. */
function onlyIn(one: Finding[], other: Finding[], nameOf: (finding: Finding) => string): Finding[] {
  const left = new Map<string, number>();
  for (const name of other.map(nameOf)) left.set(name, (left.get(name) ?? 0) + 1);
  return one.filter((finding) => {
    const count = left.get(nameOf(finding)) ?? 0;
    left.set(nameOf(finding), count - 1);
    return count <= 0;
  });
}

/** A finding without a fingerprint may be worded differently in each run, so it is never taken for a new one. */
function changedFindings(before?: Result, after?: Result): Pick<Change, 'newFindings' | 'goneFindings'> {
  if (!before || !after || !isFailure(before) || !isFailure(after)) return {};
  const hasFingerprint = ({ fingerprint }: Finding): boolean => fingerprint !== undefined;
  const later = after.findings?.filter(hasFingerprint) ?? [];
  if (later.length === 0) return {};
  // A report from before there were fingerprints has the words alone, and those of a lone finding in its message.
  const earlier = before.findings ?? later.filter(({ message }) => before.message.includes(message));
  const isOld = !earlier.some(hasFingerprint);
  const nameOf = ({ fingerprint = '', message }: Finding): string => (isOld ? message : fingerprint);
  const [added, gone] = [onlyIn(later, earlier, nameOf), onlyIn(earlier.filter(nameOf), later, nameOf)];
  return { ...(added.length > 0 && { newFindings: added }), ...(gone.length > 0 && { goneFindings: gone }) };
}

/** Pairs results by target and ID, or by ID alone where each run has one target. */
export function compareReports(earlier: Report, later: Report): Comparison {
  const single = earlier.targets.length === 1 && later.targets.length === 1;
  const byKey = ({ results }: Report): Map<string, Result> =>
    new Map(results.map((result) => [single ? result.id : `${result.target} ${result.id}`, result]));
  const [olds, news] = [byKey(earlier), byKey(later)];
  const changes = [...new Map([...olds, ...news])].flatMap(([key, { id, target }]): Change[] => {
    const [before, after] = [olds.get(key), news.get(key)];
    const findings = changedFindings(before, after);
    if (before?.status === after?.status && !findings.newFindings && !findings.goneFindings) return [];
    const message = after?.message ?? '';
    const change: Change = {
      kind: findings.newFindings ? 'regressed' : kindOf(before, after),
      id,
      target,
      // A failure may cost more than its scenario says.
      impact:
        [after, before].find((result) => result?.impact && isFailure(result))?.impact ??
        after?.impact ??
        before?.impact,
      before: before?.status,
      after: after?.status,
      message,
      ...findings,
    };
    const isLost = hasVerdict(before) && after && wasLeftOut(after) && after.skipReason !== 'deselected';
    return [isLost ? { ...change, lost: true } : change];
  });
  const sorted = KINDS.flatMap((wanted) =>
    changes
      .filter(({ kind }) => kind === wanted)
      .toSorted((a, b) => byImpact({ ...a, status: a.after }, { ...b, status: b.after })),
  );
  return { format: 1, before: earlier.verdict, after: later.verdict, changes: sorted };
}

function tableOf({ changes }: Comparison): Table {
  const rows = changes.map(({ kind, id, target = '', before = '-', after = '-', impact = '-' }) => [
    kind,
    id,
    target,
    before,
    after,
    impact,
  ]);
  return { title: 'Changes', columns: ['change', 'scenario', 'target', 'before', 'after', 'impact'], rows };
}

function summaryOf({ before, after, changes }: Comparison): string {
  const counts = KINDS.flatMap((wanted) => {
    const count = changes.filter(({ kind }) => kind === wanted).length;
    return count > 0 ? `${count} ${wanted.replaceAll('-', ' ')}` : [];
  });
  return `${before} before, ${after} after: ${counts.join(', ') || 'no scenario changed'}`;
}

function findingLines({ changes }: Comparison): string[] {
  return changes.flatMap(({ id, newFindings = [], goneFindings = [] }) =>
    Object.entries({ 'New in': newFindings, 'Gone from': goneFindings }).flatMap(([label, findings]) => {
      const shown = findings.slice(0, SHOWN_FINDINGS).map(describeFinding);
      if (findings.length > shown.length) shown.push(`and ${findings.length - shown.length} more`);
      return shown.length > 0 ? [`${label} ${id}:`, ...shown.map((line) => `  ${line}`)] : [];
    }),
  );
}

export function comparisonText(comparison: Comparison): string {
  const table = comparison.changes.length > 0 ? tableLines(tableOf(comparison)) : [];
  const paragraphs = [table, findingLines(comparison).map(oneLine), [summaryOf(comparison)]];
  return `${paragraphs
    .map((lines) => lines.join('\n'))
    .filter(Boolean)
    .join('\n\n')}\n`;
}

export function comparisonMarkdown(comparison: Comparison): string {
  const findings = findingLines(comparison);
  const paragraphs = [
    '## kubeproof: two runs compared',
    summaryOf(comparison),
    ...markdownTable(tableOf(comparison)),
    ...(findings.length > 0 ? [block(findings)] : []),
  ];
  return `${paragraphs.join('\n\n')}\n`;
}
