import { UsageError } from '../../harness/model/outcomes.js';
import { repeatable, text } from '../../harness/options/spec.js';
import { mockTarget, type CatalogueEntry } from '../../harness/runner/mock-target.js';
import type { RunOptions, TargetRequest } from '../../harness/runner/run-target.js';
import { didYouMean } from '../../harness/support/nearest.js';
import { findSuite, loadCatalogue } from '../catalogue.js';
import { defineCommand } from '../command.js';
import { commonOptions } from '../common-options.js';
import { executeRun } from '../execute-run.js';
import { configuredTargets, runOptionsOf } from '../targets.js';

function requireKnown(kind: string, names: string[], tables: (Record<string, string> | undefined)[]): void {
  const known = tables.flatMap((table) => Object.keys(table ?? {}));
  const unknown = names.find((name) => !known.includes(name));
  if (unknown === undefined) return;
  throw new UsageError(
    `no mock here has the ${kind} '${unknown}'.${didYouMean(unknown, known)} See kubeproof list --defects`,
  );
}

/** With defects or variations named, only the mocks that have one of them run. */
function mockTargets(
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

export const command = defineCommand({
  options: {
    defect: repeatable(text('NAME', 'give the mock this defect')),
    variation: repeatable(text('NAME', 'give the mock this unusual but legal behaviour')),
    target: repeatable(text('NAME', 'run only this target of the config file')),
    ...commonOptions,
  },
  argument: { syntax: '[SUITE...]', help: 'the suites to run (default: all)' },
  async execute(invocation) {
    const {
      files: names,
      command: _,
      defect = [],
      variation = [],
      target = [],
      ...typed
    } = invocation.settings;
    if (typed.config === undefined) {
      if (target.length > 0) throw new UsageError('--target names a target of --config FILE');
      const targets = mockTargets(await loadCatalogue(names), defect, variation, runOptionsOf(typed));
      return executeRun(invocation, typed, targets);
    }
    if (defect.length + variation.length > 0) {
      throw new UsageError('--defect and --variation are for the built-in mocks, not for --config');
    }
    const suites = names.map(findSuite);
    const config = (await import('../config-file.js')).readConfig(
      typed.config,
      suites.length === 1 ? suites[0] : undefined,
    );
    const targets = await configuredTargets(
      config,
      typed,
      (suite, label) =>
        (suites.length === 0 || suites.includes(suite)) && (target.length === 0 || target.includes(label)),
    );
    return executeRun(invocation, { ...config.common, ...typed }, targets);
  },
});
