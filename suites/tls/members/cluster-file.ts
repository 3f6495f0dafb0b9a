// kubeproof's own description of a cluster. docs/tls-etcd.md has the format.
import { dirname, isAbsolute, join } from 'node:path';
import { isWildcardIp } from '../../../harness/address.js';
import type { DataDocument } from '../../../harness/input/data-file.js';
import { checked, nameOfPath, zod } from '../../../harness/input/schema.js';
import { UsageError } from '../../../harness/model/outcomes.js';
import { flag } from '../../../harness/options/spec.js';
import { isRecord } from '../../../harness/support/records.js';
import type { CredentialReader } from '../../../harness/x509/credential-reader.js';
import { PEER_PORT, readIdentity, type EtcdCluster, type Member } from './member.js';
import { bindEndpoint, endpointOf, ipOf, located, splitList } from './values.js';

const SHARED_KEYS = ['ca', 'cert', 'key', 'bind', 'allowedCn', 'allowedHostname', 'skipSourceCheck'] as const;
const MEMBER_KEYS = [
  ...SHARED_KEYS,
  'name',
  'access',
  'ip',
  'hostname',
  'reverseName',
  'peerClientCert',
  'peerClientKey',
  'serverCert',
  'serverKey',
  'clientAccess',
] as const;
const TOP_KEYS = [...SHARED_KEYS, 'format', 'members', 'hosts'];

type Key = (typeof MEMBER_KEYS)[number];
type Section = Partial<Record<Key, string | string[]>>;

/** `bindAddress`, `bind_address` and `bind` are one key, and so are `certFile` and `cert`. */
const folded = (key: string): string =>
  key
    .toLowerCase()
    .replace(/[-_]/g, '')
    .replace(/(?<=.)(?:address|file)$/, '');

/** A mapping with its keys in their usual spelling, and without empty values. Its lines are still the file's. */
function respelled({ value, where }: DataDocument, keys: readonly string[]): DataDocument {
  if (!isRecord(value)) return { value, where };
  const written = new Map<string | number, string>();
  for (const [name, item] of Object.entries(value)) {
    const key = keys.find((candidate) => folded(candidate) === folded(name));
    if (key && written.has(key)) throw new UsageError(`${where([name])}: '${key}' is given twice`);
    if (!key || (item !== null && item !== '')) written.set(key ?? name, name);
  }
  return {
    value: Object.fromEntries([...written].map(([key, name]) => [key, value[name]])),
    where: (path) => where(path.map((key, depth) => (depth === 0 && written.get(key)) || key)),
  };
}

function readMember(
  section: Section,
  where: (key?: Key) => string,
  folder: string,
  reader: CredentialReader,
): Member {
  const texts = <T>(key: Key, read: (text: string) => T[]): T[] =>
    [section[key] ?? []].flat().flatMap((item) => located(`${where(key)}: '${key}'`, () => read(item)));
  const list = <T>(key: Key, read: (text: string) => T): T[] =>
    texts(key, (text) => splitList(text).map(read));
  const paths = (key: Key): string[] =>
    texts(key, (path) => {
      if (/-----BEGIN|^LS0tLS1/.test(path)) throw new UsageError("expected a file's path, not its content");
      return [isAbsolute(path) ? path : join(folder, path)];
    });
  const missing = (what: string): UsageError => new UsageError(`${where()}: this member has no ${what}`);
  const identity = (certKey: Key, keyKey: Key): Member['identity'] | undefined => {
    const [cert] = paths(certKey);
    return cert === undefined
      ? undefined
      : located(where(), () => readIdentity(reader, cert, paths(keyKey)[0] ?? cert));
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
  const roots = paths('ca').flatMap((file) => located(where('ca'), () => reader.roots(file)));
  if (roots.length === 0) throw missing("'ca', and there is none at the top of the file");
  const clientHosts = list('clientAccess', (text) => endpointOf(text, 0).host);
  return {
    name: texts('name', (name) => [name])[0] ?? access.host,
    access: [access, ...moreAccess],
    bind: bind.length > 0 ? bind : [{ host: '0.0.0.0', port }],
    ips,
    hostnames: list('hostname', (text) => endpointOf(text, 0).host),
    reverseName: list('reverseName', (text) => endpointOf(text, 0).host)[0],
    identity: peer,
    diallingIdentity: identity('peerClientCert', 'peerClientKey'),
    roots,
    rules: {
      allowedCommonNames: list('allowedCn', String),
      allowedHostnames: list('allowedHostname', String),
      skipSourceCheck: list('skipSourceCheck', (text) => flag('').parse(text, undefined))[0],
    },
    clientPort:
      (server ?? clientHosts[0])
        ? { identity: server ?? peer, hosts: clientHosts.length > 0 ? clientHosts : [access.host] }
        : undefined,
  };
}

export function readClusterFile(document: DataDocument, file: string, reader: CredentialReader): EtcdCluster {
  const z = zod();
  const texts = z.union([z.string(), z.array(z.string())], 'must be text, or a list of texts').optional();
  const textsAt = (keys: readonly Key[]): Record<string, typeof texts> =>
    Object.fromEntries(keys.map((key) => [key, texts]));
  const schema = z.strictObject({
    ...textsAt(SHARED_KEYS),
    format: z.literal('1', 'must be 1: this kubeproof reads only format 1').optional(),
    members: z.custom<object>(
      (all) => all instanceof Object && Object.keys(all).length > 0,
      'must list one member or more',
    ),
    hosts: z.record(z.string(), z.string(), 'must map names to IP addresses').optional(),
  });
  const top = respelled(document, TOP_KEYS);
  const { members, hosts = {}, ...shared } = checked(schema, top);
  return {
    absent: [],
    hosts: Object.fromEntries(
      Object.entries(hosts).map(([name, ip]) =>
        located(top.where(['hosts', name]), () => [endpointOf(name, 0).host, ipOf(ip)]),
      ),
    ),
    members: Object.entries(members).map(([name, value]) => {
      const at = ['members', Array.isArray(members) ? Number(name) : name];
      const member = respelled({ value, where: (path) => top.where([...at, ...path]) }, MEMBER_KEYS);
      const own: Section = checked(z.strictObject(textsAt(MEMBER_KEYS)), member, (path) =>
        nameOfPath([...at, ...path]),
      );
      const where = (key?: Key): string =>
        (key && key in shared && !own[key] ? top : member).where(key ? [key] : []);
      return readMember(
        { ...shared, ...(!Array.isArray(members) && { name }), ...own },
        where,
        dirname(file),
        reader,
      );
    }),
  };
}
