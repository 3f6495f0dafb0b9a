import { blockedBy } from '../../../harness/model/outcomes.js';
import { nftManual } from '../sources.js';
import { expectNone, withOutcomes, type FileScenario } from './context.js';
import { growingChains } from './inspection.js';
import { refusalOwner } from './refused.js';

export const reloadScenarios: FileScenario[] = [
  {
    id: 'nft/reload/accepted',
    level: 'should',
    title: 'The ruleset loads a second time',
    source: nftManual('Tables'),
    catches: ['creates-existing-table'],
    run: (context) =>
      withOutcomes(context, (asked) => {
        const errors = asked.flatMap(({ ruleset, outcome }) =>
          outcome.refusal ? [] : ruleset.locate(outcome.reloadErrors),
        );
        expectNone(errors, 'an error at the second load');
        for (const { ruleset, outcome } of asked)
          if (outcome.refusal) throw blockedBy(refusalOwner(ruleset, outcome.refusal));
      }),
  },
  {
    id: 'nft/reload/adds-no-rules',
    level: 'should',
    title: 'A second load leaves as many rules as the first',
    source: nftManual('Ruleset'),
    about: 'A fragment is reloaded together with its base, so a base that flushes is enough.',
    catches: ['grows-on-reload'],
    run: ({ inspections, base }) =>
      expectNone(
        inspections.flatMap((inspection) => growingChains(inspection, base)),
        'rules that pile up',
      ),
  },
];
