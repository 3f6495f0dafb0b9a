import { UsageError } from '../harness/model/outcomes.js';
import { didYouMean } from '../harness/support/nearest.js';

/** For `util.parseArgs` in a mock's entry point: what `mockFlags` writes. */
export const behaviourFlags = {
  defect: { type: 'string', multiple: true },
  variation: { type: 'string', multiple: true },
} as const;

/** Tells whether a defect or a legal variation is switched on. */
export type Behaviour<Name extends string> = (name: Name) => boolean;

/** Checks the names that were given against the table of those that exist. */
export function behaviourOf<Name extends string>(
  table: Record<Name, string>,
  names: readonly string[] = [],
): Behaviour<Name> {
  const unknown = names.find((name) => !Object.hasOwn(table, name));
  if (unknown !== undefined) {
    throw new UsageError(
      `this mock has no behaviour '${unknown}'.${didYouMean(unknown, Object.keys(table))}`,
    );
  }
  const chosen = new Set(names);
  return (name) => chosen.has(name);
}
