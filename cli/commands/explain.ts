import { UsageError } from '../../harness/model/outcomes.js';
import type { Impact, Level } from '../../harness/model/result.js';
import { ExitCode } from '../../harness/model/verdict.js';
import { commandName } from '../../harness/process/node-script.js';
import { didYouMean } from '../../harness/support/nearest.js';
import { quoteCommand } from '../../harness/support/shell-words.js';
import { loadCatalogue, scenarioIds } from '../../library/catalogue.js';
import { SPEC_ONLY } from '../../reports/failures.js';
import { defineCommand } from '../command.js';
import { scenarioChoices } from '../completion.js';

const LEVEL_MEANINGS: Record<Level, string> = {
  must: 'a specification, or the documented behaviour, requires it',
  interop: 'no specification requires it, but a real, supported peer breaks without it',
  should: 'recommended: a warning, or a failure under --strict',
};

const IMPACT_MEANINGS: Record<Impact, string> = {
  'data-loss': 'data is lost, corrupt or stale',
  exposure: 'data or a secret reaches someone it is not for',
  outage: 'a pod, claim or node is stuck, or the component crashes or hangs',
  leak: 'a volume, mount or device stays behind',
  misreport: 'users or the scheduler are told something false',
  'spec-only': SPEC_ONLY,
};

export const command = defineCommand({
  options: {},
  arguments: [{ syntax: '<ID>', help: 'a scenario, as `kubeproof list` names it', choices: scenarioChoices }],
  async execute({
    settings: {
      files: [id = ''],
    },
  }) {
    const entries = await loadCatalogue();
    for (const { suite, mode } of entries) {
      const scenario = mode.scenarios.find((candidate) => candidate.id === id);
      if (!scenario) continue;
      const { title, level, about, source, catches, impact, consequence, advice } = scenario;
      const paragraphs = [
        `${id}\n${title}`,
        about,
        [
          impact && `Impact: ${impact} (${IMPACT_MEANINGS[impact]})`,
          consequence && `If it fails: ${consequence}`,
          advice && `What to change: ${advice}`,
        ]
          .filter(Boolean)
          .join('\n'),
        `Level: ${level} (${LEVEL_MEANINGS[level]})\nSource: ${source.title}\n  ${source.url}`,
        [
          'It fails on these defects of the mock:',
          ...catches.map((name) => `${name}: ${mode.mock.defects[name]}`),
        ].join('\n  '),
        `See it fail: ${quoteCommand([commandName])} run ${suite.name} --defect ${catches[0]} --only ${id}`,
      ];
      console.log(paragraphs.filter(Boolean).join('\n\n'));
      return ExitCode.ok;
    }
    throw new UsageError(`there is no scenario '${id}'.${didYouMean(id, scenarioIds(entries))}`);
  },
});
