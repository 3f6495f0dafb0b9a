import { messageOf, UsageError } from '../../harness/model/outcomes.js';
import { SANITY_SPECS } from './sanity-table.js';

/** csi-sanity has this spec, but never runs it. */
const DISABLED = /ListVolumes pagination/;

export const SANITY_SCENARIOS = new Set(
  SANITY_SPECS.flatMap(([name, scenarios]) => (DISABLED.test(name) ? [] : scenarios)),
);

function scenariosMatching(patterns: string[]): string[] {
  try {
    const expressions = patterns
      .filter(Boolean)
      .map((pattern) => new RegExp(pattern.replace(/^\(\?i\)/, ''), pattern.startsWith('(?i)') ? 'i' : ''));
    return SANITY_SPECS.filter(([name]) => expressions.some((expression) => expression.test(name))).flatMap(
      ([, scenarios]) => scenarios,
    );
  } catch (error) {
    throw new UsageError(messageOf(error));
  }
}

export function selectBySpecs(focus: string[] = [], skip: string[] = []): { only: string[]; skip: string[] } {
  const only = scenariosMatching(focus);
  if (focus.some(Boolean) && only.length === 0)
    throw new UsageError(`no spec of csi-sanity matches '${focus.join('|')}'`);
  return { only, skip: scenariosMatching(skip) };
}
