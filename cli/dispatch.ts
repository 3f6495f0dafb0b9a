import { Command, CommanderError, Option } from 'commander';
import { UsageError } from '../harness/model/outcomes.js';
import { ExitCode } from '../harness/model/verdict.js';
import { flagName, type OptionSpecs } from '../harness/options/spec.js';
import { withoutPrivateKeys } from '../harness/secrets/private-keys.js';
import { kubeproofVersion } from '../harness/support/version.js';
import { parseOccurrences, type Occurrence } from '../library/invocation.js';
import { printable } from '../reports/text.js';
import type { CliCommand } from './command.js';
import { commandTable } from './command-table.js';
import { splitFlag } from './flag-word.js';
import { mistakeCode } from './mistake-code.js';

const WRITE_NO_REPORTS = ['help', 'fake', 'list', 'explain', 'doctor', 'selftest', 'completion', 'licenses'];

/** Rewrites each alias as the flag that it stands for, and `--flag=false` as no flag. */
function withoutAliases(words: string[], { options, ignoredFlags, ignoredOptions }: CliCommand): string[] {
  const entries = Object.entries(options);
  let valueFollows = false;
  let ignoredValueAt = -1;
  return words.flatMap((word, index) => {
    if (index === ignoredValueAt) return [];
    const { isLong, name, value } = splitFlag(word);
    const [key, spec] =
      entries.find(([key, { aliases }]) => aliases?.includes(name) || (isLong && flagName(key) === name)) ??
      [];
    const isValue = valueFollows;
    valueFollows = !isValue && spec !== undefined && spec.kind !== 'flag' && value === undefined;
    if (!isValue && ignoredFlags?.test(name)) return [];
    if (!isValue && ignoredOptions?.test(name)) {
      if (value === undefined) ignoredValueAt = index + 1;
      if (ignoredValueAt === words.length) throw new UsageError(`--${name} needs a value`);
      console.error(`kubeproof: --${name} has no effect here.`);
      return [];
    }
    if (isValue || !key || !spec) return word;
    if (value === undefined) return `--${flagName(key)}`;
    if (spec.kind !== 'flag') return `--${flagName(key)}=${value}`;
    return spec.parse(value, undefined) ? `--${flagName(key)}` : [];
  });
}

/** Under csi-sanity's spelling of a flag the last file wins and an empty name is none, as it is there. */
function withoutOverridden(occurrences: Occurrence[], typed: string[], specs: OptionSpecs): Occurrence[] {
  const names = new Set(typed.map((word) => splitFlag(word).name));
  return occurrences.filter(({ key, value }, index) => {
    const { kind, aliases = [] } = specs[key]!;
    if (kind !== 'path' || names.has(flagName(key)) || !aliases.some((alias) => names.has(alias)))
      return true;
    return value !== '' && !occurrences.slice(index + 1).some((later) => later.key === key && later.value);
  });
}

function declare(parser: Command, command: CliCommand, occurrences: Occurrence[]): void {
  for (const { syntax, help } of command.arguments ?? []) parser.argument(syntax, help);
  if (command.launches) {
    parser.usage(`${parser.usage()} [-- COMMAND...]`).addHelpText('after', `\nCOMMAND: ${command.launches}`);
  }
  for (const [key, spec] of Object.entries(command.options)) {
    const help = spec.repeatable ? `${spec.help} (repeatable)` : spec.help;
    const option = new Option(`--${flagName(key)}${spec.placeholder ? ` <${spec.placeholder}>` : ''}`, help);
    if (spec.heading) option.helpGroup(`${spec.heading}:`);
    parser
      .addOption(option)
      .on(`option:${option.name()}`, (value?: string) => occurrences.push({ key, value }));
  }
}

/** Parses the command line, and runs the command that it names. Only that command's code is loaded. */
export async function dispatch(argv: string[]): Promise<number> {
  const dashes = argv.includes('--') ? argv.indexOf('--') : argv.length;
  const launched = argv.slice(dashes + 1);
  let words = argv.slice(0, dashes);
  const [wanted, ...rest] = words[0] === 'help' ? words.slice(1) : words;
  let exitCode: number = ExitCode.ok;
  const asksForHelp = words.some((word) => ['--help', '-h', '--version', '-V'].includes(word));
  if (!asksForHelp && !WRITE_NO_REPORTS.includes(words[0] ?? 'help'))
    await (await import('./stale-reports.js')).clearStaleReports(words, launched);

  const program = new Command('kubeproof')
    .description('A conformance harness for the programs on a Kubernetes node. It needs no cluster.')
    .version(kubeproofVersion())
    .enablePositionalOptions()
    .configureOutput({
      outputError: (text, write) => write(printable(withoutPrivateKeys(text).replace(/^error/, 'kubeproof'))),
    })
    .exitOverride();

  for (const { name, summary, load } of commandTable) {
    const parser = program.command(name).description(summary);
    if (name !== wanted) continue;
    const command = await load(rest);
    const occurrences: Occurrence[] = [];
    declare(parser, command, occurrences);
    words = withoutAliases(words, command);
    parser.action(async () => {
      if (launched.length > 0 && !command.launches) throw new UsageError(`${name} takes no command after --`);
      if (launched.length === 0 && dashes < argv.length) throw new UsageError('a command must follow --');
      const kept = withoutOverridden(occurrences, rest, command.options);
      const settings = {
        ...parseOccurrences(kept, command.options),
        command: launched,
        files: parser.args,
      };
      exitCode = await command.execute({ name, settings, occurrences: kept });
    });
  }

  try {
    await program.parseAsync(words, { from: 'user' });
    return exitCode;
  } catch (error) {
    if (!(error instanceof CommanderError)) throw error;
    return error.exitCode === 0 ? ExitCode.ok : mistakeCode(argv);
  }
}
