// A command as data. The command line and the library's options both become one.
import { UsageError } from '../harness/model/outcomes.js';
import type { OptionChanges } from '../harness/model/result.js';
import type { Settings } from '../harness/model/suite.js';
import { flagName, type OptionSpec, type OptionSpecs } from '../harness/options/spec.js';
import { commandName } from '../harness/process/node-script.js';
import { quoteCommand } from '../harness/support/shell-words.js';
import { reportOptions } from './common-options.js';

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

/** Parses one value, and puts `where` before any error. */
export function parseValue(spec: OptionSpec, value: string, earlier: unknown, where: string): unknown {
  try {
    return spec.parse(value, earlier);
  } catch (error) {
    throw error instanceof UsageError ? new UsageError(`${where}: ${error.message}`) : error;
  }
}

export function parseOccurrences(occurrences: Occurrence[], specs: OptionSpecs): Record<string, unknown> {
  const values: Record<string, unknown> = {};
  for (const { key, value = 'true' } of occurrences) {
    const where = `--${flagName(key)}`;
    const spec = specs[key]!;
    if (spec.kind === 'path' && value.startsWith('--')) {
      throw new UsageError(`${where} needs a ${spec.placeholder}, but the flag ${value} follows it`);
    }
    const earlier = values[key];
    values[key] = parseValue(spec, value, earlier, where);
    const takesOne = spec.kind === 'path' && !spec.repeatable && !(key in reportOptions);
    if (takesOne && earlier !== undefined && earlier !== values[key])
      throw new UsageError(`${where} is given twice, but takes only one ${spec.placeholder}`);
  }
  return values;
}

/** The command line that makes this invocation. */
export function commandLine({ name, settings, occurrences }: Invocation): string {
  const options = occurrences.flatMap(({ key, value }) => [
    `--${flagName(key)}`,
    ...(value === undefined ? [] : [value]),
  ]);
  const launched = settings.command.length > 0 ? ['--', ...settings.command] : [];
  return quoteCommand([commandName, name, ...settings.files, ...options, ...launched]);
}

const NOT_FOR_RERUNS = new Set([
  ...Object.keys(reportOptions),
  'github',
  'verbose',
  'only',
  'skip',
  'seed',
  'shard',
  'knownFailures',
  'target',
]);

export function rerunCommand(
  invocation: Invocation,
  seed: number,
  ids: string[],
  wanted: OptionChanges,
  target?: string,
): string {
  // `run` has none of a suite's own options.
  const changes = invocation.name === 'run' ? {} : wanted;
  const occurrences = [
    ...invocation.occurrences.filter(({ key }) => !NOT_FOR_RERUNS.has(key) && !(key in changes)),
    ...Object.entries(changes).flatMap(([key, value]) => (value === null ? [] : [{ key, value }])),
    ...(target === undefined ? [] : [{ key: 'target', value: target }]),
    ...ids.map((value) => ({ key: 'only', value })),
    { key: 'seed', value: String(seed) },
  ];
  return commandLine({ ...invocation, occurrences });
}
