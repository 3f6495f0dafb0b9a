// A member as its own settings make it. It opens the files that etcd would open, and no others.
import { createPublicKey, type KeyObject } from 'node:crypto';
import { canonicalIp, isLoopbackIp, isWildcardIp } from '../../../harness/address.js';
import { needsOption, notApplicable, UsageError, type Skip } from '../../../harness/model/outcomes.js';
import { orUndefined } from '../../../harness/support/or-undefined.js';
import type { Certificate } from '../../../harness/x509/certificate.js';
import type { CredentialReader } from '../../../harness/x509/credential-reader.js';
import { readRevocationList } from '../../../harness/x509/revocation-list.js';
import { PEER_PORT, type ClientPort, type Identity, type Server } from '../members/member.js';
import { splitList } from '../members/values.js';
import { OpenedFiles } from '../launch/opened-files.js';
import { isTrue } from './settings.js';
import type { EtcdSettings } from './types.js';
import { bindHost, canonicalUrl, listedUrls, LISTENERS, nameOf, urlsOf, type EtcdUrl } from './urls.js';
import { servesTls, validate } from './validate.js';

export interface Surroundings {
  reader: CredentialReader;
  hosts: Record<string, string>;
  /** The CAs that the members' machines trust, if the user named them. */
  systemRoots?: Certificate[];
}

/** By the first letters of the sign-method. HS takes any bytes. */
const TOKEN_KEYS: Record<string, string> = { RS: 'rsa', PS: 'rsa', ES: 'ec', Ed: 'ed25519' };

const isLocal = (url: EtcdUrl): boolean => isLoopbackIp(bindHost(url)) || isWildcardIp(url.host);
const overTcp = (settings: EtcdSettings, flag: string): EtcdUrl[] =>
  urlsOf(settings, flag).filter(({ isUnix }) => !isUnix);

/** Where the other members dial it. */
export function peerUrls(settings: EtcdSettings): EtcdUrl[] {
  const listed = listedUrls(settings);
  if (listed.length > 0) return listed;
  if (settings.values.has('initial-advertise-peer-urls'))
    return urlsOf(settings, 'initial-advertise-peer-urls');
  // Once a member has data, k3s and RKE2 leave these settings out. It was advertised where it listens.
  const listeners = urlsOf(settings, 'listen-peer-urls');
  const { host } = [...listeners, ...overTcp(settings, 'advertise-client-urls')].find(
    (url) => !isLocal(url),
  ) ?? { host: 'localhost' };
  const own = listeners.find((url) => url.host === host) ?? listeners[0];
  if (!own || !isWildcardIp(own.host)) return own ? [own] : [];
  return [{ ...own, host, text: canonicalUrl({ ...own, host }) }];
}

class MemberFiles extends OpenedFiles {
  constructor(
    private readonly settings: EtcdSettings,
    private readonly credentials: CredentialReader,
  ) {
    super(settings.launch, credentials);
  }

  pair(prefix: string): Identity | undefined {
    const named = (flag: string): [string, string?] => [flag, this.settings.values.get(flag)];
    return this.identity(named(`${prefix}cert-file`), named(`${prefix}key-file`));
  }

  authorities(flag: string): Certificate[] | undefined {
    return this.roots([flag, this.settings.values.get(flag)], 'etcd');
  }

  /** etcd reads the list anew for each connection, and refuses the connection if it cannot. */
  revoked(flag: string): string[] | undefined {
    const { values, minor, findings } = this.settings;
    return this.open(flag, values.get(flag), (file) => {
      const { serials, isPem, version } = readRevocationList(file);
      const remedy = isPem ? 'Convert it with `openssl crl -outform DER`' : 'Give the CA a crlnumber file';
      if ((isPem || version < 2) && (minor ?? 0) >= 6) {
        const message = `etcd 3.${minor} reads only a revocation list of version 2 in DER, and with this one refuses every connection. ${remedy}`;
        findings.push({ kind: 'file', file, message });
      } else if ((isPem || version < 2) && minor === undefined) {
        this.settings.caveats.push(`${file} works only up to etcd 3.5. ${remedy}`);
      }
      return serials;
    });
  }

  /** As in `jwt,pub-key=a.pub,priv-key=a.key,sign-method=RS256`. */
  tokenKeys(): void {
    const [type, ...options] = (this.settings.values.get('auth-token') ?? 'simple').split(',');
    const option = (name: string): string | undefined =>
      options.find((one) => one.startsWith(`${name}=`))?.slice(name.length + 1);
    if (type === 'simple') return;
    const method = option('sign-method');
    if (type !== 'jwt' || !method || !(option('pub-key') ?? option('priv-key'))) {
      const message = "auth-token: it has to be 'simple', or 'jwt' with a sign-method and a key";
      this.settings.findings.push({ kind: 'refused', message });
      return;
    }
    const check = (name: string, read: (file: string) => KeyObject | undefined): void =>
      this.open('auth-token', option(name), (file) => {
        const wanted = TOKEN_KEYS[method.slice(0, 2)];
        if (wanted && read(file)?.asymmetricKeyType !== wanted)
          throw new UsageError(`${file} holds no ${wanted.toUpperCase()} key in PEM, which ${method} needs`);
      });
    check('priv-key', (file) => this.credentials.key(file));
    check('pub-key', (file) => orUndefined(() => createPublicKey(this.credentials.read(file).bytes)));
  }
}

function clientPortOf(
  settings: EtcdSettings,
  files: MemberFiles,
  { systemRoots }: Surroundings,
): ClientPort | undefined {
  const { values, minor, configFile } = settings;
  if (!servesTls(settings, LISTENERS.slice(1))) return undefined;
  const [identity, own] = [files.pair(''), files.pair('client-')];
  if (!identity) return undefined;
  const roots = values.has('trusted-ca-file') ? files.authorities('trusted-ca-file') : systemRoots;
  // With a CA file, etcd asks for a certificate whatever client-cert-auth says.
  const asks = values.has('trusted-ca-file') || isTrue(values.get('client-cert-auth'));
  const rules = {
    allowedHostnames: splitList(values.get('client-cert-allowed-hostname')),
    revoked: files.revoked('client-crl-file'),
  };
  const hasGateway =
    servesTls(settings, ['listen-client-urls']) &&
    isTrue(values.get('enable-grpc-gateway') ?? String(!configFile || minor !== 4));
  return {
    identity,
    hosts: overTcp(settings, 'advertise-client-urls')
      .filter(({ isTls, host }) => isTls && !isWildcardIp(host))
      .map(({ host }) => host),
    asksForCertificate: asks,
    trustsUnknownCas: asks && !roots && !values.has('trusted-ca-file'),
    trust: asks && roots ? { ...rules, roots } : undefined,
    gatewayIdentity: hasGateway ? (own ?? identity) : undefined,
  };
}

/** Certificates on a port that has only plain URLs protect nothing. */
function noteUnusedCertificates(settings: EtcdSettings): void {
  for (const [flag, listeners] of [
    ['peer-cert-file', LISTENERS.slice(0, 1)],
    ['cert-file', LISTENERS.slice(1)],
  ] as const) {
    if (settings.values.has(flag) && settings.values.has(listeners[0]!) && !servesTls(settings, listeners))
      settings.findings.push({
        kind: 'ignored',
        message: `${flag} is set, but no URL of ${listeners[0]} uses TLS`,
      });
  }
}

function whyUnpaired(
  settings: EtcdSettings,
  access: EtcdUrl[],
  identity?: Identity,
  roots?: Certificate[],
): Skip | undefined {
  const [name, { values }] = [nameOf(settings), settings];
  if (!access[0]?.isTls || access[0].isUnix)
    return notApplicable(`${name} is not dialled by its peers with TLS over TCP`);
  if (!identity) return notApplicable(`${name} has no peer certificate that could be judged`);
  if (roots) return undefined;
  return values.has('peer-trusted-ca-file')
    ? notApplicable(`the CAs of ${name} cannot be read`)
    : needsOption(`--ca FILE: ${name} sets no peer-trusted-ca-file, and so trusts the CAs of its machine`);
}

export function etcdServer(settings: EtcdSettings, surroundings: Surroundings): Server {
  const { values, findings, launch } = settings;
  if (/^(?:on|readonly)$/.test(values.get('proxy') ?? ''))
    throw new UsageError('it runs etcd as a proxy, not as a member');
  findings.push(
    ...launch.errors.map((error) => ({ ...error, kind: 'refused' as const })),
    ...validate(settings, surroundings.hosts),
  );
  noteUnusedCertificates(settings);

  const files = new MemberFiles(settings, surroundings.reader);
  // With a certificate of its own making, etcd forgets its other settings for that port.
  const isAutomatic = isTrue(values.get('peer-auto-tls')) && !values.has('peer-cert-file');
  const [identity, diallingIdentity] = [files.pair('peer-'), files.pair('peer-client-')];
  const hasCaFile = values.has('peer-trusted-ca-file') && !isAutomatic;
  const roots = hasCaFile ? files.authorities('peer-trusted-ca-file') : surroundings.systemRoots;
  const revoked =
    identity && servesTls(settings, ['listen-peer-urls']) ? files.revoked('peer-crl-file') : undefined;
  const clientPort = clientPortOf(settings, files, surroundings);
  files.tokenKeys();
  if (files.found.size === 0 && files.missing.length > 0 && launch.ambiguities.length === 0)
    throw new UsageError(
      `none of its files is here, such as ${files.missing[0]}. Name their folder with --pki DIR`,
    );
  findings.push(...files.findings.map((finding) => ({ ...finding, kind: 'file' as const })));

  const urls = peerUrls(settings);
  const tcp = urls.filter(({ isUnix, isTls }) => !isUnix && isTls === urls[0]!.isTls);
  const [access = { host: '127.0.0.1', port: PEER_PORT }, ...moreAccess] = tcp.map(({ host, port }) => ({
    host,
    port,
  }));
  const advertised = values.has('initial-advertise-peer-urls')
    ? overTcp(settings, 'initial-advertise-peer-urls').map(({ host }) => host)
    : [];
  return {
    name: nameOf(settings),
    access: [access, ...moreAccess],
    bind: overTcp(settings, 'listen-peer-urls')
      .filter((url) => url.isTls === urls[0]?.isTls && canonicalIp(bindHost(url)))
      .map((url) => ({ host: bindHost(url), port: url.port })),
    ips: canonicalIp(access.host) ? [] : advertised.filter((host) => canonicalIp(host)),
    hostnames: advertised.filter((host) => !canonicalIp(host) && !tcp.some((url) => url.host === host)),
    identity,
    diallingIdentity,
    roots,
    rules: {
      allowedCommonNames: splitList(values.get('peer-cert-allowed-cn')),
      allowedHostnames: splitList(values.get('peer-cert-allowed-hostname')),
      skipSourceCheck: ['', 'experimental-'].some((prefix) =>
        isTrue(values.get(`${prefix}peer-skip-client-san-verification`)),
      ),
      revoked,
      acceptsAnyDialler: !hasCaFile && !isTrue(values.get('peer-client-cert-auth')),
    },
    clientPort,
    unpaired: whyUnpaired(settings, urls, identity, roots),
    own: { settings, files: files.found },
  };
}
