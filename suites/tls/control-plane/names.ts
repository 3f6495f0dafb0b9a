// The names and addresses by which a cluster's own configuration says that its API server is reached.
import { basename, resolve } from 'node:path';
import {
  canonicalIp,
  formatIp,
  ipBytes,
  isPrefix,
  isWildcardIp,
  maskByte,
  parseAddress,
} from '../../../harness/address.js';
import { orUndefined } from '../../../harness/support/or-undefined.js';
import { splitList } from '../members/values.js';
import { textOf, valueAt } from '../parsed.js';
import type { ApiClient } from './kubeconfig.js';
import type { Component, NodeFiles } from './node-files.js';

export interface ApiServerName {
  host: string;
  /** As in "it is the node's name". */
  why: string;
}

const SERVICE = 'kubernetes.default.svc';

/** The Service `kubernetes` has one address, whatever the cluster's families: the first of the first range. */
function serviceIp(ranges: string | undefined): string | undefined {
  const [range = ''] = splitList(ranges);
  if (!isPrefix(range)) return undefined;
  const [address = '', length] = range.split('/');
  const network = Buffer.from(ipBytes(address)!.map((byte, index) => byte & maskByte(Number(length), index)));
  network[network.length - 1]! += 1;
  return formatIp(network);
}

const textsOf = (value: unknown): string[] => [value].flat().flatMap((item) => splitList(textOf(item)));

export interface NameSources {
  apiServer: Component;
  clients: ApiClient[];
  kubeletConfig: unknown;
  nodeName?: string;
}

export function apiServerNames(
  node: NodeFiles,
  { apiServer, clients, kubeletConfig, nodeName }: NameSources,
): ApiServerName[] {
  const kubeadm = node
    .list('.', /^kubeadm(?:-config)?\.ya?ml$/)
    .flatMap((file) => node.documents(file))
    .find((document) => valueAt(document, 'kind') === 'ClusterConfiguration');
  const [rancher] = node.documents(node.atRoot(`etc/rancher/${basename(resolve(node.folder))}/config.yaml`));
  const issuer = apiServer
    .all('service-account-issuer')
    .map((url) => orUndefined(() => parseAddress(url).host))
    .find((host) => host?.startsWith(`${SERVICE}.`));
  const domain = [
    valueAt(kubeletConfig, 'clusterDomain'),
    valueAt(kubeadm, 'networking', 'dnsDomain'),
    valueAt(rancher, 'cluster-domain'),
  ]
    .map(textOf)
    .find(Boolean);
  const ranges =
    apiServer.flag('service-cluster-ip-range') ??
    textsOf(valueAt(kubeadm, 'networking', 'serviceSubnet') ?? valueAt(rancher, 'service-cidr')).join();
  const advertised = canonicalIp(apiServer.flag('advertise-address') ?? '');
  const all: [unknown, string][] = [
    ...clients.map(({ host, name }): [unknown, string] => [host, `${name} dials it`]),
    [valueAt(kubeadm, 'controlPlaneEndpoint'), 'it is the controlPlaneEndpoint'],
    [valueAt(kubeadm, 'apiServer', 'certSANs'), 'certSANs lists it'],
    [valueAt(rancher, 'tls-san'), 'tls-san lists it'],
    [isWildcardIp(advertised) ? undefined : advertised, 'it is the advertised address'],
    [serviceIp(ranges), "pods dial it, as the address of the Service 'kubernetes'"],
    [
      ['kubernetes', 'kubernetes.default', SERVICE, domain ? `${SERVICE}.${domain}` : issuer],
      "pods dial it, as a name of the Service 'kubernetes'",
    ],
    [nodeName, "it is the node's name"],
  ];
  const names = all.flatMap(([hosts, why]) =>
    textsOf(hosts).map((text) => ({ host: orUndefined(() => parseAddress(text).host) ?? text, why })),
  );
  return [...new Map(names.toReversed().map((name) => [name.host, name])).values()].toReversed();
}
