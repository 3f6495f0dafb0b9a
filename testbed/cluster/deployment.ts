// A user's manifests on a cluster of two nodes, in the sandbox of a run.
import { mkdirSync, writeFileSync } from 'node:fs';
import { join, posix } from 'node:path';
import { Controller } from '../../fakes/sidecars/controller.js';
import { Flags } from '../../fakes/sidecars/flags.js';
import { sidecarOf } from '../../fakes/sidecars/names.js';
import { runSnapshotController } from '../../fakes/sidecars/snapshot-controller.js';
import { machineLacks, Skip } from '../../harness/model/outcomes.js';
import type { Table } from '../../harness/model/report.js';
import type { RunTools } from '../../harness/model/suite.js';
import { runTool } from '../../harness/process/run-command.js';
import { openCopyOnWriteView } from '../../harness/sandbox/copy-on-write.js';
import type { Host } from '../../harness/sandbox/host.js';
import { lacksLoopDevices } from '../../harness/sandbox/loop-devices.js';
import { allEnded } from '../../harness/support/pool.js';
import { mountDisk, type Disk } from '../containers/disk.js';
import { lastPartOf, SHELL_IMAGE } from '../containers/image-names.js';
import { Images } from '../containers/images.js';
import { Machine } from '../containers/machine.js';
import { buildNetwork, FORWARDING, ipInSandbox } from '../network.js';
import { applyManifests, type Applied } from './apply.js';
import { Audit } from './audit.js';
import type { Cluster } from './cluster.js';
import { API_SERVICE_IP, SERVICE_RANGE, startControlPlane, type ControlPlane } from './control-plane.js';
import { containersOf, podSpecsOf, type PodSpec } from './manifests.js';
import { foldersFor, labelsFor, missingTool, mustNotBeRoot } from './node-needs.js';
import { ClusterNode } from './node.js';
import { Observer } from './observer.js';
import { findClusterPrograms, type DeploymentSettings } from './options.js';
import { serveServices, startForwards } from './services.js';

export interface Deployment {
  cluster: Cluster;
  controlPlane: ControlPlane;
  nodes: ClusterNode[];
  observer: Observer;
  /** Missing where RBAC is off. */
  audit?: Audit;
  applied: Applied;
  images: Images;
  /** For objects that name none. */
  namespace: string;
  disks: Disk[];
  /** What ran, and what was real. */
  parts(): Table;
}

const NODES = [1, 2].map((number) => ({
  name: `node-${number}`,
  ip: `10.200.${number}.2`,
  gateway: `10.200.${number}.1`,
  podNetwork: `10.244.${number}`,
}));

const IDLE = ['/bin/sh', '-c', 'trap "exit 0" TERM; sleep infinity & wait'];

/** Our own network is the hub, and has no way out. */
async function connectNodes(run: RunTools): Promise<Host[]> {
  await ipInSandbox(['link set lo up', `route add local ${SERVICE_RANGE} dev lo`]);
  writeFileSync('/proc/sys/net/ipv4/ip_forward', '1');
  const hosts = await buildNetwork(
    {
      hosts: Object.fromEntries(NODES.map(({ name }) => [name, { sysctls: FORWARDING }])),
      links: NODES.map(({ name, ip, gateway, podNetwork }) => [
        { device: name, addresses: [`${gateway}/24`], routes: [`${podNetwork}.0/24`] },
        { host: name, device: 'eth0', addresses: [`${ip}/24`], routes: ['0.0.0.0/0'] },
      ]),
    },
    run,
  );
  for (const { name } of NODES)
    await hosts[name]!.sh([['/bin/sh', '-c', `echo ${name} > /proc/sys/kernel/hostname`]]);
  return Object.values(hosts);
}

async function buildMachines(
  settings: DeploymentSettings,
  pods: PodSpec[],
  hosts: Host[],
  programs: Record<'kubelet' | 'runc', string>,
  { workspace }: RunTools,
): Promise<{ machines: Machine[]; images: Images; disks: Disk[] }> {
  const folders = NODES.map(({ name }) => join(workspace, name));
  const views = [];
  // Before the disks, so that no view has a copy of their mounts.
  for (const folder of folders) {
    mkdirSync(folder);
    views.push(await openCopyOnWriteView(folder, 'root', [workspace]));
  }
  const disks = await allEnded([workspace, ...folders].map((folder) => mountDisk(join(folder, 'disk'))));
  const common = disks[0]!.path;
  await runTool(['mount', '--make-shared', common]);
  const images = await Images.prepare(settings.image ?? {}, join(common, 'images'));
  const shared = (settings.sharedPath ?? []).map((path) => posix.resolve(path));
  const sharedFolders = Object.fromEntries(
    shared.map((path, index) => [path, join(common, `shared-${index}`)]),
  );
  for (const folder of Object.values(sharedFolders)) mkdirSync(folder);
  const files = { ...images.files, kubelet: programs.kubelet, runc: programs.runc };
  const machines = views.map(
    (view, index) =>
      new Machine({
        workspace,
        host: hosts[index]!,
        view,
        disk: disks[index + 1]!,
        files,
        sharedFolders,
        ...foldersFor(pods, shared),
      }),
  );
  return { machines, images, disks };
}

/** Returns when the nodes are ready and the manifests are applied. Their pods may still be starting. */
export async function startDeployment(settings: DeploymentSettings, run: RunTools): Promise<Deployment> {
  const programs = findClusterPrograms(settings);
  if (programs instanceof Skip) throw programs;
  const lack = lacksLoopDevices();
  if (lack ?? run.sandbox !== 'root')
    throw lack ?? machineLacks('the right to run containers', 'run as root (in Docker, with --privileged)');
  const { objects = [], namespace = 'default', noRbac } = settings;
  const pods = podSpecsOf(objects);
  const observer = new Observer(run);
  const { timeline } = observer;
  const audit = noRbac
    ? undefined
    : new Audit(join(run.workspace, 'audit'), (outcome) =>
        timeline.add({ kind: 'cluster', action: 'RBAC', outcome }),
      );

  const hosts = await connectNodes(run);
  const forwarded = await startForwards(settings.forward ?? [], settings.commandPid!, run);
  const folder = join(run.workspace, 'control-plane');
  const starting = [
    startControlPlane(
      { programs, folder, address: API_SERVICE_IP, port: 443, rbac: !noRbac, flags: audit?.flags },
      run,
    ),
    buildMachines(settings, pods, hosts, programs, run),
  ] as const;
  await Promise.allSettled(starting);
  const [controlPlane, { machines, images, disks }] = await Promise.all(starting);
  const { cluster } = controlPlane;
  await observer.follow(cluster);
  await serveServices(cluster, forwarded, run);
  const timer = setInterval(() => void audit?.read(), 500);
  run.defer(() => clearInterval(timer));

  const idle = new Map<string, string>();
  const nodes = NODES.map(({ name, ip, podNetwork }, index) => {
    const node: ClusterNode = new ClusterNode(
      {
        nodeName: name,
        ip,
        podNetwork,
        controlPlane,
        images,
        machine: machines[index]!,
        mustNotBeRoot: (image) => mustNotBeRoot(pods, image),
        adjust(container) {
          const tool = missingTool(pods, images, container);
          if (tool)
            idle.set(`container ${container.metadata?.name}`, `left idle: this machine has no ${tool}`);
          return tool ? { ...container, command: IDLE, args: [] } : container;
        },
        onStart: (container) => observer.onStart(node, container),
      },
      run,
    );
    node.kubelet.log.on('line', (line) => timeline.addLine(node.kubelet.name, line));
    return node;
  });
  // The nodes exist before the pods do, so that none is placed by what only one of them has yet.
  for (const { name } of nodes)
    await cluster.create({ kind: 'Node', metadata: { name, labels: labelsFor(pods) } });
  await allEnded(nodes.map((node) => node.boot()));
  const applied = await applyManifests(cluster, objects, namespace, {
    timeoutMs: run.timeoutMs,
    signal: run.signal,
  });

  const bringsController = pods
    .flatMap(containersOf)
    .some(({ image = '' }) => sidecarOf(lastPartOf(image)) === 'snapshot-controller');
  if (!bringsController) {
    const flags = new Flags(['--enable-distributed-snapshotting', '--retry-interval-max=2s']);
    const controller = new Controller('snapshot-controller', cluster, flags, (line) =>
      timeline.addLine('the snapshot controller', line),
    );
    run.defer(() => controller.close());
    await runSnapshotController(controller);
  }

  const parts = (): Table => ({
    title: 'The parts of the cluster',
    columns: ['part', 'what ran'],
    rows: [
      ['Kubernetes', `real: etcd, and the control plane and kubelets of ${controlPlane.version}`],
      ['RBAC', noRbac ? 'off' : 'on'],
      ...[...images.used]
        .filter(([name]) => name !== SHELL_IMAGE)
        .map(([name, { kind, description }]) => [
          name.split('/').at(-1)!,
          kind === 'stand-in' ? description : `real: ${description}`,
        ])
        .toSorted(([a], [b]) => a!.localeCompare(b!)),
      ...(bringsController ? [] : [['snapshot controller', "kubeproof's stand-in"]]),
      ...idle,
      ...applied.leftOut.map((name) => [name, 'left out: the cluster lacks its add-on']),
      ...images.unused.map((name) => [`--image ${name}`, 'not used: no pod has such an image']),
    ],
  });
  return { cluster, controlPlane, nodes, observer, audit, applied, images, namespace, disks, parts };
}
