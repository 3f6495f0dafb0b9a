// What several formats say about a run, apart from its failures.
import type { Environment, Report, Table } from '../harness/model/report.js';
import { STATUSES } from '../harness/model/result.js';
import { wasLeftOut } from '../harness/model/verdict.js';
import { groupedBy } from './failures.js';
import { counted } from './text.js';

/** A saved report can come from anyone, so no other kind of address becomes a link. */
export const isWebAddress = (url: string): boolean => /^https?:\/\/[\w.~:/?#@!$&*+,;=%-]+$/.test(url);

export function explainVerdict({ verdict, summary, results, problems, shard }: Report): string {
  const gaps = [
    counted(results.filter(wasLeftOut).length, 'scenario was not run', 'scenarios were not run'),
    counted(summary.known, 'failure is known', 'failures are known'),
    counted(summary.error, 'scenario ended in an error', 'scenarios ended in an error'),
    counted(problems.length, 'problem affects the run', 'problems affect the run'),
  ].filter((gap) => !gap.startsWith('0 '));
  const sentence = {
    conformant: 'Every scenario that applies was run, and none failed.',
    partial: `Nothing new failed, but ${gaps.join(', and ')}.`,
    nonconformant:
      summary.fail > 0
        ? `${counted(summary.fail, 'rule is', 'rules are')} broken.`
        : 'The target crashed or hung outside any scenario.',
  }[verdict];
  return shard ? `${sentence} This is shard ${shard.index} of ${shard.count}.` : sentence;
}

export function describeMachine({ platform, kernel, arch, node, root }: Environment): string {
  return `${platform} ${kernel} ${arch}, Node ${node}, ${root ? 'as root' : 'as an ordinary user'}`;
}

export function coverageTable({ targets, results }: Report): Table {
  const rows = targets.map(({ label, name = '', version = '' }) => {
    const own = results.filter(({ target }) => target === label);
    const counts = STATUSES.map((wanted) => own.filter(({ status }) => status === wanted).length);
    return [label, name, version, ...counts.map(String)];
  });
  return { title: '', columns: ['target', 'name', 'version', ...STATUSES], rows };
}

/** The skips that leave the verdict incomplete, by their reason. All that are blocked make one row. */
export function notCheckedTable({ results }: Report): Table {
  const gaps = results.filter(wasLeftOut);
  const blocked = `blocked by ${[...new Set(gaps.flatMap(({ blockedBy }) => blockedBy ?? []))].join(', ')}`;
  const rows = [...groupedBy(gaps, ({ blockedBy, message }) => (blockedBy ? blocked : message))]
    .toSorted(([, a], [, b]) => b.length - a.length)
    .map(([why, own]) => [String(own.length), why]);
  return { title: 'Not checked', columns: ['scenarios', 'why'], rows };
}
