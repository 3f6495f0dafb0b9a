// The file of `etcd --config-file`. etcd passes over a key that it does not know, but not a value of the wrong type.
import { parseDataDocuments } from '../../../harness/input/data-file.js';
import { UsageError } from '../../../harness/model/outcomes.js';
import { isRecord } from '../../../harness/support/records.js';
import { valueAt } from '../parsed.js';
import { isAboutTls, isFlagOnly, kindOf, NESTED_KEYS, OLDEST_MINOR, type FlagKind } from './flags.js';
import type { EtcdSettings } from './types.js';

const FLAG_OF_KEY = new Map([...NESTED_KEYS].map(([flag, path]) => [path.join('.'), flag]));
const SECTIONS = new Set([...NESTED_KEYS.values()].map(([section]) => section));
const NEWER_THAN_34 = /-allowed-/;

const EXPECTED: Record<FlagKind, string> = {
  boolean: 'true or false, without quotes',
  number: 'a whole number, without quotes',
  duration: 'a whole number of nanoseconds',
  text: 'text. Put quotes around it',
  urls: 'one text, with commas between the URLs',
  list: 'a list, as in [a, b]',
};

/** As the flag would have it, or nothing if it has the wrong type. */
function asFlagValue(value: unknown, kind: FlagKind): string | undefined {
  if (kind === 'list') return Array.isArray(value) ? value.join() : undefined;
  if (kind === 'boolean') return typeof value === 'boolean' ? String(value) : undefined;
  if (kind === 'text' || kind === 'urls') return typeof value === 'string' ? value : undefined;
  return typeof value === 'number' && Number.isInteger(value)
    ? `${value}${kind === 'duration' ? 'ns' : ''}`
    : undefined;
}

function whyIgnored(key: string): string {
  const flag = key.replace(/.*\./, '');
  const place = NESTED_KEYS.get(flag);
  if (isFlagOnly(flag) || flag === 'crl-file')
    return `etcd ignores '${key}': only a flag or a variable can set that`;
  return `etcd ignores the key '${key}'${place ? `. Write it as '${place[1]}' under '${place[0]}'` : ''}`;
}

export function readConfigFile(file: string, settings: EtcdSettings): void {
  const { launch, minor, values, findings } = settings;
  settings.configFile = file;
  const [{ value: config, where } = { value: {}, where: () => file }] = parseDataDocuments(
    launch.include(file),
    file,
    { wordsAsBooleans: true },
  );
  if (!isRecord(config))
    throw new UsageError(`${file} is no YAML mapping, as etcd's configuration file has to be`);

  const read = (keys: string[], value: unknown): void => {
    // Go matches keys without regard to case.
    const key = keys.join('.').toLowerCase();
    const note = (kind: 'refused' | 'ignored', message: string, flag?: string): void => {
      if (findings.length < 100)
        findings.push({ kind, flag, message, file, line: Number(where(keys).slice(file.length + 1)) });
    };
    if (value === null) return;
    if (SECTIONS.has(key)) {
      if (!isRecord(value)) return note('refused', `'${key}' has to be a mapping`);
      for (const [inner, item] of Object.entries(value)) read([...keys, inner], item);
      return;
    }
    const flag = FLAG_OF_KEY.get(key) ?? (NESTED_KEYS.has(key) || isFlagOnly(key) ? '' : key);
    const kind = minor === OLDEST_MINOR && NEWER_THAN_34.test(flag) ? undefined : kindOf(flag, minor);
    if (!kind) {
      // etcd's own sample once had this key. Beside a CA file it would change nothing.
      if (
        key === 'peer-transport-security.peer-client-cert-auth' &&
        valueAt(config, keys[0]!, 'trusted-ca-file')
      )
        return;
      if (value && isAboutTls(keys.at(-1)!) && !kindOf(flag)) note('ignored', whyIgnored(key));
      else if (value && NEWER_THAN_34.test(flag)) note('ignored', `etcd 3.4 ignores the key '${key}'`);
      return;
    }
    const text = asFlagValue(value, kind);
    // Without a version, a key that only 3.4 had is taken for one that is left over.
    if (text === undefined && (minor !== undefined || kindOf(flag, 5) || kindOf(flag, 6)))
      note('refused', `'${key}' has to be ${EXPECTED[kind]}`, flag);
    if (text) values.set(flag, launch.known(text, key));
  };
  for (const [key, value] of Object.entries(config)) read([key], value);
}
