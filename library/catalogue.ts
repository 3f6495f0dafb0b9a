import type { Behaviours } from '../fakes/standalone/fake.js';
import { UsageError } from '../harness/model/outcomes.js';
import type { Suite } from '../harness/model/suite.js';
import type { CatalogueEntry } from '../harness/runner/mock-target.js';
import { modesOf } from '../harness/runner/suite-files.js';
import { didYouMean } from '../harness/support/nearest.js';
import { suites } from './suites.js';

export function findSuite(name: string): Suite {
  const suite = suites.find((candidate) => candidate.name === name);
  if (suite) return suite;
  const names = suites.map((candidate) => candidate.name);
  throw new UsageError(
    `there is no suite '${name}'.${didYouMean(name, names)} The suites are ${names.join(', ')}`,
  );
}

export interface CatalogueMode extends CatalogueEntry {
  /** Of the mode, among the suite's. */
  key: string;
}

export async function entriesOf(suite: Suite): Promise<CatalogueMode[]> {
  const modes = Object.entries(await modesOf(suite));
  return modes.map(([key, mode]) => ({
    label: modes.length > 1 ? `${suite.name}:${key}` : suite.name,
    suite,
    key,
    mode,
  }));
}

/** Loads the modes of the named suites, or of all. `nft:generator` names one mode. */
export async function loadCatalogue(names: readonly string[] = []): Promise<CatalogueMode[]> {
  const entries: CatalogueMode[] = [];
  for (const name of names.length > 0 ? new Set(names) : suites.map((suite) => suite.name)) {
    const suite = findSuite(name.replace(/:.*/, ''));
    const all = await entriesOf(suite);
    const wanted = all.filter(({ label }) => name === suite.name || name === label);
    if (wanted.length === 0) {
      throw new UsageError(`there is no '${name}'. Choose from ${all.map(({ label }) => label).join(', ')}`);
    }
    entries.push(...wanted);
  }
  return entries;
}

export function scenarioIds(entries: CatalogueEntry[]): string[] {
  return entries.flatMap(({ mode }) => mode.scenarios.map(({ id }) => id));
}

/** A mock's defects, and then its variations. */
export function behavioursOf(
  mock: Partial<Behaviours> = {},
): Record<'name' | 'kind' | 'description', string>[] {
  return (['defect', 'variation'] as const).flatMap((kind) =>
    Object.entries(mock[`${kind}s`] ?? {}).map(([name, description]) => ({ name, kind, description })),
  );
}
