// Tells each kind of input to --cluster by its content, and joins them into one cluster.
import { resolve as absolute } from 'node:path';
import { canonicalIp, formatAddress } from '../../../harness/address.js';
import { parseDataDocuments } from '../../../harness/input/data-file.js';
import { withListsOpened } from '../../../harness/input/manifests.js';
import { readTextFile } from '../../../harness/input/text-file.js';
import { UsageError } from '../../../harness/model/outcomes.js';
import { isRecord } from '../../../harness/support/records.js';
import { splitCommand } from '../../../harness/support/shell-words.js';
import type { CredentialReader } from '../../../harness/x509/credential-reader.js';
import { findControlPlane, layoutAround } from '../control-plane/layouts.js';
import { readControlPlane, type ControlPlane } from '../control-plane/read.js';
import { etcdServer } from '../etcd/member.js';
import { minorOf, readSettings } from '../etcd/settings.js';
import type { EtcdSettings } from '../etcd/types.js';
import { initialCluster, LISTENERS } from '../etcd/urls.js';
import { servesTls } from '../etcd/validate.js';
import { followScript } from '../launch/command.js';
import { readEnvironmentFile } from '../launch/environment-file.js';
import { findInFolder, isFolder } from '../launch/find-file.js';
import { Launch, type LaunchOptions } from '../launch/launch.js';
import { containerOf, readPod } from '../launch/pod.js';
import { isUnit, readUnit, UNIT_FOLDERS } from '../launch/systemd-unit.js';
import type { TlsSettings } from '../suite.js';
import { readClusterFile } from './cluster-file.js';
import { isMember, type EtcdCluster, type Server } from './member.js';
import { endpointOf, ipOf, located } from './values.js';

const MOST_MEMBERS = 32;
const LIMIT_BYTES = 2 ** 20;

/** Where a node keeps what starts etcd. The last are for kubeadm's PKI folder, or etcd's part of that. */
const PLACES = [
  'etc/kubernetes/manifests/etcd.yaml',
  'var/lib/rancher/rke2/agent/pod-manifests/etcd.yaml',
  'var/lib/rancher/rke2/server/db/etcd/config',
  'var/lib/rancher/k3s/server/db/etcd/config',
  ...UNIT_FOLDERS.map((folder) => `${folder}/etcd.service`),
  'etc/etcd.env',
  ...['conf', 'env', 'conf.yml', 'conf.yaml', 'config.yml', 'yml'].map((ending) => `etc/etcd/etcd.${ending}`),
  'etc/default/etcd',
  '../manifests/etcd.yaml',
  '../etcd.yaml',
  '../../manifests/etcd.yaml',
];

/** The variables in which packages and playbooks keep more flags. */
const EXTRA_FLAGS = ['DAEMON_ARGS', 'ETCD_OPTS', 'ETCD_ARGS', 'ETCD_OPTIONS'];

interface Input {
  path: string;
  cluster?: EtcdCluster;
  settings?: EtcdSettings;
  controlPlane?: ControlPlane;
}

interface Reading extends LaunchOptions {
  reader: CredentialReader;
  /** The version of `--etcd`. */
  minor?: number;
}

/** A PKI folder that is named along with its manifest is no member of its own. */
function separatePki(paths: string[], pki: string | undefined): { paths: string[]; pki?: string } {
  const [folder, file] = [paths.find(isFolder), paths.find((path) => !isFolder(path))];
  if (paths.length !== 2 || folder === undefined || file === undefined) return { paths, pki };
  const own = findInFolder(folder, PLACES);
  if (findControlPlane(folder)?.manifest)
    return { paths: own && absolute(own) === absolute(file) ? [folder] : paths, pki };
  return absolute(own ?? file) === absolute(file) ? { paths: [file], pki: folder } : { paths, pki };
}

/** etcd's own files, or else a cluster file. */
function readFile(file: string, reading: Reading): Omit<Input, 'path'> {
  const text = readTextFile(file, LIMIT_BYTES);
  const launch = new Launch(file, reading);
  const launched = (start: () => void): Omit<Input, 'path'> =>
    located(file, () => {
      start();
      const minors = [minorOf(launch.image), reading.minor].filter((minor) => minor !== undefined);
      return { settings: readSettings(launch, minors.length > 0 ? Math.max(...minors) : undefined) };
    });
  if (isUnit(text) && /^[^#\n]*<<-?[ \t]*["']?\w[^]*^[ \t]*\[Service\]/m.test(text.slice(0, 4096)))
    throw new UsageError(`${file} is a script that writes a unit. Name the unit that it writes`);
  if (isUnit(text)) return launched(() => readUnit(launch, 'etcd'));
  const isYaml = /^(?:kind|name|members|"?[\w-]+-urls"?):/m.test(text) || /^\s*[{[]\s*["{]/.test(text);
  if (
    !isYaml &&
    /^[ \t]*(?:exec |sudo |nohup )?(?:[\w./${}-]*\/)?(?:etcd|docker run|podman run)[ \t]+[-\\"$]|^[ \t]*exec \S*etcd$/m.test(
      text,
    )
  ) {
    return launched(() => {
      if (!followScript(text, [], 'etcd', launch))
        throw new UsageError('it is a script in which no start of etcd is found');
    });
  }
  if (!isYaml && /^[ \t]*(?:export[ \t]+)?(?:ETCD_\w+|DAEMON_ARGS)[ \t]*=/m.test(text)) {
    return launched(() => {
      readEnvironmentFile(launch.count(text), file, 'shell', launch);
      const flags = EXTRA_FLAGS.map((name) => launch.variables.get(name)?.trim() ?? '').filter((value) =>
        value.startsWith('-'),
      );
      launch.args = flags.flatMap((value) => splitCommand(value));
    });
  }

  const documents = text.trimStart().startsWith('-----BEGIN')
    ? []
    : parseDataDocuments(text, file, { scalarsAsText: true });
  const inputs = withListsOpened(documents).flatMap((document): (() => Omit<Input, 'path'>)[] => {
    const { value } = document;
    if (!isRecord(value)) return [];
    if (value.kind === 'Pod' && containerOf(value, 'kube-apiserver'))
      return [() => ({ controlPlane: readControlPlane(layoutAround(file), reading) })];
    if (value.kind === 'Pod') return [() => launched(() => readPod(value, 'etcd', launch))];
    if (!Object.keys(value).some((key) => /-urls$|-transport-security$|^initial-cluster/.test(key)))
      return value.kind === undefined
        ? [() => ({ cluster: readClusterFile(document, file, reading.reader) })]
        : [];
    return [() => ({ settings: located(file, () => readSettings(launch, reading.minor, file)) })];
  });
  if (inputs.length > 1)
    throw new UsageError(
      `${file} holds ${inputs.length} configurations. Give each member's in a file of its own`,
    );
  if (inputs[0]) return inputs[0]();
  throw new UsageError(
    `${file} is no cluster file with 'members', and no systemd unit, environment file, YAML configuration or Pod manifest of etcd`,
  );
}

function readInput(path: string, given: Reading): Input {
  if (!isFolder(path)) return { path, ...readFile(path, given) };
  const reading = { ...given, folder: path };
  const [file, layout] = [findInFolder(path, PLACES), findControlPlane(path)];
  if (!file && !layout) {
    throw new UsageError(
      `${path} is a folder with no manifests/etcd.yaml in it or beside it, and no other settings of etcd in a usual place. Name their file, and the folder with --pki`,
    );
  }
  return {
    path: file ?? path,
    ...(file && readFile(file, reading)),
    controlPlane: layout && readControlPlane(layout, reading),
  };
}

/** A unit may be named along with its drop-ins and its environment file. Together they are one member. */
function withoutIncluded(inputs: Input[]): Input[] {
  const includes = (input: Input, other: Input): boolean =>
    absolute(input.path) !== absolute(other.path) &&
    !!input.settings?.launch.included.has(absolute(other.path));
  return inputs.map((input, index) =>
    inputs.some((other, at) => includes(other, input) && (at < index || !includes(input, other)))
      ? { ...input, settings: undefined }
      : input,
  );
}

function setReverseNames(
  servers: Server[],
  reverse: Record<string, string>,
  hosts: Record<string, string>,
): void {
  for (const [key, name] of Object.entries(reverse)) {
    const named = servers.filter(({ name: own, access, bind, ips }) =>
      [own, ...ips, ...[...access, ...bind].flatMap(({ host }) => [host, hosts[host]])].includes(
        canonicalIp(key) ?? key,
      ),
    );
    if (named.length === 0) throw new UsageError(`--reverse: no member has the name or the address '${key}'`);
    for (const server of named) server.reverseName = located('--reverse', () => endpointOf(name, 0).host);
  }
}

function refuseWithoutTls(servers: Server[], controlPlanes: ControlPlane[]): void {
  const hasNothing = ({ own }: Server): boolean =>
    !!own &&
    own.settings.findings.length + own.settings.launch.ambiguities.length === 0 &&
    !servesTls(own.settings, LISTENERS);
  if (controlPlanes.length > 0 || !servers.every(hasNothing)) return;
  const { file, absentFiles } = servers[0]!.own!.settings.launch;
  const hint =
    absentFiles.length > 0 ? `. It would also read ${absentFiles.join(' and ')}, which is not here` : '';
  throw new UsageError(`${file}: this member does not use TLS, so there is nothing to check${hint}`);
}

export function readCluster(
  { cluster = [], pki: givenPki, resolve = {}, reverse = {}, variable, ca }: TlsSettings,
  reader: CredentialReader,
  etcdVersion?: string,
): EtcdCluster & { controlPlanes: ControlPlane[] } {
  const { paths, pki } = separatePki(cluster, givenPki);
  const inputs = withoutIncluded(
    paths.map((path) => readInput(path, { pki, variable, reader, minor: minorOf(etcdVersion) })),
  );
  const resolved = Object.entries(resolve).map(([name, ip]) =>
    located('--resolve', () => [endpointOf(name, 0).host, ipOf(ip)] as const),
  );
  const hosts = Object.fromEntries([
    ...inputs.flatMap((input) => Object.entries(input.cluster?.hosts ?? {})),
    ...resolved,
  ]);
  const systemRoots = ca?.flatMap((file) => reader.roots(file, 'kubernetes'));
  const servers = inputs.flatMap(({ path, settings, cluster: written, controlPlane }): Server[] => {
    if (!settings) return written?.members ?? [];
    const server = located(path, () => etcdServer(settings, { reader, hosts, systemRoots }));
    if (controlPlane) controlPlane.localMember = server.name;
    return [server];
  });
  if (servers.length > MOST_MEMBERS)
    throw new UsageError(`${servers.length} members are over the limit of ${MOST_MEMBERS}`);
  const names = servers.map(({ name }) => name);
  const repeated = names.find((name, index) => names.indexOf(name) !== index);
  if (repeated !== undefined) throw new UsageError(`two members are named '${repeated}'`);
  const controlPlanes = inputs.flatMap(({ controlPlane }) => controlPlane ?? []);
  refuseWithoutTls(servers, controlPlanes);

  // Each member dials the others where its own list says that they are.
  const listed = servers.flatMap(({ own }) => (own ? initialCluster(own.settings) : []));
  for (const { name, url } of listed) {
    const access = servers.find((server) => server.name === name)?.access;
    if (
      typeof url !== 'string' &&
      url.isTls &&
      !url.isUnix &&
      access?.every((known) => formatAddress(known) !== formatAddress(url))
    )
      access.push({ host: url.host, port: url.port });
  }
  setReverseNames(servers, reverse, hosts);
  return {
    members: servers.filter(isMember),
    others: servers.filter((server) => !isMember(server)),
    hosts,
    absent: [...new Set(listed.map(({ name }) => name.trim()))].filter((name) => !names.includes(name)),
    controlPlanes,
  };
}
