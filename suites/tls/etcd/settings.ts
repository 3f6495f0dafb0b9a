// etcd's settings, by the names of its flags. A configuration file replaces the flags and the variables altogether.
import { UsageError } from '../../../harness/model/outcomes.js';
import { didYouMean } from '../../../harness/support/nearest.js';
import type { Launch } from '../launch/launch.js';
import { readConfigFile } from './config-file.js';
import {
  FLAG_NAMES,
  isAboutTls,
  kindOf,
  NEWEST_MINOR,
  OLDEST_MINOR,
  RETIRED_FLAGS,
  variableOf,
} from './flags.js';
import type { EtcdSettings } from './types.js';

export interface Argument {
  flag: string;
  value: string;
  /** As they were written. */
  words: string[];
}

export const isTrue = (value = ''): boolean => /^(?:1|t|true)$/i.test(value);

/** Of `3.6.5`, or of an image with that tag. */
export function minorOf(text = ''): number | undefined {
  const minor = Number(/(?:^|:)v?3\.(\d+)\.\d+[^/]*$/.exec(text)?.[1]);
  return minor >= OLDEST_MINOR ? minor : undefined;
}

/** As Go's flag package reads them: it stops at the first word that is no flag, and `rest` begins there. */
export function parseArguments(args: string[]): { parsed: Argument[]; rest: string[] } {
  const parsed: Argument[] = [];
  let index = 0;
  while (index < args.length) {
    const [, flag, attached] = /^--?([^-=][^=]*)(?:=(.*))?$/s.exec(args[index]!) ?? [];
    if (flag === undefined) break;
    const takesNext = attached === undefined && (kindOf(flag) ?? 'boolean') !== 'boolean';
    const value = takesNext ? args[index + 1] : (attached ?? 'true');
    if (value === undefined) break;
    parsed.push({ flag, value, words: args.slice(index, (index += takesNext ? 2 : 1)) });
  }
  return { parsed, rest: args.slice(args[index] === '--' ? index + 1 : index) };
}

function argumentErrors({ launch, minor }: EtcdSettings, parsed: Argument[], [stray]: string[]): string[] {
  const unknown = parsed.find(({ flag }) => !kindOf(flag, minor) && !RETIRED_FLAGS.includes(flag))?.flag;
  if (unknown !== undefined && (minor ?? 0) <= NEWEST_MINOR) {
    const [which, hint] = kindOf(unknown)
      ? [`etcd 3.${minor}`, '']
      : ['etcd', didYouMean(unknown, FLAG_NAMES)];
    return [`${which} has no flag --${launch.known(unknown, 'a flag')}.${hint}`.replace(/\.$/, '')];
  }
  if (stray === undefined) return [];
  if (kindOf(stray.replace(/^--?/, '')) && stray.startsWith('-')) return [`${stray} has no value`];
  if (stray.startsWith('\\'))
    return [`'${stray}' is not a flag. A backslash continues a line only as its last character`];
  const hint = /^(?:true|false)$/i.test(stray) ? `. Write --${parsed.at(-1)?.flag}=${stray}` : '';
  return [`'${launch.known(stray, 'an argument')}' is not a flag${hint}`];
}

function findConfigFile(flag: string | undefined, launch: Launch): string | undefined {
  const path = flag || launch.variables.get('ETCD_CONFIG_FILE');
  if (!path) return undefined;
  const { file, exists } = launch.find(launch.known(path, 'config-file'));
  if (exists) return file;
  throw new UsageError(
    `etcd reads its settings only from the configuration file ${path}, and there is no such file`,
  );
}

/** An empty variable is as good as none, but etcd parses an empty flag. */
const needsValue = (flag: string): boolean =>
  flag === 'initial-cluster-state' || /^(?:boolean|number|duration)$/.test(kindOf(flag)!);

/** `givenConfig` is a configuration file that the user named, with nothing that starts etcd. */
export function readSettings(launch: Launch, minor: number | undefined, givenConfig?: string): EtcdSettings {
  const settings: EtcdSettings = { launch, minor, values: new Map(), findings: [], caveats: [] };
  const { values, findings } = settings;
  const { parsed, rest } = parseArguments(launch.args);
  findings.push(
    ...argumentErrors(settings, parsed, rest).map((message) => ({ kind: 'refused' as const, message })),
  );
  const flags = new Map(parsed.map(({ flag, value }) => [flag, value]));
  const given = (flag: string): string => flags.get(flag) ?? launch.variables.get(variableOf(flag)) ?? '';

  const configFile = givenConfig ?? findConfigFile(flags.get('config-file'), launch);
  if (configFile) {
    readConfigFile(configFile, settings);
    const overridden = FLAG_NAMES.filter(
      (flag) => isAboutTls(flag) && given(flag) && given(flag) !== values.get(flag),
    );
    if (overridden.length > 0)
      findings.push({
        kind: 'ignored',
        message: `with a configuration file, etcd ignores its flags and variables, and so ${overridden.join(', ')}. Move them into the file`,
      });
    return settings;
  }
  const known = FLAG_NAMES.filter((flag) => kindOf(flag, minor));
  for (const flag of known) {
    if (given(flag) || (flags.has(flag) && needsValue(flag)))
      values.set(flag, flag.endsWith('-dir') ? given(flag) : launch.known(given(flag), flag));
    // Even an empty variable counts, and one with the same value.
    if (flags.has(flag) && launch.variables.has(variableOf(flag)))
      findings.push({
        kind: 'refused',
        flag,
        message: `both --${flag} and ${variableOf(flag)} are set, and etcd exits on that. Take one of them out`,
      });
  }
  const variables = known.map(variableOf);
  const unknown = [...launch.variables].filter(
    ([name, value]) => value && name.startsWith('ETCD_') && isAboutTls(name) && !variables.includes(name),
  );
  // A unit may use a variable of its own in a flag.
  const used = launch.args.join('\n');
  for (const [name] of unknown.slice(0, 20).filter(([, value]) => !used.includes(value)))
    findings.push({
      kind: 'ignored',
      message:
        `etcd does not know the variable ${name}.${didYouMean(name, variables.filter(isAboutTls))}`.replace(
          /\.$/,
          '',
        ),
    });
  return settings;
}
