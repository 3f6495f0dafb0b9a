import { UsageError } from '../harness/model/outcomes.js';
import { mockTarget, type CatalogueEntry } from '../harness/runner/mock-target.js';
import type { RunOptions, TargetRequest } from '../harness/runner/run-target.js';
import { didYouMean } from '../harness/support/nearest.js';

function requireKnown(kind: string, names: string[], tables: (Record<string, string> | undefined)[]): void {
  const known = tables.flatMap((table) => Object.keys(table ?? {}));
  const unknown = names.find((name) => !known.includes(name));
  if (unknown === undefined) return;
  throw new UsageError(
    `no mock here has the ${kind} '${unknown}'.${didYouMean(unknown, known)} See kubeproof list --defects`,
  );
}

/** With defects or variations named, only the mocks that have one of them run. */
export function mockTargets(
  entries: CatalogueEntry[],
  defects: string[],
  variations: string[],
  options: RunOptions,
): TargetRequest[] {
  const mocks = entries.map(({ mode }) => mode.mock);
  requireKnown(
    'defect',
    defects,
    mocks.map((mock) => mock.defects),
  );
  requireKnown(
    'variation',
    variations,
    mocks.map((mock) => mock.variations),
  );
  return entries.flatMap((entry) => {
    const choice = {
      defects: defects.filter((name) => Object.hasOwn(entry.mode.mock.defects, name)),
      variations: variations.filter((name) => Object.hasOwn(entry.mode.mock.variations ?? {}, name)),
    };
    const unconcerned =
      defects.length + variations.length > 0 && choice.defects.length + choice.variations.length === 0;
    return unconcerned ? [] : [mockTarget(entry, choice, options)];
  });
}
