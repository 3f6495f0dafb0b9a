import type { DryRun } from '../../../fakes/nft/dry-run.js';
import { Violation } from '../../../harness/model/outcomes.js';
import type { Finding } from '../../../harness/model/result.js';
import type { Scenario } from '../../../harness/model/scenario.js';
import type { Kind } from '../analysis/findings.js';
import type { Ruleset } from '../ruleset.js';
import { findingsOf, type Inspection } from './inspection.js';

export interface FilesContext {
  inspections: Inspection[];
  /** The name of the base, which is not itself under test. */
  base: string | undefined;
}

export type FileScenario = Scenario<FilesContext>;

/** Fails if there are findings. Files that share a base or an include tell of it once. */
export function expectNone(all: Finding[], what: string, cause?: string): void {
  const findings = [...new Map(all.map((finding) => [JSON.stringify(finding), finding])).values()];
  if (findings.length === 0) return;
  const seen = `${findings.length} ${findings.length === 1 ? 'place' : 'places'} with ${what}`;
  throw new Violation('none', seen, { message: `Found ${seen}, and expected none`, findings, cause });
}

/** The `run` of a scenario that needs neither nft nor namespaces. */
export function noneOfKind(kind: Kind, what: string): FileScenario['run'] {
  return ({ inspections }) =>
    expectNone(
      inspections.flatMap((inspection) => findingsOf(inspection, kind)),
      what,
    );
}

/** Runs `judge` on the files that nft could be asked about. If it finds nothing, the other files decide. */
export function withOutcomes(
  { inspections }: FilesContext,
  judge: (asked: { ruleset: Ruleset; outcome: DryRun }[]) => void,
): void {
  judge(
    inspections.flatMap(({ ruleset, outcome }) => (outcome instanceof Error ? [] : { ruleset, outcome })),
  );
  for (const { outcome } of inspections) if (outcome instanceof Error) throw outcome;
}
