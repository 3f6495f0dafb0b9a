import { once } from 'node:events';
import type { StandaloneFake } from '../../fakes/standalone/fake.js';
import { findFake, standaloneFakes } from '../../fakes/standalone/table.js';
import { CannotRun, UsageError } from '../../harness/model/outcomes.js';
import { ExitCode } from '../../harness/model/verdict.js';
import { flag } from '../../harness/options/spec.js';
import { describeExit } from '../../harness/process/launch.js';
import { Redactor } from '../../harness/secrets/redactor.js';
import { behavioursOf } from '../../library/catalogue.js';
import { launchFake } from '../../library/launch-fake.js';
import { alignColumns } from '../../reports/text.js';
import { listing, type CliCommand } from '../command.js';
import { watchSignals } from '../interruption.js';
import { LinePrinter } from '../line-printer.js';

const fakeList = listing(
  { syntax: '[NAME]', help: "a fake to run until SIGINT or SIGTERM. See 'kubeproof fake NAME --help'" },
  Object.entries(standaloneFakes).map(([name, { summary }]) => ({ name, summary })),
  ({ name, summary }) => [name, summary],
);

async function listBehaviours(fake: StandaloneFake): Promise<number> {
  console.log(alignColumns(behavioursOf(await fake.behaviours?.()).map(Object.values)).join('\n'));
  return ExitCode.ok;
}

async function serve(name: string, settings: Record<string, unknown>): Promise<number> {
  const stopAsked = once(watchSignals({ quietly: true }).soft, 'abort');
  const output = new LinePrinter(process.stdout);
  const redactor = new Redactor();
  const fake = await launchFake(name, settings, {
    onReady: (ready) => output.print({ type: 'ready', fake: name, pid: process.pid, ...ready }),
    // A caller may send a private key in any request.
    onEvent: (event) => output.print(redactor.data(event)),
  });
  const { exit, leftovers } = await Promise.race([fake.ended, stopAsked.then(fake.stop)]);
  const unread = await output.drain();
  if (unread > 0) {
    console.error(
      `kubeproof: the last ${unread} lines of the fake ${name} were not read in time, and are lost`,
    );
    // A write that is under way would keep the process alive. By then the exit code is set.
    setImmediate(() => process.exit());
  }
  if (leftovers.length > 0) throw new CannotRun(`could not remove ${leftovers.join(', ')}`);
  if (!exit) return ExitCode.ok;
  console.error(`kubeproof: the fake ${name} ${describeExit(exit)}`);
  return ExitCode.ruleBroken;
}

export function commandFor(typed: string[]): CliCommand {
  const words = typed.filter((word) => !word.startsWith('-'));
  const name = words.find((word) => Object.hasOwn(standaloneFakes, word)) ?? words[0];
  if (name === undefined) return fakeList;
  const fake = findFake(name);
  return {
    options: {
      ...fake.options,
      ...(fake.behaviours && { defects: flag('list its defects and variations') }),
    },
    arguments: [{ syntax: '<NAME>', help: `${name}: ${fake.summary}` }],
    behaviours: fake.behaviours,
    execute({ settings }) {
      // The name that we found may have been a flag's value.
      if (settings.files[0] !== name) throw new UsageError('name the fake before its flags');
      return settings.defects ? listBehaviours(fake) : serve(name, settings);
    },
  };
}
