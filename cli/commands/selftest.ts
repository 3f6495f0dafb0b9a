import { availableParallelism } from 'node:os';
import { UsageError } from '../../harness/model/outcomes.js';
import { ExitCode } from '../../harness/model/verdict.js';
import { flag, integer, repeatable, text } from '../../harness/options/spec.js';
import { splitPatterns } from '../../harness/runner/patterns.js';
import { selftest, type Proof } from '../../harness/runner/selftest.js';
import { printable } from '../../reports/text.js';
import { loadCatalogue } from '../catalogue.js';
import { defineCommand } from '../command.js';
import { targetOptions } from '../common-options.js';
import { watchSignals } from '../interruption.js';

export const command = defineCommand({
  options: {
    only: { ...targetOptions.only, help: 'prove only the scenarios whose ID matches' },
    defect: repeatable(text('NAME', 'try only this defect, and no sound mock')),
    cascade: flag('run the whole suite on each defect, and refuse a failure that does not name it'),
    requireAll: targetOptions.requireAll,
    jobs: integer('how many mocks run side by side', 1, 64),
  },
  argument: { syntax: '[SUITE...]', help: 'the suites to prove (default: all)' },
  async execute({ settings }) {
    const totals: Record<Proof['status'], number> = { passed: 0, failed: 0, skipped: 0 };
    const interruption = watchSignals();
    for (const entry of await loadCatalogue(settings.files)) {
      await selftest(entry, {
        only: splitPatterns(settings.only),
        defects: settings.defect,
        cascade: settings.cascade ?? false,
        jobs: settings.jobs ?? availableParallelism(),
        interruption,
        onProof({ status, subject, details }) {
          totals[status]++;
          console.log(
            printable([`${status.padEnd(7)}  ${entry.label}: ${subject}`, ...details].join('\n           ')),
          );
        },
      });
    }
    if (totals.passed + totals.failed + totals.skipped === 0)
      throw new UsageError('no scenario or defect matches');
    console.log(
      `${totals.passed} passed, ${totals.failed} failed${totals.skipped ? `, ${totals.skipped} skipped` : ''}`,
    );
    if (totals.failed > 0) return ExitCode.ruleBroken;
    const incomplete = interruption.soft.aborted || (settings.requireAll && totals.skipped > 0);
    return incomplete ? ExitCode.cannotJudge : ExitCode.ok;
  },
});
