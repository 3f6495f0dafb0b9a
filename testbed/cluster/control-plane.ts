// A real etcd and kube-apiserver, and on request the controller manager and the scheduler. Any user can run them.
import { randomBytes } from 'node:crypto';
import { mkdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { text } from 'node:stream/consumers';
import { createAuthority, issue, throwawayKey } from '../../fakes/certificate-authority/authority.js';
import { formatAddress } from '../../harness/address.js';
import { CannotRun } from '../../harness/model/outcomes.js';
import { formatDuration } from '../../harness/options/units.js';
import { SupervisedProcess, type ProcessOwner } from '../process.js';
import { Cluster } from './cluster.js';
import { freePort } from '../free-port.js';

export const API_SERVER_PROGRAMS = ['etcd', 'kube-apiserver'] as const;
export const CONTROLLER_PROGRAMS = ['kube-controller-manager', 'kube-scheduler'] as const;

export const SERVICE_RANGE = '10.96.0.0/16';
/** The address of the Service `kubernetes`. */
export const API_SERVICE_IP = '10.96.0.1';

/** Memory is to spare, while time is not. A program that mostly waits spends less of it on one thread. */
export const GO_TUNING = { GOGC: '200', GOMAXPROCS: '1' };

export interface ControlPlaneOptions {
  /** As `findKubernetes` gives them. The controller manager and the scheduler run if they are named. */
  programs: Record<(typeof API_SERVER_PROGRAMS)[number], string> &
    Partial<Record<(typeof CONTROLLER_PROGRAMS)[number], string>>;
  /** For its keys and its data. It is made, and the owner removes it. */
  folder: string;
  /** Where the API server listens. The default is a free port of 127.0.0.1. */
  address?: string;
  port?: number;
  /** Without it, every account may do everything. */
  rbac?: boolean;
  /** More flags for the API server. */
  flags?: readonly string[];
  timeoutMs?: number;
}

export interface ControlPlane {
  /** It acts as the administrator, and so does its `kubeconfig`. */
  cluster: Cluster;
  /** Such as `1.34.3`. */
  version: string;
  processes: SupervisedProcess[];
  /** Throws `CannotRun` if one of them has ended. */
  expectRunning(): void;
}

/** etcd takes a socket's name only in the form of a host and a port. It has no port that other users could reach. */
const [ETCD_CLIENTS, ETCD_PEERS] = ['unix://clients:1', 'unix://peers:1'];

const CONTROLLERS = [
  'persistentvolume-binder',
  'attachdetach',
  'pvc-protection',
  'pv-protection',
  'ephemeral-volume',
  'garbagecollector',
  'serviceaccount',
  'serviceaccount-token',
  'root-ca-cert-publisher',
  'clusterrole-aggregation',
  'deployment',
  'replicaset',
  'daemonset',
  'statefulset',
  'job',
  'endpointslice',
];

const SCHEDULER_CONFIGURATION = {
  apiVersion: 'kubescheduler.config.k8s.io/v1',
  kind: 'KubeSchedulerConfiguration',
  clientConnection: { kubeconfig: 'kubeconfig', qps: 1000, burst: 1000 },
  leaderElection: { leaderElect: false },
  podMaxBackoffSeconds: 1,
};

const FLAGS = {
  etcd: [
    '--data-dir=etcd',
    '--unsafe-no-fsync',
    `--listen-client-urls=${ETCD_CLIENTS}`,
    `--advertise-client-urls=${ETCD_CLIENTS}`,
    `--listen-peer-urls=${ETCD_PEERS}`,
    `--initial-advertise-peer-urls=${ETCD_PEERS}`,
    `--initial-cluster=default=${ETCD_PEERS}`,
    '--heartbeat-interval=40',
    '--election-timeout=200',
  ],
  'kube-apiserver': [
    `--etcd-servers=${ETCD_CLIENTS}`,
    '--tls-cert-file=server.crt',
    '--tls-private-key-file=server.key',
    '--token-auth-file=tokens.csv',
    '--service-account-issuer=https://kubernetes.default.svc',
    '--service-account-key-file=accounts.key',
    '--service-account-signing-key-file=accounts.key',
    `--service-cluster-ip-range=${SERVICE_RANGE}`,
    // It refuses a loopback address here, and nothing dials this one.
    `--advertise-address=${API_SERVICE_IP}`,
    '--endpoint-reconciler-type=none',
    '--allow-privileged',
    '--enable-priority-and-fairness=false',
    '--profiling=false',
  ],
  'kube-controller-manager': [
    '--kubeconfig=kubeconfig',
    `--controllers=${CONTROLLERS.join()}`,
    '--root-ca-file=ca.crt',
    '--service-account-private-key-file=accounts.key',
    '--flex-volume-plugin-dir=volume-plugins',
    '--kube-api-qps=1000',
    '--kube-api-burst=1000',
    '--leader-elect=false',
    '--secure-port=0',
  ],
  'kube-scheduler': ['--config=scheduler.json', '--secure-port=0'],
};

function writeFiles(folder: string, address: string, server: string): { ca: string; token: string } {
  const authority = createAuthority();
  const names = ['kubernetes', 'kubernetes.default', 'kubernetes.default.svc', 'localhost'];
  const entries = [...names, 'kubernetes.default.svc.cluster.local'].map((name) => `DNS:${name}`);
  const serving = issue(
    { commonName: 'kube-apiserver', entries: [...entries, `IP:${address}`], extendedUsages: ['serverAuth'] },
    authority,
  );
  const [name, token] = ['kubeproof', randomBytes(24).toString('hex')];
  const cluster = { server, 'certificate-authority-data': Buffer.from(authority.pem).toString('base64') };
  const files = {
    'ca.crt': authority.pem,
    'server.crt': serving.pem,
    'server.key': serving.keyPem,
    'accounts.key': throwawayKey().export({ type: 'sec1', format: 'pem' }),
    'tokens.csv': `${token},admin,admin,system:masters\n`,
    'scheduler.json': JSON.stringify(SCHEDULER_CONFIGURATION),
    kubeconfig: JSON.stringify({
      apiVersion: 'v1',
      kind: 'Config',
      clusters: [{ name, cluster }],
      users: [{ name, user: { token } }],
      contexts: [{ name, context: { cluster: name, user: name } }],
      'current-context': name,
    }),
  };
  mkdirSync(folder, { recursive: true, mode: 0o700 });
  for (const [file, content] of Object.entries(files))
    writeFileSync(join(folder, file), content, { mode: 0o600 });
  return { ca: authority.pem, token };
}

/** Returns when the API server is ready. The others catch up by themselves. */
export async function startControlPlane(
  options: ControlPlaneOptions,
  owner: ProcessOwner,
): Promise<ControlPlane> {
  const { programs, folder, address = '127.0.0.1', rbac = false, flags = [], timeoutMs = 120_000 } = options;
  const port = options.port || (await freePort(address));
  const server = `https://${formatAddress({ host: address, port })}`;
  const credentials = writeFiles(folder, address, server);
  const processes: SupervisedProcess[] = [];
  // etcd reads its flags from the environment too, and refuses one that is given in both ways.
  const inherited = Object.keys(process.env).filter((name) => /^(ETCD_|NOTIFY_SOCKET$)/.test(name));
  const env = Object.fromEntries(inherited.map((name) => [name, undefined]));
  const launch = async (name: keyof typeof FLAGS, ...more: string[]): Promise<SupervisedProcess> => {
    const supervised = new SupervisedProcess(name, owner);
    processes.push(supervised);
    await supervised.launch([programs[name]!, ...FLAGS[name], ...more], {
      cwd: folder,
      env: { ...env, ...GO_TUNING, ...(name === 'kube-apiserver' && { GOMAXPROCS: undefined }) },
    });
    return supervised;
  };
  const expectRunning = (): void => {
    const ended = processes.find(({ ending }) => ending);
    if (ended) throw new CannotRun(`${ended.name} ${ended.ending}`, ended.lastWords());
  };

  await launch('etcd');
  // Without controllers, nothing makes a pod's account. With them, nothing takes a new node's taint off.
  const unserved = programs['kube-controller-manager']
    ? []
    : ['ServiceAccount', 'StorageObjectInUseProtection'];
  const apiServer = await launch(
    'kube-apiserver',
    `--bind-address=${address}`,
    `--secure-port=${port}`,
    `--authorization-mode=${rbac ? 'RBAC' : 'AlwaysAllow'}`,
    `--disable-admission-plugins=${['TaintNodesByCondition', ...unserved].join()}`,
    ...flags,
  );
  const cluster = new Cluster({
    server,
    url: server,
    kubeconfig: join(folder, 'kubeconfig'),
    ...credentials,
  });
  owner.defer(() => cluster.close());
  const answers = (path: string): Promise<string> => cluster.open('GET', path).then(text, () => '');
  await apiServer.ready(
    async () => {
      expectRunning();
      return (await answers('/readyz')) && answers('/api/v1/namespaces/default/services/kubernetes');
    },
    {
      timeoutMs,
      fastestMs: 100,
      slowestMs: 200,
      early: 'before it was ready',
      late: `was not ready within ${formatDuration(timeoutMs)}`,
    },
  );
  for (const name of CONTROLLER_PROGRAMS) if (programs[name]) await launch(name);
  const { gitVersion } = await cluster.call<{ gitVersion: string }>('GET', '/version');
  return { cluster, version: gitVersion.replace(/^v/, ''), processes, expectRunning };
}
