import { availableParallelism } from 'node:os';
import { ExitCode } from '../../harness/model/verdict.js';
import { flag, integer, repeatable, text } from '../../harness/options/spec.js';
import { splitPatterns } from '../../harness/runner/patterns.js';
import { targetOptions } from '../../library/common-options.js';
import { selftestSuites } from '../../library/selftest.js';
import { printable } from '../../reports/text.js';
import { defineCommand } from '../command.js';
import { suiteChoices } from '../completion.js';
import { watchSignals } from '../interruption.js';

export const command = defineCommand({
  options: {
    only: { ...targetOptions.only, help: 'check only the scenarios whose ID matches' },
    scenarios: {
      ...targetOptions.scenarios,
      help: 'check the scenarios of this module, and not the built-in ones',
    },
    defect: repeatable(text('NAME', 'try only this defect, and skip the run on the correct mock')),
    cascade: flag(
      'run the whole suite on each defect, and check that only the scenarios meant to catch it fail',
    ),
    requireAll: targetOptions.requireAll,
    jobs: integer('how many mocks run side by side', 1, 64),
  },
  arguments: [{ syntax: '[SUITE...]', help: 'the suites to check (default: all)', choices: suiteChoices }],
  async execute({ settings }) {
    const interruption = watchSignals();
    const totals = await selftestSuites(settings.files, {
      only: splitPatterns(settings.only),
      scenarios: settings.scenarios,
      defects: settings.defect,
      cascade: settings.cascade ?? false,
      jobs: settings.jobs ?? availableParallelism(),
      interruption,
      onProof: ({ status, subject, details }) =>
        console.log(printable([`${status.padEnd(7)}  ${subject}`, ...details].join('\n           '))),
    });
    console.log(
      `${totals.passed} passed, ${totals.failed} failed${totals.skipped ? `, ${totals.skipped} skipped` : ''}`,
    );
    if (totals.failed > 0) return ExitCode.ruleBroken;
    const incomplete = interruption.soft.aborted || (settings.requireAll && totals.skipped > 0);
    return incomplete ? ExitCode.cannotJudge : ExitCode.ok;
  },
});
