import { pathToFileURL } from 'node:url';
import { messageOf, UsageError } from '../../harness/model/outcomes.js';
import { LEVELS } from '../../harness/model/result.js';
import { CSI_RPCS } from '../../harness/protocol/csi.js';
import { didYouMean } from '../../harness/support/nearest.js';
import { isRecord } from '../../harness/support/records.js';
import { suites } from '../../cli/suites.js';
import type { CsiScenario } from '../scenario.js';

const KEYS = ['id', 'title', 'level', 'source', 'needs', 'alone', 'run'];

function flawOf(scenario: unknown): string | undefined {
  if (!isRecord(scenario)) return 'is no object';
  const { id, title, level = 'must', source, needs = [], run } = scenario;
  const stray = Object.keys(scenario).find((key) => !KEYS.includes(key));
  if (stray !== undefined) return `has the unknown key '${stray}'.${didYouMean(stray, KEYS)}`;
  if (typeof id !== 'string' || !/^[a-z\d][a-z\d.-]*(\/[a-z\d][a-z\d.-]*){2}$/.test(id))
    return 'needs an id of the form prefix/topic/words, in lower case';
  if (suites.some(({ name }) => id.startsWith(`${name}/`)))
    return `has the id ${id}, whose prefix is kubeproof's`;
  if (typeof title !== 'string' || typeof run !== 'function') return 'needs a title and a function run';
  if (!LEVELS.some((known) => known === level)) return `needs a level of ${LEVELS.join(', ')}, or none`;
  if (
    source !== undefined &&
    !(isRecord(source) && typeof source.title === 'string' && typeof source.url === 'string')
  )
    return 'needs a source with a title and a url, or none';
  if (!Array.isArray(needs)) return 'must give its needs as a list';
  const unknown = needs.map(String).find((need) => !CSI_RPCS.some((rpc) => rpc === need));
  return unknown && `needs '${unknown}', which is no CSI call.${didYouMean(unknown, CSI_RPCS)}`;
}

/** The scenarios that a user's module exports. */
export async function loadOwnScenarios(file: string): Promise<CsiScenario[]> {
  const { default: exported } = (await import(pathToFileURL(file).href).catch((error: unknown) => {
    throw new UsageError(`cannot load ${file}: ${messageOf(error)}`, { cause: error });
  })) as { default?: unknown };
  if (!Array.isArray(exported) || exported.length === 0)
    throw new UsageError(`${file} must export a list of scenarios as its default`);
  const scenarios = exported as CsiScenario[];
  for (const [index, scenario] of scenarios.entries()) {
    const flaw =
      flawOf(scenario) ??
      (scenarios.slice(0, index).some(({ id }) => id === scenario.id) && `repeats the id ${scenario.id}`);
    if (flaw) throw new UsageError(`${file}: scenario ${index + 1} ${flaw}`);
  }
  return scenarios;
}
