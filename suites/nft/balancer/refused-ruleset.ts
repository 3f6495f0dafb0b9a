import { Violation } from '../../../harness/model/outcomes.js';
import type { Finding } from '../../../harness/model/result.js';
import { REFUSED_KINDS, type Findings } from '../analysis/findings.js';
import { summarize, unexplained } from '../refusals.js';

/** A generator's or a controller's ruleset that nft refused, told by its cause where we know that. */
export function refusedRuleset(errors: Finding[], analysed: Findings): Violation {
  const findings = [...analysed.of(...REFUSED_KINDS), ...unexplained(errors, analysed)];
  const cause = REFUSED_KINDS.find((kind) => analysed.count(kind) > 0) ?? errors[0]?.message;
  return new Violation('a ruleset that loads', `nft refuse it: ${summarize(findings)}`, { findings, cause });
}
