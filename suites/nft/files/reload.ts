import type { DryRun } from '../../../fakes/nft/dry-run.js';
import { blockedBy, machineLacks } from '../../../harness/model/outcomes.js';
import type { Finding } from '../../../harness/model/result.js';
import { nftManual } from '../references.js';
import type { Ruleset } from '../ruleset.js';
import { expectNone, withOutcomes, type FileScenario, type FilesContext } from './context.js';
import { grownChains } from './inspection.js';
import { refusalOwner } from './refused.js';

type Loaded = DryRun & { refusal?: undefined };

function noneOnReload(
  context: FilesContext,
  what: string,
  find: (ruleset: Ruleset, loaded: Loaded) => Finding[],
): void {
  withOutcomes(context, (asked) => {
    expectNone(
      asked.flatMap(({ ruleset, outcome }) => (outcome.refusal ? [] : find(ruleset, outcome))),
      what,
    );
    for (const { ruleset, outcome } of asked)
      if (outcome.refusal) throw blockedBy(refusalOwner(ruleset, outcome.refusal));
  });
}

export const reloadScenarios: FileScenario[] = [
  {
    id: 'nft/reload/accepted',
    level: 'should',
    title: 'The ruleset loads a second time',
    source: nftManual('Tables'),
    catches: ['creates-existing-table'],
    run: (context) =>
      noneOnReload(context, 'an error at the second load', (ruleset, { reloadErrors }) =>
        ruleset.locate(reloadErrors),
      ),
  },
  {
    id: 'nft/reload/adds-no-rules',
    level: 'should',
    title: 'A second load leaves as many rules as the first',
    source: nftManual('Ruleset'),
    about: 'A fragment is reloaded together with its base, so a base that flushes is enough.',
    catches: ['grows-on-reload'],
    run: (context) =>
      noneOnReload(context, 'rules that each load appends again', (ruleset, { listings }) => {
        if (!listings) throw machineLacks('an nft that can list this ruleset', 'install a newer nftables');
        return grownChains(ruleset, listings, context.base);
      }),
  },
];
