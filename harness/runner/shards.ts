import { blockedBy, Skip } from '../model/outcomes.js';
import type { Shard } from '../model/report.js';
import type { Result } from '../model/result.js';
import type { Scenario } from '../model/scenario.js';
import { explains, IN_ANOTHER_SHARD } from './blocking.js';
import { skipped } from './run-scenario.js';

type Exclusion = (scenario: Scenario<unknown>) => Skip | undefined;

/** Deals the selected scenarios out in turn, so that a slow topic is spread over all shards. */
export function withinShard(
  shard: Shard | undefined,
  scenarios: readonly Scenario<unknown>[],
  deselected: Exclusion,
): Exclusion {
  if (!shard) return deselected;
  const dealt = scenarios.filter((scenario) => !deselected(scenario) && scenario.phase !== 'review');
  const elsewhere = new Set(dealt.filter((_, position) => position % shard.count !== shard.index - 1));
  return (scenario) =>
    elsewhere.has(scenario) ? new Skip('deselected', IN_ANOTHER_SHARD) : deselected(scenario);
}

/** A known failure blocks the scenarios that depend on it, even if another shard runs it. */
export function blockedFromElsewhere(
  result: Result,
  earlier: Result[],
  isListed: (id: string) => boolean,
): Result {
  const owners = [...(result.causes ?? []), ...(result.excusedBy ?? [])].filter(isListed);
  const owner = earlier.find(
    ({ id, skipReason, level, impact }) =>
      skipReason === 'deselected' &&
      owners.includes(id) &&
      explains({ impact, status: level === 'should' ? 'warn' : 'fail' }, result),
  );
  return owner ? skipped(result, blockedBy(owner.id)) : result;
}
