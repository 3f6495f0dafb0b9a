import { readFileSync } from 'node:fs';
import { UsageError } from '../harness/model/outcomes.js';
import type { Problem } from '../harness/model/report.js';
import { ExitCode } from '../harness/model/verdict.js';
import { patternMatcher } from '../harness/runner/patterns.js';
import type { TargetRequest } from '../harness/runner/run-target.js';
import { didYouMean } from '../harness/support/nearest.js';
import { once } from '../harness/support/pool.js';

/** By suite. The build lists them, since loading a suite takes a fifth of a short run. */
const builtInIds = once(
  () =>
    JSON.parse(readFileSync(new URL('scenario-ids.json', import.meta.url), 'utf8')) as Record<
      string,
      string[]
    >,
);

/** Refuses an `--only` or `--skip` that matches no ID. Returns the stale entries of known-failure lists. */
export function checkPatterns(targets: TargetRequest[], moreIds: string[] = []): Problem[] {
  const idsOf = (suites: string[]): string[] => [
    ...suites.flatMap((name) => builtInIds()[name]!),
    ...moreIds,
  ];
  const allIds = idsOf(Object.keys(builtInIds()));
  const mismatchOf = (pattern: string): string | undefined => {
    // One list may serve several suites.
    if (allIds.some(patternMatcher(pattern))) return undefined;
    const ids = idsOf([...new Set(targets.map(({ suite }) => suite.name))]);
    const topics = ids.map((id) => id.replace(/[^/]+$/, '*'));
    return `'${pattern}' matches no scenario ID.${didYouMean(pattern, [...ids, ...topics])}`;
  };

  const stale = new Set<string>();
  for (const { options } of targets) {
    for (const flag of ['only', 'skip'] as const) {
      for (const pattern of options[flag] ?? []) {
        const message = mismatchOf(pattern);
        if (message) throw new UsageError(`--${flag}: ${message}`);
      }
    }
    for (const { pattern, where } of options.knownFailures ?? []) {
      const message = mismatchOf(pattern);
      if (message) stale.add(`${where}: ${message}`);
    }
  }
  return [...stale].map((message) => ({ message, exitCode: ExitCode.ruleBroken }));
}
