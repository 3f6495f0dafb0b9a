// Options as data: the command line, config files and the JSON Schema are all derived from these.
import { UsageError } from '../model/outcomes.js';
import { didYouMean } from '../support/nearest.js';
import { parseDuration, parseSize } from './units.js';

export type OptionKind = 'flag' | 'text' | 'path' | 'integer' | 'duration' | 'size' | 'pairs';

export interface OptionSpec<Value = unknown> {
  kind: OptionKind;
  /** The placeholder in the help, such as FILE. A flag has none. */
  placeholder?: string;
  help: string;
  /** The heading above it in the help. */
  heading?: string;
  repeatable?: boolean;
  choices?: readonly string[];
  /** For the JSON Schema: the form of a value, where neither the kind nor the choices tell it. */
  pattern?: string;
  /** The least and the greatest value of an integer. */
  range?: readonly [least: number, most: number];
  /** Other spellings of the flag, without dashes. Each works with one dash or two. */
  aliases?: readonly string[];
  /** Reads one occurrence, or throws a `UsageError`. */
  parse(text: string, earlier: Value | undefined): Value;
}

/** Keyed in camel case: `nodeEndpoint` is `--node-endpoint`. */
export type OptionSpecs = Record<string, OptionSpec>;

export type OptionValues<Specs extends OptionSpecs> = {
  [Key in keyof Specs]?: ReturnType<Specs[Key]['parse']>;
};

export const under = <Specs extends OptionSpecs>(heading: string, specs: Specs): Specs =>
  Object.fromEntries(
    Object.entries(specs).map(([key, spec]) => [key, { ...spec, heading }]),
  ) as unknown as Specs;

export function flagName(key: string): string {
  return key.replace(/[A-Z]/g, (letter) => `-${letter.toLowerCase()}`);
}

export function flag(help: string): OptionSpec<boolean> {
  return {
    kind: 'flag',
    help,
    parse(value) {
      if (/^(true|t|yes|on|1)$/i.test(value)) return true;
      if (/^(false|f|no|off|0)$/i.test(value)) return false;
      throw new UsageError(`'${value}' is neither true nor false`);
    },
  };
}

export function text(placeholder: string, help: string): OptionSpec<string> {
  return { kind: 'text', placeholder, help, parse: (value) => value };
}

/** In a config file, a relative path starts at that file's folder. */
export function path(placeholder: string, help: string): OptionSpec<string> & { kind: 'path' } {
  return { ...text(placeholder, help), kind: 'path' };
}

export function choice<const Choice extends string>(
  choices: readonly Choice[],
  help: string,
): OptionSpec<Choice> {
  return {
    kind: 'text',
    placeholder: choices.join('|'),
    help,
    choices,
    parse(value) {
      const chosen = choices.find((candidate) => candidate === value);
      if (chosen !== undefined) return chosen;
      throw new UsageError(`'${value}' is not one of ${choices.join(', ')}.${didYouMean(value, choices)}`);
    },
  };
}

export function integer(help: string, least: number, most = Number.MAX_SAFE_INTEGER): OptionSpec<number> {
  return {
    kind: 'integer',
    placeholder: 'N',
    range: [least, most],
    help,
    parse(value) {
      if (/^-?\d+(\.0+)?$/.test(value) && Number(value) >= least && Number(value) <= most)
        return Number(value);
      throw new UsageError(`'${value}' is not a whole number from ${least} to ${most}`);
    },
  };
}

/** In milliseconds. */
export function duration(help: string): OptionSpec<number> & { kind: 'duration' } {
  return { kind: 'duration', placeholder: 'DURATION', help, parse: parseDuration };
}

/** In bytes. */
export function size(help: string): OptionSpec<number> {
  return { kind: 'size', placeholder: 'SIZE', help, parse: parseSize };
}

export function pairs(help: string): OptionSpec<Record<string, string>> {
  return {
    kind: 'pairs',
    placeholder: 'KEY=VALUE',
    help,
    repeatable: true,
    parse(value, earlier) {
      const equals = value.indexOf('=');
      if (equals < 1) throw new UsageError(`'${value}' is not of the form KEY=VALUE`);
      return { ...earlier, [value.slice(0, equals)]: value.slice(equals + 1) };
    },
  };
}

export function repeatable<Value, Kind extends OptionKind>(
  spec: OptionSpec<Value> & { kind: Kind },
): OptionSpec<Value[]> & { kind: Kind } {
  return {
    ...spec,
    repeatable: true,
    parse: (value, earlier = []) => [...earlier, spec.parse(value, undefined)],
  };
}
