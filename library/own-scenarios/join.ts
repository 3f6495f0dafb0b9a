// Puts users' scenarios among those of a suite.
import { resolve } from 'node:path';
import { UsageError } from '../../harness/model/outcomes.js';
import type { Suite } from '../../harness/model/suite.js';
import { entriesOf, loadCatalogue, type CatalogueMode } from '../catalogue.js';
import { loadOwnScenarios, type OwnScenario } from './load.js';

/** What modes.ts is told, in its address. */
export interface Joining {
  suite: string;
  module: string;
  scenarios: OwnScenario[];
}

export const joins = ({ suite, mode }: OwnScenario, name: string, key: string): boolean =>
  suite === undefined ? `${name}:${key}` !== 'csi:explore' : suite === name && mode === key;

/** The suite, with these among its scenarios wherever its modes are loaded. */
export function suiteWith(suite: Suite, scenarios: OwnScenario[]): Suite {
  const module = new URL('./modes.js', import.meta.url);
  const joining: Joining = { suite: suite.name, module: suite.module.href, scenarios };
  module.searchParams.set('joining', JSON.stringify(joining));
  return { ...suite, module };
}

/** The scenarios of these modules, each with an ID of its own. */
async function loadAll(files: readonly string[]): Promise<OwnScenario[]> {
  const scenarios: OwnScenario[] = [];
  for (const file of new Map(files.map((name) => [resolve(name), name])).values()) {
    for (const scenario of await loadOwnScenarios(file)) {
      if (scenarios.some(({ id }) => id === scenario.id))
        throw new UsageError(`${file}: scenario ${scenario.index + 1} repeats the id ${scenario.id}`);
      scenarios.push(scenario);
    }
  }
  return scenarios;
}

/** A module that takes no part in a run would look like one whose scenarios pass. */
function requireUse(
  scenarios: OwnScenario[],
  isUsed: (scenario: OwnScenario) => boolean,
  tested: string,
): void {
  const unused = scenarios.find(
    ({ file }) => !scenarios.some((other) => other.file === file && isUsed(other)),
  );
  if (!unused) return;
  const kind =
    unused.suite === undefined ? '' : `: ${unused.id} has the suite '${unused.suite}:${unused.mode}'`;
  throw new UsageError(`${unused.file} has no scenario for ${tested}${kind}`);
}

function requireSuites(scenarios: OwnScenario[], suites: Suite[]): void {
  const names = [...new Set(suites.map(({ name }) => name))];
  const withoutSuite = scenarios.find(({ suite }) => suite === undefined);
  if (withoutSuite && names.length > 1)
    throw new UsageError(
      `${withoutSuite.file}: ${withoutSuite.id} needs a 'suite', since this run has ${names.join(', ')}`,
    );
}

/** For a real target. `sharers` are the suites of all targets that are given these modules. */
export async function joinTarget(
  suite: Suite,
  files: readonly string[],
  sharers: Suite[],
): Promise<{ suite: Suite; ids: string[] }> {
  const scenarios = await loadAll(files);
  requireSuites(scenarios, sharers);
  const isForSome = ({ suite: name }: OwnScenario): boolean =>
    name === undefined || sharers.some((sharer) => sharer.name === name);
  const plan: Suite['plan'] = async (settings) => {
    const planned = await suite.plan(settings);
    if (sharers.length > 1) requireUse(scenarios, isForSome, 'any target of this run');
    else
      requireUse(scenarios, (own) => joins(own, suite.name, planned.mode), `${suite.name}:${planned.mode}`);
    return planned;
  };
  return { suite: { ...suiteWith(suite, scenarios), plan }, ids: scenarios.map(({ id }) => id) };
}

/** Of the named suites' mocks, those that some of the scenarios are for. One without a `suite` is for the first. */
export async function joinMocks(
  names: string[],
  files: readonly string[],
): Promise<{ entries: CatalogueMode[]; ids: string[] }> {
  const loaded = await loadAll(files);
  const needed = loaded.every(({ suite }) => suite) ? loaded.map(({ suite }) => suite!) : [];
  const entries = await loadCatalogue(names.length > 0 ? names : needed);
  requireSuites(
    loaded,
    entries.map(({ suite }) => suite),
  );
  const scenarios = loaded.map((own) => ({ suite: entries[0]!.suite.name, mode: entries[0]!.key, ...own }));
  const isFor = (own: OwnScenario, { suite, key }: CatalogueMode): boolean => joins(own, suite.name, key);
  const labels = entries.map(({ label }) => label).join(', ');
  requireUse(scenarios, (own) => entries.some((entry) => isFor(own, entry)), labels);
  const wanted = entries.filter((entry) => scenarios.some((own) => isFor(own, entry)));
  return {
    entries: await Promise.all(wanted.map((entry) => entryWith(entry, scenarios))),
    ids: scenarios.map(({ id }) => id),
  };
}

async function entryWith({ suite, key }: CatalogueMode, scenarios: OwnScenario[]): Promise<CatalogueMode> {
  return (await entriesOf(suiteWith(suite, scenarios))).find((entry) => entry.key === key)!;
}
