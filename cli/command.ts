import type { StandaloneFake } from '../fakes/standalone/fake.js';
import { ExitCode } from '../harness/model/verdict.js';
import { flag, type OptionSpecs } from '../harness/options/spec.js';
import type { Invocation } from '../library/invocation.js';
import { inertJson } from '../reports/json.js';
import { alignColumns } from '../reports/text.js';

/** A word that a shell may offer. */
export interface Choice {
  name: string;
  help?: string;
}

interface Argument {
  /** In commander's notation, such as `[SUITE...]`. A shell offers files if it has the word FILE. */
  syntax: string;
  help: string;
  /** What a shell offers for `word`, which is being typed after the `earlier` ones. */
  choices?(word: string, earlier: string[]): Choice[] | Promise<Choice[]>;
}

export interface CliCommand<Specs extends OptionSpecs = OptionSpecs> {
  options: Specs;
  arguments?: Argument[];
  /** What its `--defect` and `--variation` take, if not the names that the suites' mocks have. */
  behaviours?: StandaloneFake['behaviours'];
  /** Help for `-- COMMAND…`, where the command takes one. */
  launches?: string;
  /** Flags that are taken and do nothing. */
  ignoredFlags?: RegExp;
  /** The same, for those that take a value. */
  ignoredOptions?: RegExp;
  /** Returns the exit code. */
  execute(invocation: Invocation<Specs>): Promise<number>;
}

export interface CommandEntry {
  name: string;
  summary: string;
  /** `typed` are the words after the command's name. The flags of `fake` and `repro` depend on them. */
  load(typed: string[]): Promise<CliCommand>;
  /** For completion, where `load` would run a user's file. */
  outline?(typed: string[]): Promise<CliCommand>;
}

export function defineCommand<Specs extends OptionSpecs>(command: CliCommand<Specs>): CliCommand<Specs> {
  return command;
}

/** The files that a suite takes, if it takes any. */
export const fileArguments = (help?: string): Argument[] =>
  help === undefined ? [] : [{ syntax: '[FILE...]', help }];

/** What a command does without its NAME: it lists the names, with these columns or as JSON. */
export function listing<Entry extends { name: string }>(
  argument: Argument,
  entries: Entry[],
  rowOf: (entry: Entry) => string[],
): CliCommand {
  return {
    options: { json: flag('print the list as JSON') },
    arguments: [
      {
        ...argument,
        choices: () => entries.map((entry) => ({ name: entry.name, help: rowOf(entry).at(-1) })),
      },
    ],
    async execute({ settings }) {
      console.log(settings.json ? inertJson(entries, 2) : alignColumns(entries.map(rowOf)).join('\n'));
      return ExitCode.ok;
    },
  };
}
