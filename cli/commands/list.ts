import { UsageError } from '../../harness/model/outcomes.js';
import { ExitCode } from '../../harness/model/verdict.js';
import { flag, text } from '../../harness/options/spec.js';
import { anyPatternMatcher, splitPatterns } from '../../harness/runner/patterns.js';
import { behavioursOf, loadCatalogue } from '../../library/catalogue.js';
import { targetOptions } from '../../library/common-options.js';
import { alignColumns } from '../../reports/text.js';
import { defineCommand } from '../command.js';
import { scenarioChoices, suiteChoices } from '../completion.js';

export const command = defineCommand({
  options: {
    only: { ...targetOptions.only, help: 'list only the scenarios whose ID matches' },
    profile: text('NAME', 'list only the scenarios of this profile'),
    defects: flag("list the mocks' defects and legal variations"),
    verbose: flag('add what a failure costs, and what to change'),
    json: flag('print JSON'),
  },
  arguments: [
    {
      syntax: '[SUITE...]',
      help: 'suites, or patterns of IDs (default: all)',
      choices: (word, earlier) => (word.includes('/') ? scenarioChoices(word, earlier) : suiteChoices(word)),
    },
  ],
  async execute({ settings }) {
    // `--json -` is how the other commands say it.
    const words = settings.files.filter((word) => word !== '-');
    const isPattern = (word: string): boolean => /[/*]/.test(word);
    const entries = await loadCatalogue(words.filter((word) => !isPattern(word)));
    const patterns = splitPatterns([...words.filter(isPattern), ...(settings.only ?? [])]);
    const matches = anyPatternMatcher(patterns.length > 0 ? patterns : ['*']);
    const scenarios = entries
      .flatMap(({ mode }) => mode.scenarios)
      .filter(
        ({ id, profiles }) => matches(id) && (!settings.profile || profiles?.includes(settings.profile)),
      )
      .map(({ id, level, title, impact, consequence, advice, source, catches, profiles = [] }) => ({
        id,
        level,
        title,
        impact,
        consequence,
        advice,
        source,
        catches,
        profiles,
      }));
    if (scenarios.length === 0) throw new UsageError('no scenario matches');
    const defects = entries.flatMap(({ label, mode }) =>
      behavioursOf(mode.mock).map(({ name, ...rest }) => ({ name, mock: label, ...rest })),
    );
    const rows = settings.defects
      ? defects.map((defect) => Object.values(defect))
      : scenarios.map(({ id, level, title, impact = '-', consequence = '', advice = '' }) => [
          id,
          level,
          impact,
          settings.verbose ? `${title}. ${consequence} ${advice}` : title,
        ]);
    console.log(
      settings.json
        ? JSON.stringify(settings.defects ? defects : scenarios, null, 2)
        : alignColumns(rows).join('\n'),
    );
    return ExitCode.ok;
  },
});
