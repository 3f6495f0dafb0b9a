// etcd's settings, by the names of its flags, from each form in which a member may keep them.
import { isRecord, listOf } from '../../../harness/support/records.js';

export type EtcdSettings = Map<string, string>;

const flagOf = (variable: string): string =>
  variable.slice('ETCD_'.length).toLowerCase().replaceAll('_', '-');

const ASSIGNMENT =
  /^[ \t]*(?:export[ \t]+)?(\w+)[ \t]*=[ \t]*(?:"([^"]*)"|'([^']*)'|(.*?)(?:[ \t]+#.*)?)[ \t]*(?:#.*)?$/gm;

function fromVariables(variables: Iterable<[string, string]>): EtcdSettings {
  return new Map(
    [...variables]
      .filter(([name, value]) => name.startsWith('ETCD_') && value !== '')
      .map(([name, value]) => [flagOf(name), value]),
  );
}

/** An environment file, as systemd or a shell reads it. */
export function fromEnvironmentFile(text: string): EtcdSettings {
  const variables = new Map<string, string>();
  const expand = (value: string): string =>
    value.replace(
      /\$\{(\w+)\}|\$(\w+)/g,
      (whole, braced?: string, bare?: string) => variables.get(braced ?? bare ?? '') ?? whole,
    );
  for (const [, name = '', double, single, bare = ''] of text.replaceAll('\\\n', '').matchAll(ASSIGNMENT)) {
    variables.set(name, single ?? expand(double ?? bare));
  }
  return fromVariables(variables);
}

const textOf = (value: unknown): string =>
  [value]
    .flat()
    .filter((item) => typeof item === 'string')
    .join();

/** The file of `etcd --config-file`. */
export function fromConfigFile(config: Record<string, unknown>): EtcdSettings {
  const section = (name: string, prefix: string): [string, unknown][] =>
    Object.entries(isRecord(config[name]) ? config[name] : {}).map(([key, value]) => [
      `${prefix}${key.replace(/^allowed-/, 'cert-$&')}`,
      value,
    ]);
  const all = [
    ...Object.entries(config),
    ...section('client-transport-security', ''),
    ...section('peer-transport-security', 'peer-'),
  ];
  return new Map(
    all.map(([key, value]) => [key, textOf(value)] as const).filter(([, value]) => value !== ''),
  );
}

/** A static Pod's manifest, as kubeadm writes it. */
export function fromPod({ spec }: Record<string, unknown>): EtcdSettings {
  const containers = listOf(isRecord(spec) && spec.containers).filter(isRecord);
  const { command, args, env } = containers.find(({ name }) => name === 'etcd') ?? containers[0] ?? {};
  const settings = fromVariables(
    listOf(env)
      .filter(isRecord)
      .map(({ name, value }) => [textOf(name), textOf(value)]),
  );
  const words = [...listOf(command), ...listOf(args)].map(textOf);
  words.forEach((word, index) => {
    const [, name, value] = /^--?([\w-]+)(?:=(.*))?$/s.exec(word) ?? [];
    const next = words[index + 1];
    if (name) settings.set(name, value ?? (next === undefined || next.startsWith('-') ? 'true' : next));
  });
  return settings;
}
