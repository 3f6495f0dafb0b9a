// One control-plane node: the certificates and CAs at each end of the connections that its files configure.
import { createPublicKey, type KeyObject } from 'node:crypto';
import { existsSync } from 'node:fs';
import { basename, dirname, join, resolve } from 'node:path';
import { decodeBytes, readUserFile } from '../../../harness/input/text-file.js';
import { UsageError } from '../../../harness/model/outcomes.js';
import type { Finding } from '../../../harness/model/result.js';
import { orUndefined } from '../../../harness/support/or-undefined.js';
import type { Certificate } from '../../../harness/x509/certificate.js';
import type { CredentialReader } from '../../../harness/x509/credential-reader.js';
import type { Identity } from '../members/member.js';
import { splitList } from '../members/values.js';
import type { LaunchOptions } from '../launch/launch.js';
import { textOf, valueAt } from '../parsed.js';
import { readKubeconfig, type ApiClient } from './kubeconfig.js';
import type { ControlPlaneLayout } from './layouts.js';
import { apiServerNames, type ApiServerName } from './names.js';
import { NodeFiles, type Component } from './node-files.js';

export interface ControlPlane {
  folder: string;
  apiServer: Component;
  /** Without a manifest, the flags are the layout's usual ones. */
  hasManifest: boolean;
  /** The etcd member whose files came in the same folder. */
  localMember?: string;
  serving?: Identity;
  /** Those of --tls-sni-cert-key, with the names that are given there. */
  servingByName: { identity: Identity; names: string[] }[];
  names: ApiServerName[];
  clientRoots?: Certificate[];
  clients: ApiClient[];
  etcd: {
    urls: string[];
    identity?: Identity;
    roots?: Certificate[];
    healthCheck?: Identity;
    serving?: Identity;
  };
  kubelet: {
    identity?: Identity;
    clientRoots?: Certificate[];
    serving?: Identity;
    servingRoots?: Certificate[];
  };
  frontProxy: { identity?: Identity; roots?: Certificate[]; allowedNames: string[] };
  /** The CA with which the controller manager signs the kubelets' certificates. */
  signer?: Identity;
  tokens: { signing: { file: string; key: KeyObject }[]; verifying: KeyObject[] };
  /** The files that cannot be loaded, those that were read, and those that lie outside the copy. */
  findings: Finding[];
  found: string[];
  absent: string[];
}

const KUBECONFIG_FLAGS = ['kubeconfig', 'authentication-kubeconfig', 'authorization-kubeconfig'];
const WEBHOOK_FLAGS = ['audit', 'authentication-token', 'authorization'].map(
  (kind) => `${kind}-webhook-config-file`,
);

const isKubeadms = (file: string): boolean =>
  /^(?:admin|super-admin|kubelet|scheduler|controller-manager)\.conf$/.test(basename(file));

function apiServerOf({ manifest, defaults = {}, folder }: ControlPlaneLayout, node: NodeFiles): Component {
  if (manifest) return node.component(manifest, 'kube-apiserver');
  const flags = Object.entries(defaults)
    .filter(([, file]) => existsSync(file))
    .map(([flag, file]) => `--${flag}=${node.held(file)}`);
  return node.component(folder, undefined, flags);
}

function pairOf(component: Component, cert: string, key: string, isComplete: boolean): Identity | undefined {
  if (isComplete && !component.flag(cert) !== !component.flag(key))
    component.findings.push({ file: component.launch.file, message: `--${cert} and --${key} go together` });
  return component.identity(component.named(cert), component.named(key));
}

/** Those that the components use, and all others in the folder but those with which the API server dials a webhook. */
function kubeconfigsOf(
  apiServer: Component,
  components: Component[],
  node: NodeFiles,
): { clients: ApiClient[]; absent: string[] } {
  const beside = [...node.list('.', /\.(?:conf|kubeconfig)$/), ...node.list('server/cred', /\.kubeconfig$/)];
  const named = components.flatMap((component) =>
    KUBECONFIG_FLAGS.map((flag) => [component, ...component.named(flag)] as const),
  );
  // A copy with no kubeconfig at all has left them out on purpose.
  if (beside.length === 0) return { clients: [], absent: named.flatMap(([, , path]) => path ?? []) };
  const found = named.flatMap(([component, flag, path]) => component.open(flag, path, (file) => file) ?? []);
  const webhooks = WEBHOOK_FLAGS.map((flag) => basename(apiServer.flag(flag) ?? ''));
  const others = beside.filter(
    (file) =>
      isKubeadms(file) ||
      (!webhooks.includes(basename(file)) && /\bclusters"?:/.test(decodeBytes(readUserFile(file)))),
  );
  const files = new Map([...others, ...found].map((file) => [resolve(file), file]));
  const isInUse = (file: string): boolean => found.includes(file) || isKubeadms(file);
  return {
    clients: [...files.values()]
      .toSorted()
      .flatMap((file) => readKubeconfig(file, node, isInUse(file)) ?? []),
    absent: [],
  };
}

function tokenKeysOf(
  apiServer: Component,
  manager: Component | undefined,
  reader: CredentialReader,
): ControlPlane['tokens'] {
  const signing = [
    apiServer.open(
      '--service-account-signing-key-file',
      apiServer.flag('service-account-signing-key-file'),
      (file) => ({ file, key: reader.key(file) }),
    ),
    manager?.open(
      '--service-account-private-key-file',
      manager.flag('service-account-private-key-file'),
      (file) => ({ file, key: reader.key(file) }),
    ),
  ];
  // The file may hold public keys, private keys and certificates.
  const publicKeys = (file: string): KeyObject[] => {
    const keys = reader.read(file).blocks.flatMap(({ label, der }) => {
      const pem = `-----BEGIN ${label}-----\n${der.toString('base64').replace(/.{1,64}/g, '$&\n')}-----END ${label}-----\n`;
      return orUndefined(() => createPublicKey(pem)) ?? [];
    });
    if (keys.length === 0) throw new UsageError(`${file} holds no key in PEM`);
    return keys;
  };
  return {
    signing: signing.filter((one) => one !== undefined),
    verifying: apiServer
      .all('service-account-key-file')
      .flatMap((path) => apiServer.open('--service-account-key-file', path, publicKeys) ?? []),
  };
}

/** From the kubelet's credentials, or else from kubeadm's manifest for etcd, which names the member after the node. */
function nodeNameOf(clients: ApiClient[], manifests: string, node: NodeFiles): string | undefined {
  const kubelet = clients.find(({ name }) => name === 'kubelet.conf');
  const own = [kubelet?.identity?.chain[0].subject.commonName, kubelet?.user].find((name) =>
    name?.startsWith('system:node:'),
  );
  if (own) return own.slice('system:node:'.length);
  const [pod] = node.documents([join(manifests, 'etcd.yaml')].find(existsSync));
  const isByKubeadm = valueAt(
    pod,
    'metadata',
    'annotations',
    'kubeadm.kubernetes.io/etcd.advertise-client-urls',
  );
  const name = isByKubeadm ? node.component(join(manifests, 'etcd.yaml'), 'etcd').flag('name') : undefined;
  const [peer] = node.list('pki/etcd', /^peer\.crt$/);
  // extraArgs can give the member another name, but not its certificate.
  return peer && orUndefined(() => node.reading.reader.chain(peer)[0].subject.commonName) === name
    ? name
    : undefined;
}

export function readControlPlane(
  layout: ControlPlaneLayout,
  reading: LaunchOptions & { reader: CredentialReader },
): ControlPlane {
  const node = new NodeFiles(layout.folder, reading);
  const hasManifest = layout.manifest !== undefined;
  const apiServer = apiServerOf(layout, node);
  const manifests = layout.manifest ? dirname(layout.manifest) : join(layout.folder, 'manifests');
  const [manager, scheduler] = ['kube-controller-manager', 'kube-scheduler'].map((program) => {
    const file = join(manifests, `${program}.yaml`);
    return existsSync(file) ? node.component(file, program) : undefined;
  });
  const pair = (cert: string, key: string, component = apiServer): Identity | undefined =>
    pairOf(component, cert, key, hasManifest);
  const roots = (flag: string, component = apiServer): Certificate[] | undefined =>
    component.roots(component.named(flag), 'kubernetes');

  const { clients, absent } = kubeconfigsOf(
    apiServer,
    [manager, scheduler].filter((one) => one !== undefined),
    node,
  );
  const clientRoots = roots('client-ca-file');
  // The controller manager hands this CA to every pod.
  const usualCa = hasManifest
    ? undefined
    : (node.list('server/tls', /^server-ca\.crt$/)[0] ?? apiServer.flag('client-ca-file'));
  const podRoots = manager?.flag('root-ca-file')
    ? roots('root-ca-file', manager)
    : apiServer.roots(['the CA', node.held(usualCa)], 'kubernetes');
  if (podRoots) clients.push({ name: 'pods', roots: podRoots });
  for (const flag of ['client-ca-file', 'requestheader-client-ca-file']) if (manager) roots(flag, manager);

  const kubeletFile =
    node.atRoot('var/lib/kubelet/config.yaml') ?? node.list('.', /^kubelet-config\.yaml$/)[0];
  const [kubeletConfig] = node.documents(kubeletFile);
  const kubeletCa = textOf(valueAt(kubeletConfig, 'authentication', 'x509', 'clientCAFile'));
  const servingRoots = roots('kubelet-certificate-authority');
  const kubeletServing =
    servingRoots &&
    ['kubelet-server-current.pem', 'kubelet.crt']
      .map((name) => node.atRoot(`var/lib/kubelet/pki/${name}`))
      .find(Boolean);
  const [healthCheck] = node.list('pki/etcd', /^healthcheck-client\.crt$/);
  const read = {
    folder: layout.folder,
    apiServer,
    hasManifest,
    serving: pair('tls-cert-file', 'tls-private-key-file'),
    servingByName: apiServer.all('tls-sni-cert-key').flatMap((value) => {
      const [[cert, key] = [], names = []] = value.split(':', 2).map((part) => splitList(part));
      const identity = apiServer.identity(['--tls-sni-cert-key', cert], ['--tls-sni-cert-key', key]);
      return identity ? { identity, names } : [];
    }),
    names: apiServerNames(node, {
      apiServer,
      clients,
      kubeletConfig,
      nodeName: nodeNameOf(clients, manifests, node),
    }),
    clientRoots,
    clients,
    etcd: {
      urls: apiServer
        .all('etcd-servers')
        .flatMap((urls) => splitList(urls))
        .slice(0, 100),
      identity: pair('etcd-certfile', 'etcd-keyfile'),
      // It reads this file with etcd's own library.
      roots: apiServer.roots(apiServer.named('etcd-cafile'), 'etcd'),
      serving: hasManifest
        ? undefined
        : apiServer.identity(
            ["etcd's certificate", node.held(node.list('pki/etcd', /^server\.crt$/)[0])],
            [''],
          ),
      healthCheck: apiServer.identity(
        ['the health check', node.held(healthCheck)],
        ['the health check', node.held(node.list('pki/etcd', /^healthcheck-client\.key$/)[0])],
      ),
    },
    kubelet: {
      identity: pair('kubelet-client-certificate', 'kubelet-client-key'),
      clientRoots: kubeletCa
        ? node.component(kubeletFile!).roots(['clientCAFile', kubeletCa], 'kubernetes')
        : clientRoots,
      serving: apiServer.identity(["the kubelet's certificate", node.held(kubeletServing)], ['']),
      servingRoots,
    },
    frontProxy: {
      identity: pair('proxy-client-cert-file', 'proxy-client-key-file'),
      roots: roots('requestheader-client-ca-file'),
      allowedNames: apiServer.all('requestheader-allowed-names').flatMap((names) => splitList(names)),
    },
    signer:
      manager &&
      (pair('cluster-signing-kubelet-client-cert-file', 'cluster-signing-kubelet-client-key-file', manager) ??
        pair('cluster-signing-cert-file', 'cluster-signing-key-file', manager)),
    tokens: tokenKeysOf(apiServer, manager, reading.reader),
  };
  return {
    ...read,
    findings: node.findings,
    found: node.found,
    absent: [...new Set([...absent, ...node.absent])],
  };
}
