// The user's own arguments, variables and configuration file, with the changes that the sandbox forces.
import { join, resolve } from 'node:path';
import type { YAMLMap } from 'yaml';
import { readTextFile } from '../../../harness/input/text-file.js';
import { yaml } from '../../../harness/input/yaml.js';
import { UsageError } from '../../../harness/model/outcomes.js';
import type { PlacedServer } from '../members/layout.js';
import { isUnknown } from '../launch/launch.js';
import { put } from '../scratch.js';
import { kindOf, NESTED_KEYS, variableOf } from './flags.js';
import { peerUrls } from './member.js';
import { minorOf, parseArguments } from './settings.js';
import type { EtcdSettings } from './types.js';
import {
  canonicalUrl,
  initialCluster,
  listedUrls,
  LISTENERS,
  nameOf,
  parseUrl,
  urlsOf,
  writtenUrls,
} from './urls.js';
import { DISCOVERY, isNewCluster } from './validate.js';

export interface Change {
  flag: string;
  /** Without one, the setting is left out. */
  value?: string;
  why: string;
}

export interface EtcdProgram {
  path: string;
  version: string;
  /** Its help, which tells the flags that it has. */
  help: string;
}

/** The cluster that the members found in the sandbox. */
export interface Founding {
  /** Those of `initial-cluster`. */
  entries: string[];
  token?: string;
}

/** It starts with no data, so it has to found the cluster with the members that are here. */
function* membershipChanges(settings: EtcdSettings, { entries, token }: Founding): Generator<Change> {
  const why = 'the members that were given found a new cluster';
  const { values } = settings;
  if (!isNewCluster(settings)) {
    yield { flag: 'initial-cluster-state', value: 'new', why };
    yield { flag: 'initial-cluster-token', value: token, why };
  }
  const discovery = [...values.keys()].filter(
    (flag) => flag.startsWith('discovery') && flag !== 'discovery-fallback',
  );
  const discovers = DISCOVERY.some((flag) => values.has(flag));
  for (const flag of discovers ? discovery : []) yield { flag, why };
  const names = (list: string[]): string => [...new Set(list)].toSorted().join();
  const listed = values.has('initial-cluster')
    ? initialCluster(settings).map(({ name }) => name)
    : [nameOf(settings)];
  const isRefused = values.has('initial-cluster') && listedUrls(settings).length === 0;
  const isSame = names(listed) === names(entries.map((entry) => entry.split('=')[0]!));
  if (isRefused || (isSame && isNewCluster(settings) && !discovers)) return;
  if (!isSame || !values.has('initial-cluster'))
    yield { flag: 'initial-cluster', value: entries.join(), why };
  // Only a member that founds a cluster has to advertise what the list says.
  if (!isNewCluster(settings) || !values.has('initial-cluster'))
    yield {
      flag: 'initial-advertise-peer-urls',
      value: peerUrls(settings)
        .map(({ text }) => text)
        .join(),
      why,
    };
}

/** A Pod's image may be newer than the etcd at hand, which would exit at a flag that it lacks. */
function* versionChanges({ launch, values, configFile }: EtcdSettings, etcd: EtcdProgram): Generator<Change> {
  if (configFile || (minorOf(launch.image) ?? 0) <= minorOf(etcd.version)!) return;
  for (const flag of [...values.keys()].filter((one) => !new RegExp(`--${one}(?![\\w-])`).test(etcd.help))) {
    if (/cert|key|-san-/.test(flag))
      throw new UsageError(
        `${launch.file} sets ${flag}, which etcd ${etcd.version} lacks. Give a newer --etcd`,
      );
    yield { flag, why: `etcd ${etcd.version} lacks it, and the image is newer` };
  }
}

export function forcedChanges(
  server: PlacedServer,
  founding: Founding,
  folder: string,
  etcd: EtcdProgram,
): Change[] {
  const { settings, files } = server.own!;
  const { values } = settings;
  const changes: Change[] = [];
  const set = (flag: string, value: string | undefined, why: string): void =>
    void changes.push({ flag, value, why });
  const writes = "it may write only in the run's own folder";
  set('data-dir', join(folder, 'data'), writes);
  set('wal-dir', undefined, writes);
  for (const flag of LISTENERS) {
    const urls = writtenUrls(settings, flag).map((text, index) => {
      const url = parseUrl(text);
      return typeof url !== 'string' && url.isUnix && url.host.includes('/')
        ? `unix${url.isTls ? 's' : ''}://${flag}:${index}`
        : text;
    });
    if (values.has(flag)) set(flag, urls.join(), writes);
  }
  const forwarded = server.listen
    .slice(server.bind.length)
    .map((at) => canonicalUrl({ ...peerUrls(settings)[0]!, ...at }));
  if (forwarded.length > 0)
    set(
      'listen-peer-urls',
      [...urlsOf(settings, 'listen-peer-urls').map(({ text }) => text), ...forwarded].join(),
      'nothing forwards its access address here',
    );
  const reads = 'kubeproof reads its log';
  if (values.has('logger') || minorOf(etcd.version) === 4) set('logger', 'zap', reads);
  set('log-outputs', 'stderr', reads);
  // Only the debug level tells of a failed dial at once.
  const hasPeers = founding.entries.some((entry) => !entry.startsWith(`${server.name}=`));
  if (hasPeers || values.has('log-level')) set('log-level', hasPeers ? 'debug' : 'info', reads);
  for (const flag of ['log-output', 'log-format', 'enable-log-rotation']) set(flag, undefined, reads);
  const copy = 'the file is here on this machine';
  const here = (path: string): string => (files.has(path) ? resolve(files.get(path)!) : path);
  for (const [flag, value] of values) {
    if (flag.endsWith('-file')) set(flag, here(value), copy);
    if (flag === 'auth-token') set(flag, value.replace(/(?<=-key=)[^,]+/g, here), copy);
  }
  const all = [...changes, ...membershipChanges(settings, founding), ...versionChanges(settings, etcd)];
  return [...new Map(all.map((change) => [change.flag, change])).values()].filter(
    ({ flag, value }) => value !== values.get(flag),
  );
}

/** Edits the text, since a value's quotes and spelling matter to etcd. */
function changedConfig(file: string, changes: Change[]): string {
  const { isMap, isScalar, parseDocument } = yaml();
  const document = parseDocument(readTextFile(file), { version: '1.1' });
  const spelling = (map: unknown, key: string): string[] =>
    isMap(map)
      ? (map as YAMLMap).items.flatMap((item) =>
          isScalar(item.key) && String(item.key.value).toLowerCase() === key ? String(item.key.value) : [],
        )
      : [];
  for (const { flag, value } of changes) {
    const [first = flag, inner] = NESTED_KEYS.get(flag) ?? [];
    const section = inner === undefined ? [] : spelling(document.contents, first).slice(-1);
    // A section that is an alias shares its keys with another, so it gets a copy of its own.
    if (inner !== undefined && !isMap(document.getIn(section)))
      document.setIn(section, document.createNode((document.toJS() as Record<string, unknown>)[section[0]!]));
    for (const key of spelling(document.getIn(section), inner ?? first)) document.deleteIn([...section, key]);
    if (value !== undefined)
      document.setIn([...section, inner ?? first], kindOf(flag) === 'list' ? [value] : value);
  }
  return document.toString({ lineWidth: 0 });
}

/** Each change is made where the user made the setting. Of the variables, only etcd's own are passed on. */
export function sandboxLaunch(
  { launch, configFile }: EtcdSettings,
  changes: Change[],
  folder: string,
): { args: string[]; env: Record<string, string> } {
  const env = new Map(
    [...launch.variables].filter(([name, value]) => name.startsWith('ETCD_') && !isUnknown(value)),
  );
  const { parsed, rest } = parseArguments(launch.args);
  let given = parsed.map(({ flag, words }) => ({
    flag,
    words: words.map((word) => word.replaceAll('\0', '')),
  }));
  const applied = configFile
    ? [{ flag: 'config-file', value: put(folder, 'config.yaml', changedConfig(configFile, changes)) }]
    : changes;
  for (const { flag, value } of applied) {
    const [variable, isFlag] = [variableOf(flag), given.some((argument) => argument.flag === flag)];
    given = given.filter((argument) => argument.flag !== flag);
    if (value === undefined) env.delete(variable);
    else if (env.has(variable) && !isFlag) env.set(variable, value);
    else given.push({ flag, words: [`--${flag}=${value}`] });
  }
  return { args: [...given.flatMap(({ words }) => words), ...rest], env: Object.fromEntries(env) };
}
