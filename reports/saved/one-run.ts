// Whether shards add up to one run of one target.
import { UsageError } from '../../harness/model/outcomes.js';
import type { Report, Target } from '../../harness/model/report.js';
import type { Result } from '../../harness/model/result.js';
import { ExitCode } from '../../harness/model/verdict.js';
import { IN_ANOTHER_SHARD } from '../../harness/runner/blocking.js';
import { PER_COPY } from '../../harness/runner/shard-settings.js';
import { splitCommand } from '../../harness/support/shell-words.js';

/** What one report says about one target. */
export interface Part {
  file: string;
  report: Report;
  target: Target;
}

/** These decide no result, or only the selection, which the results show. */
const FREE_FLAGS = /^(tap|junit|json|html|markdown|shard|seed|jobs|only|skip|target)$/;

export const resultsOf = ({ report, target }: Part): Result[] =>
  report.results.filter((own) => own.target === target.label);

/** The settings of a shard that records none, as far as its command line tells them. */
function typedSettings({ report }: Part): Record<string, string> {
  const [, name, ...words] = splitCommand(report.environment.command);
  const launched = words.includes('--') ? words.splice(words.indexOf('--')) : [];
  const values = new Map([['command', launched]]);
  let flag = name === 'run' ? 'target' : 'files';
  for (const word of words) {
    if (word.startsWith('--')) flag = word.slice(2);
    if (!FREE_FLAGS.test(flag))
      values.set(flag, PER_COPY.test(flag) ? [] : [...(values.get(flag) ?? []), word]);
  }
  return Object.fromEntries(
    [...values].map(([key, given]) => [key, JSON.stringify(key === 'command' ? given : given.toSorted())]),
  );
}

export const isNamed = (part: Part): boolean =>
  part.target.named ?? (!!part.report.shard && !part.target.settings && 'config' in typedSettings(part));

function otherSetting(one: Part, other: Part): string | undefined {
  const recorded = one.target.settings && other.target.settings;
  const [a = {}, b = {}] = [one, other].map((part) =>
    recorded ? part.target.settings : typedSettings(part),
  );
  const name = Object.keys({ ...a, ...b }).find((key) => a[key] !== b[key]);
  return name && ({ command: 'commands', files: 'files' }[name] ?? `values of --${name}`);
}

const isSelected = ({ skipReason, message }: Result): boolean =>
  skipReason !== 'deselected' || message === IN_ANOTHER_SHARD;

/** It has a problem that gives the merged report exit 2 or more, and may lack results. */
const endedEarly = ({ report, target }: Part): boolean =>
  report.problems.some(
    (problem) =>
      problem.exitCode >= ExitCode.cannotJudge && (problem.target ?? target.label) === target.label,
  );

/** A scenario that `one` selected, and `other` did not. */
function selectedOnlyBy(one: Part, other: Part): string | undefined {
  const theirs = new Map(resultsOf(other).map((result) => [result.id, isSelected(result)]));
  return resultsOf(one).find((own) => isSelected(own) && !(theirs.get(own.id) ?? endedEarly(other)))?.id;
}

function differenceOf(one: Part, other: Part): string | undefined {
  const [a, b] = [one.report, other.report];
  const differIn = (key: 'suite' | 'name' | 'version'): unknown =>
    one.target[key] && other.target[key] && one.target[key] !== other.target[key];
  if (differIn('suite') || differIn('name'))
    return `tested different targets: ${[one, other].map(({ target }) => target.name ?? target.suite).join(' and ')}`;
  if (differIn('version')) return 'tested different versions of it';
  if (a.environment.kubeproof !== b.environment.kubeproof) return 'come from different versions of kubeproof';
  if (a.shard?.count !== b.shard?.count) return 'split it into different numbers of shards';
  if (a.shard?.index === b.shard?.index) return 'are the same shard';
  const setting = otherSetting(one, other);
  if (setting) return `were run with different ${setting}`;
  const id = selectedOnlyBy(one, other) ?? selectedOnlyBy(other, one);
  return id && `have different selections: only one of them has ${id}`;
}

export function refuseOtherRuns(part: Part, others: Part[]): void {
  for (const other of others) {
    const difference = differenceOf(other, part);
    if (difference)
      throw new UsageError(
        `cannot merge the target ${part.target.label}: ${other.file} and ${part.file} ${difference}`,
      );
  }
}

/** With all shards there and whole, each selected scenario was dealt to one of them. */
export function refuseGaps(parts: Part[]): void {
  const { report, target } = parts[0]!;
  if (parts.length !== report.shard?.count || parts.some(endedEarly)) return;
  const results = parts.flatMap(resultsOf);
  const dealt = new Set(results.filter(({ skipReason }) => skipReason !== 'deselected').map(({ id }) => id));
  const gap = results.find((result) => isSelected(result) && !dealt.has(result.id));
  if (gap) throw new UsageError(`cannot merge the target ${target.label}: ${gap.id} ran in no shard`);
}
