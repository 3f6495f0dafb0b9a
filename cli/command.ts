import type { Settings } from '../harness/model/suite.js';
import type { OptionSpecs } from '../harness/options/spec.js';

/** One option as it was typed. A flag has no value. */
export interface Occurrence {
  key: string;
  value?: string;
}

export interface Invocation<Specs extends OptionSpecs = OptionSpecs> {
  name: string;
  /** The options, the words after `--` as `command`, and the other arguments as `files`. */
  settings: Settings<Specs>;
  occurrences: Occurrence[];
}

export interface CliCommand<Specs extends OptionSpecs = OptionSpecs> {
  options: Specs;
  /** The plain arguments in commander's notation, such as `[SUITE...]`, and their help. */
  argument?: { syntax: string; help: string };
  moreArguments?: { syntax: string; help: string };
  /** Help for `-- COMMAND…`, where the command takes one. */
  launches?: string;
  /** Flags that are taken and do nothing. */
  ignoredFlags?: RegExp;
  /** Returns the exit code. */
  execute(invocation: Invocation<Specs>): Promise<number>;
}

export function defineCommand<Specs extends OptionSpecs>(command: CliCommand<Specs>): CliCommand<Specs> {
  return command;
}
