// kubeproof's own description of a cluster. docs/tls.md has the format.
import { dirname, isAbsolute, join } from 'node:path';
import type { DataDocument, DataPath } from '../../../harness/input/data-file.js';
import { UsageError } from '../../../harness/model/outcomes.js';
import { didYouMean } from '../../../harness/support/nearest.js';
import { isRecord } from '../../../harness/support/records.js';
import { isWildcardIp } from '../../../harness/x509/address.js';
import type { CredentialReader } from '../../../harness/x509/files.js';
import { bindEndpoint, endpointOf, ipOf, isTrue, located, splitList } from './values.js';
import { PEER_PORT, readIdentity, type Cluster, type Member } from './member.js';

const SHARED_KEYS = ['ca', 'cert', 'key', 'bind', 'allowedCn', 'allowedHostname', 'skipSourceCheck'] as const;
const MEMBER_KEYS = [
  ...SHARED_KEYS,
  'name',
  'access',
  'ip',
  'hostname',
  'peerClientCert',
  'peerClientKey',
  'serverCert',
  'serverKey',
  'clientAccess',
] as const;
const TOP_KEYS = [...SHARED_KEYS, 'format', 'members', 'hosts'] as const;

type Key = (typeof MEMBER_KEYS)[number] | (typeof TOP_KEYS)[number];
type Section = Partial<Record<Key, { value: unknown; at: DataPath }>>;

/** `bindAddress`, `bind_address` and `bind` are one key, and so are `certFile` and `cert`. */
const folded = (key: string): string =>
  key
    .toLowerCase()
    .replace(/[-_]/g, '')
    .replace(/(?<=.)(?:address|file)$/, '');

function readSection(document: DataDocument, value: unknown, at: DataPath, keys: readonly Key[]): Section {
  if (!isRecord(value)) throw new UsageError(`${document.where(at)}: expected a mapping of keys to values`);
  const section: Section = {};
  for (const [written, item] of Object.entries(value)) {
    const where = document.where([...at, written]);
    const key = keys.find((candidate) => folded(candidate) === folded(written));
    if (!key)
      throw new UsageError(`${where}: unknown key '${written.slice(0, 40)}'.${didYouMean(written, keys)}`);
    if (section[key]) throw new UsageError(`${where}: '${key}' is given twice`);
    if (item !== null && item !== '') section[key] = { value: item, at: [...at, written] };
  }
  return section;
}

function readMember(
  section: Section,
  at: DataPath,
  document: DataDocument,
  folder: string,
  reader: CredentialReader,
): Member {
  const texts = <T>(key: Key, read: (text: string) => T[]): T[] =>
    [section[key]?.value ?? []].flat().flatMap((item) =>
      located(`${document.where(section[key]!.at)}: '${key}'`, () => {
        if (typeof item !== 'string') throw new UsageError('expected text, or a list of texts');
        return read(item);
      }),
    );
  const list = <T>(key: Key, read: (text: string) => T): T[] =>
    texts(key, (text) => splitList(text).map(read));
  const paths = (key: Key): string[] =>
    texts(key, (path) => {
      if (/-----BEGIN|^LS0tLS1/.test(path)) throw new UsageError("expected a file's path, not its content");
      return [isAbsolute(path) ? path : join(folder, path)];
    });
  const missing = (what: string): UsageError =>
    new UsageError(`${document.where(at)}: this member has no ${what}`);
  const identity = (certKey: Key, keyKey: Key): Member['identity'] | undefined => {
    const [cert] = paths(certKey);
    return cert === undefined
      ? undefined
      : located(document.where(at), () => readIdentity(reader, cert, paths(keyKey)[0] ?? cert));
  };

  const ips = list('ip', ipOf);
  const [port = PEER_PORT] = [
    ...list('access', (text) => endpointOf(text, 0)),
    ...list('bind', (text) => bindEndpoint(text, 0)),
  ]
    .map((endpoint) => endpoint.port)
    .filter(Boolean);
  const bind = list('bind', (text) => bindEndpoint(text, port));
  const fallback =
    bind.find(({ host }) => !isWildcardIp(host)) ??
    (ips[0] === undefined ? undefined : { host: ips[0], port });
  const [access = fallback, ...moreAccess] = list('access', (text) => endpointOf(text, port));
  if (!access) throw missing("address to be dialled at: give 'access' or 'ip'");
  const [peer, server] = [identity('cert', 'key'), identity('serverCert', 'serverKey')];
  if (!peer) throw missing("'cert'");
  const roots = paths('ca').flatMap((file) =>
    located(document.where(section.ca!.at), () => reader.roots(file)),
  );
  if (roots.length === 0) throw missing("'ca', and there is none at the top of the file");
  const clientHosts = list('clientAccess', (text) => endpointOf(text, 0).host);
  return {
    name: texts('name', (name) => [name])[0] ?? access.host,
    access: [access, ...moreAccess],
    bind: bind.length > 0 ? bind : [{ host: '0.0.0.0', port }],
    ips,
    hostnames: list('hostname', (text) => endpointOf(text, 0).host),
    identity: peer,
    diallingIdentity: identity('peerClientCert', 'peerClientKey'),
    roots,
    rules: {
      allowedCommonNames: list('allowedCn', String),
      allowedHostnames: list('allowedHostname', String),
      skipSourceCheck: list('skipSourceCheck', isTrue)[0],
    },
    clientPort:
      (server ?? clientHosts[0])
        ? { identity: server ?? peer, hosts: clientHosts.length > 0 ? clientHosts : [access.host] }
        : undefined,
  };
}

export function readClusterFile(document: DataDocument, file: string, reader: CredentialReader): Cluster {
  const { members, hosts, format, ...shared } = readSection(document, document.value, [], TOP_KEYS);
  if (format && format.value !== '1')
    throw new UsageError(`${document.where(format.at)}: this kubeproof reads only format 1`);
  const listed = members?.value;
  const entries: [string | number, unknown][] = Array.isArray(listed)
    ? [...listed.entries()]
    : Object.entries(isRecord(listed) ? listed : {});
  if (entries.length === 0)
    throw new UsageError(`${document.where(['members'])}: 'members' must list one member or more`);
  if (hosts && !isRecord(hosts.value))
    throw new UsageError(`${document.where(hosts.at)}: 'hosts' must map names to IP addresses`);
  return {
    absent: [],
    hosts: Object.fromEntries(
      Object.entries(hosts?.value ?? {}).map(([name, ip]) =>
        located(document.where(['hosts', name]), () => [endpointOf(name, 0).host, ipOf(String(ip))]),
      ),
    ),
    members: entries.map(([key, value]) => {
      const at = [...members!.at, key];
      const named = typeof key === 'string' && { name: { value: key, at } };
      return readMember(
        { ...shared, ...named, ...readSection(document, value, at, MEMBER_KEYS) },
        at,
        document,
        dirname(file),
        reader,
      );
    }),
  };
}
