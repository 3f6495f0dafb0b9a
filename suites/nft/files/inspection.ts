import { dryRun, type DryRun } from '../../../fakes/nft/dry-run.js';
import { CannotRun, Skip } from '../../../harness/model/outcomes.js';
import type { Finding } from '../../../harness/model/result.js';
import type { RunTools } from '../../../harness/model/suite.js';
import { analyse } from '../analysis/analyse.js';
import { findingAt, REFUSED_KINDS, type Kind } from '../analysis/findings.js';
import type { Ruleset } from '../ruleset.js';
import { Source } from '../syntax/source.js';

/** All that is known of one file. */
export interface Inspection {
  ruleset: Ruleset;
  /** What nft made of it, or why nft could not be asked. */
  outcome: DryRun | Skip | CannotRun;
}

export async function inspect(
  ruleset: Ruleset,
  { sandbox, timeoutMs, signal }: RunTools,
): Promise<Inspection> {
  try {
    if (sandbox instanceof Skip) throw sandbox;
    return { ruleset, outcome: await dryRun(ruleset.file, { timeoutMs, signal }) };
  } catch (error) {
    if (error instanceof Skip || error instanceof CannotRun) return { ruleset, outcome: error };
    throw error;
  }
}

/** nft has the last word on what it refuses: in a file that it loads, a wrong family is a rule that never matches. */
export function findingsOf({ ruleset, outcome }: Inspection, kind: Kind): Finding[] {
  const { findings } = ruleset.analysis;
  if (outcome instanceof Error || outcome.refusal) return findings.of(kind);
  if (kind === 'never-matches') return findings.of(kind, 'wrong-family');
  return REFUSED_KINDS.some((refused) => refused === kind) ? [] : findings.of(kind);
}

/** The chains that hold more rules after the second load than after the first. */
export function grownChains(
  { analysis }: Ruleset,
  listings: [string, string],
  base: string | undefined,
): Finding[] {
  if (listings[0] === listings[1]) return [];
  const [before, after] = listings.map(
    (text) => analyse([Source.of('', text)], { cwd: '/', folders: [] }).chains,
  );
  return [...after!].flatMap(([name, { rules }]) => {
    const earlier = before!.get(name)?.rules ?? 0;
    const rule = analysis.chains.get(name)?.lastRule;
    if (rules <= earlier || !rule || rule.source.name === base) return [];
    const remedy = 'flush the ruleset, the table or the chain first';
    return findingAt(
      rule,
      `chain ${name} grows from ${earlier} to ${rules} rules at the second load: ${remedy}`,
    );
  });
}
