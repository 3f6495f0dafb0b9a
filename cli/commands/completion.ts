import { readFileSync } from 'node:fs';
import { basename } from 'node:path';
import { ExitCode } from '../../harness/model/verdict.js';
import { choice } from '../../harness/options/spec.js';
import { commandName } from '../../harness/process/node-script.js';
import { quoteCommand } from '../../harness/support/shell-words.js';
import { packageRoot } from '../../harness/support/version.js';
import { oneLine } from '../../reports/text.js';
import type { CliCommand, CommandEntry } from '../command.js';
import { complete } from '../completion.js';

/** The exit code that tells a script to offer files. */
const OFFER_FILES = 3;

const SHELLS = ['bash', 'zsh', 'fish'];

const scriptFor = (shell: string): string =>
  readFileSync(new URL(`dist/cli/shells/completion.${shell}`, packageRoot), 'utf8')
    .replaceAll('@OFFER_FILES@', String(OFFER_FILES))
    .replaceAll('@COMMAND@', () => quoteCommand([basename(commandName)]));

export const commandFor = (table: CommandEntry[]): CliCommand => ({
  options: {},
  arguments: [
    { syntax: '<SHELL>', help: SHELLS.join(', '), choices: () => SHELLS.map((name) => ({ name })) },
  ],
  launches: 'the words to complete. Only the printed script passes these',
  async execute({ settings: { files, command: words } }) {
    const shell = choice(SHELLS, '').parse(files[0]!, undefined);
    if (words.length === 0) {
      process.stdout.write(scriptFor(shell));
      return ExitCode.ok;
    }
    const offer = await complete(table, words);
    if (offer === 'files') return OFFER_FILES;
    for (const [name, help] of new Map(offer.map(({ name, help = '' }) => [name, help])))
      console.log(`${name}\t${oneLine(help)}`);
    return ExitCode.ok;
  },
});
