// Each connection that a control plane's files configure, judged at both ends by Go's rules.
import { judgeClient } from '../../../fakes/tls-peer/etcd-rules.js';
import {
  canonicalIp,
  formatAddress,
  isLoopbackIp,
  isWildcardIp,
  parseAddress,
} from '../../../harness/address.js';
import type { Table } from '../../../harness/model/report.js';
import { orUndefined } from '../../../harness/support/or-undefined.js';
import type { Certificate } from '../../../harness/x509/certificate.js';
import { namesHost } from '../../../harness/x509/host-name.js';
import { verifyForTls, type Usage, type VerifyError } from '../../../harness/x509/verify.js';
import type { Identity, Server } from '../members/member.js';
import { bindHost, urlsOf } from '../etcd/urls.js';
import type { CertificateFinding } from '../findings.js';
import type { ControlPlane } from './read.js';

export interface Connection {
  kind: 'etcd' | 'kubelet' | 'client' | 'front proxy';
  plane: ControlPlane;
  from: string;
  to: string;
  findings: CertificateFinding[];
  /** What the user would have to give, for it to be judged whole. */
  needs?: string;
  /** A part that is not judged, and that nobody is asked for. */
  note?: string;
}

type Ends = Omit<Connection, 'plane'>;

const API_SERVER = 'the API server';

const findingsFor = (identity: Identity, when: string, errors: VerifyError<string>[]): CertificateFinding[] =>
  errors.map(({ message, add }) => ({ file: identity.file, message: `${when}: ${message}`, add }));

/** With `roots` unknown, all but the chain is judged. */
function judge(
  identity: Identity | undefined,
  when: string,
  usage: Usage,
  roots?: readonly Certificate[],
  hosts?: string[],
): CertificateFinding[] {
  if (!identity) return [];
  const errors = verifyForTls(identity.chain, { roots: roots ?? [], usages: [usage], hosts });
  return findingsFor(
    identity,
    when,
    errors.filter(({ kind }) => roots ?? kind !== 'chain'),
  );
}

/** A finding, if the API server's manifest lacks the flag. */
const unlessSet = (
  { hasManifest, apiServer }: ControlPlane,
  flag: string,
  when: string,
  effect: string,
): CertificateFinding[] =>
  hasManifest && !apiServer.flag(flag)
    ? [{ file: apiServer.launch.file, message: `${when}: without --${flag}, ${effect}` }]
    : [];

/** The certificate that the API server presents to a client that dials `host`. An address is never sent as a name. */
export function servingFor({ serving, servingByName }: ControlPlane, host = ''): Identity | undefined {
  const matches = (name: string): boolean => name === host || name === host.replace(/^[^.]+/, '*');
  const chosen = servingByName.find(
    ({ identity, names }) =>
      names.some(matches) || (names.length === 0 && !canonicalIp(host) && namesHost(identity.chain[0], host)),
  );
  return chosen?.identity ?? serving;
}

const isLocal = (host: string, plane: ControlPlane): boolean =>
  isLoopbackIp(bindHost({ host })) || host === canonicalIp(plane.apiServer.flag('advertise-address') ?? '');

function memberAt(
  host: string,
  port: number,
  plane: ControlPlane,
  servers: Server[],
  hosts: Record<string, string>,
): Server | undefined {
  const urls = ({ own }: Server): { host: string; port: number }[] =>
    own ? ['advertise-client-urls', 'listen-client-urls'].flatMap((flag) => urlsOf(own.settings, flag)) : [];
  const isAt = (server: Server): boolean =>
    [...urls(server), ...server.access]
      .map((url) => url.host)
      .concat(server.ips, server.hostnames, server.clientPort?.hosts ?? [])
      .some((own) => [host, hosts[host]].includes(own));
  const local =
    servers.find(({ name }) => name === plane.localMember) ?? (servers.length === 1 ? servers[0] : undefined);
  if (isLoopbackIp(bindHost({ host }))) return local;
  const there = servers.filter(isAt);
  return (
    there.find((server) => urls(server).some((url) => url.port === port)) ??
    there[0] ??
    (plane.localMember && isLocal(host, plane) ? local : undefined)
  );
}

function listensAt({ own }: Server, host: string, port: number, isTls: boolean): boolean {
  const covers = (bound: string): boolean =>
    isWildcardIp(bound) ||
    (isLoopbackIp(bindHost({ host }))
      ? bound === bindHost({ host }) || (host === 'localhost' && isLoopbackIp(bound))
      : !isLoopbackIp(bound));
  return (
    !own ||
    urlsOf(own.settings, 'listen-client-urls').some(
      (url) => url.port === port && url.isTls === isTls && covers(bindHost(url)),
    )
  );
}

function judgeEtcdClient(
  identity: Identity | undefined,
  when: string,
  server: Server | undefined,
): CertificateFinding[] {
  const { trust, asksForCertificate } = server?.clientPort ?? {};
  if (identity && trust) return findingsFor(identity, when, judgeClient(identity.chain, trust));
  return asksForCertificate === false ? [] : judge(identity, when, 'clientAuth');
}

function* etcdConnections(
  plane: ControlPlane,
  servers: Server[],
  hosts: Record<string, string>,
): Generator<Ends> {
  const { urls, identity, roots, healthCheck, serving } = plane.etcd;
  const local = servers.find(({ name }) => name === plane.localMember);
  const usual = !plane.hasManifest && identity && (local ?? serving) ? ['https://127.0.0.1:2379'] : [];
  for (const url of [...urls, ...usual].filter((one) => !one.startsWith('unix'))) {
    const { host = url, port = 2379, scheme } = orUndefined(() => parseAddress(url)) ?? {};
    const server = memberAt(host, port, plane, servers, hosts);
    const [when, isTls] = [`${API_SERVER} dials ${url}`, scheme !== 'http'];
    const own = (message: string): CertificateFinding => ({
      file: plane.apiServer.launch.file,
      message: `${when}: ${message}`,
    });
    const findings: CertificateFinding[] = [];
    if (server && plane.hasManifest && !listensAt(server, host, port, isTls))
      findings.push(
        own(
          `${server.name} does not listen ${isTls ? 'with' : 'without'} TLS on ${formatAddress({ host, port })}`,
        ),
      );
    else if (isTls) {
      findings.push(
        ...judge(
          server ? server.clientPort?.identity : usual.length > 0 ? serving : undefined,
          when,
          'serverAuth',
          roots,
          [host],
        ),
        ...judgeEtcdClient(identity, when, server),
      );
      // A member that is not here most likely has one CA for itself and for its clients.
      if (!server)
        findings.push(
          ...judge(
            identity,
            `${when}, which probably trusts the CA of --etcd-cafile`,
            'clientAuth',
            roots,
          ).map((one) => ({ ...one, warning: !serving })),
        );
      if (server?.clientPort?.asksForCertificate && !plane.apiServer.flag('etcd-certfile'))
        findings.push(own(`${server.name} asks for a certificate, and there is no --etcd-certfile`));
      if (server?.clientPort?.trust && !plane.apiServer.flag('etcd-cafile'))
        findings.push(own(`there is no --etcd-cafile to verify ${server.name} with`));
    }
    if (isTls && server?.clientPort?.trustsUnknownCas && roots)
      findings.push(
        own(`${server.name} asks for a certificate, and has no trusted-ca-file to verify it with`),
      );
    const needs = !server && isTls ? `the files of the etcd member at ${url} too, for --cluster` : undefined;
    yield {
      kind: 'etcd',
      from: API_SERVER,
      to: server ? `etcd ${server.name} at ${url}` : url,
      findings,
      needs,
    };
  }
  if (healthCheck && local)
    yield {
      kind: 'etcd',
      from: 'the health check',
      to: `etcd ${local.name}`,
      findings: judgeEtcdClient(healthCheck, 'etcdctl dials etcd', local),
    };
}

function* clientConnections(plane: ControlPlane, planes: ControlPlane[]): Generator<Ends> {
  for (const { name, host, roots, identity, absent } of plane.clients) {
    // A balancer, and the Service, lead to any of the API servers.
    const owners = planes.filter((other) => host !== undefined && isLocal(host, other));
    const reached = owners.includes(plane) ? [plane] : owners.length > 0 ? owners : planes;
    for (const other of reached.filter((one) => one.serving ?? one.clientRoots)) {
      const to = other === plane ? API_SERVER : `${API_SERVER} of ${other.folder}`;
      const when = `${name} ${name === 'pods' ? 'dial' : 'dials'} ${to}`;
      const findings = [
        ...judge(servingFor(other, host), when, 'serverAuth', roots),
        ...judge(identity, when, 'clientAuth', other.clientRoots),
        ...(roots ? unlessSet(other, 'tls-cert-file', when, 'it presents a self-signed certificate') : []),
        ...(identity ? unlessSet(other, 'client-ca-file', when, "it takes no client's certificate") : []),
      ];
      yield {
        kind: 'client',
        from: name,
        to: host === undefined ? to : `${to} at ${host}`,
        findings,
        note: absent && `${absent} is not here`,
      };
    }
  }
  const { signer, clientRoots } = plane;
  if (signer && clientRoots) {
    const errors = verifyForTls(signer.chain, { roots: clientRoots, usages: ['clientAuth'] }).filter(
      ({ kind }) => kind !== 'format',
    );
    yield {
      kind: 'client',
      from: 'kubelets, once renewed',
      to: API_SERVER,
      findings: findingsFor(signer, "the controller manager signs the kubelets' certificates", errors),
    };
  }
}

function* otherConnections(plane: ControlPlane): Generator<Ends> {
  const { kubelet, frontProxy } = plane;
  if (kubelet.identity) {
    const when = `${API_SERVER} dials a kubelet`;
    const findings = [
      ...judge(kubelet.identity, when, 'clientAuth', kubelet.clientRoots),
      ...judge(kubelet.serving, when, 'serverAuth', kubelet.servingRoots),
    ];
    const note =
      kubelet.servingRoots && !kubelet.serving ? "the kubelet's own certificate is not here" : undefined;
    yield { kind: 'kubelet', from: API_SERVER, to: 'kubelets', findings, note };
  }
  const { identity, roots, allowedNames } = frontProxy;
  if (!identity) return;
  const when = 'the front proxy dials an extension API server';
  const { commonName = '' } = identity.chain[0].subject;
  const findings = [
    ...judge(identity, when, 'clientAuth', roots),
    ...unlessSet(plane, 'requestheader-client-ca-file', when, 'that has no CA to verify it with'),
  ];
  if (allowedNames.length > 0 && !allowedNames.includes(commonName))
    findings.push({
      file: identity.file,
      message: `${when}: the common name is '${commonName}', but --requestheader-allowed-names has only ${allowedNames.join(', ')}`,
    });
  yield { kind: 'front proxy', from: 'the front proxy', to: 'extension API servers', findings };
}

export function connectionsOf(
  planes: ControlPlane[],
  servers: Server[],
  hosts: Record<string, string>,
): Connection[] {
  return planes.flatMap((plane) =>
    [
      ...etcdConnections(plane, servers, hosts),
      ...otherConnections(plane),
      ...clientConnections(plane, planes),
    ].map((ends) => ({ ...ends, plane })),
  );
}

export function connectionsTable(connections: Connection[]): Table {
  const isOneNode = connections.every(({ plane }) => plane === connections[0]!.plane);
  return {
    title: 'Connections of the control plane',
    columns: ['from', 'to', 'certificates'],
    rows: connections.map(({ plane, from, to, findings, needs, note }) => [
      isOneNode ? from : `${plane.folder}: ${from}`,
      to,
      findings.length > 0 ? 'refused' : needs ? 'not judged' : note ? `ok, but ${note}` : 'ok',
    ]),
  };
}

/** Each certificate of a node, with the CAs that judge it. */
export function identitiesIn(plane: ControlPlane): { identity: Identity; roots: readonly Certificate[] }[] {
  const { serving, servingByName, clients, clientRoots, etcd, kubelet, frontProxy, signer } = plane;
  const all: [Identity | undefined, Certificate[] | undefined][] = [
    [serving, clients.find(({ roots }) => roots)?.roots],
    ...servingByName.map(({ identity }): [Identity, undefined] => [identity, undefined]),
    ...clients.map(({ identity }): [Identity | undefined, Certificate[] | undefined] => [
      identity,
      clientRoots,
    ]),
    [etcd.identity, etcd.roots],
    [etcd.healthCheck, etcd.roots],
    [kubelet.identity, kubelet.clientRoots],
    [kubelet.serving, kubelet.servingRoots],
    [frontProxy.identity, frontProxy.roots],
    [signer, clientRoots],
  ];
  return all.flatMap(([identity, roots = []]) => (identity ? { identity, roots } : []));
}
