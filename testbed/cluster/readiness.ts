// Whether a deployment has come up: its pods, and its drivers' registration.
import type { ObjectOf } from '../../fakes/api-server/kinds.js';
import { keyOf, type ApiObject } from '../../fakes/api-server/objects.js';
import { Flags } from '../../fakes/sidecars/flags.js';
import { UsageError } from '../../harness/model/outcomes.js';
import { pollUntil, type Deadline } from '../../harness/support/wait.js';
import { flagsForImages, SHELL_IMAGE } from '../containers/image-names.js';
import type { RunningContainer } from '../containers/running-container.js';
import type { Deployment } from './deployment.js';
import { podSpecOf } from './manifests.js';
import { sidecarIn, type Ending } from './observer.js';
import { describeEntry } from './timeline.js';

const EARLY_CRASH_MS = 10_000;

/** It takes so many crashes or refusals in a row to show that trying again does not help. */
export const TELLING_REPEATS = 3;

export type Pod = ObjectOf<'Pod'>;

export interface Obstacle {
  /** Such as `the pod default/csi-node-x7k2p is not ready: …`. */
  text: string;
  /** By which the timeline knows it. */
  name: string;
  log: string[];
  /** For how long its container has crashed again and again. */
  crashingMs?: number;
}

const hasCondition = ({ status }: Pod, type: string, value = 'True'): boolean =>
  status?.conditions?.some((one) => one.type === type && one.status === value) ?? false;

/** The pods of the manifests, and those that they make. */
export const deployedPods = ({ observer }: Deployment): Pod[] =>
  [...observer.objects.Pod.values()].filter(({ spec }) => spec?.containers[0]?.image !== SHELL_IMAGE);

function isOwnedBy({ metadata }: Pod, { kind, metadata: owner }: ApiObject): boolean {
  const [{ uid = '', name = '' } = {}] = (metadata.ownerReferences ?? []) as {
    uid?: string;
    name?: string;
  }[];
  const isOfReplicaSet =
    kind === 'Deployment' && name === `${owner.name}-${metadata.labels?.['pod-template-hash']}`;
  return (
    metadata.namespace === owner.namespace && (isOfReplicaSet || [uid, metadata.uid].includes(owner.uid))
  );
}

/** One that has crashed soon after its start may only be between two crashes, until it has lasted well beyond that. */
function hasSettled({ name, pod, startedAt }: RunningContainer, endings: readonly Ending[]): boolean {
  const last = endings.findLast(({ container }) => container.pod.uid === pod.uid && container.name === name);
  const lastedMs = last?.isUnexpected ? last.at - last.container.startedAt : Infinity;
  return lastedMs > EARLY_CRASH_MS || performance.now() - startedAt > 3 * lastedMs + 2000;
}

function obstacleOf(pod: Pod, { nodes, observer }: Deployment): Obstacle | undefined {
  const { metadata, spec, status } = pod;
  if (status?.phase === 'Succeeded') return undefined;
  const own = nodes
    .flatMap((node) => node.containers)
    .filter((container) => container.pod.uid === metadata.uid);
  const stopped = spec!.containers.find(
    ({ name }) =>
      !own.some(
        (container) =>
          container.name === name && container.isRunning && hasSettled(container, observer.endings),
      ),
  );
  if (!stopped && hasCondition(pod, 'Ready') && !metadata.deletionTimestamp) return undefined;
  // A sidecar often ends only because its driver did, so the one that ended first is the one to show.
  const endings = observer.endings.filter(
    ({ container, isUnexpected }) => isUnexpected && container.pod.uid === metadata.uid,
  );
  const ending =
    endings.find(
      ({ container }) => !own.some(({ name, isRunning }) => name === container.name && isRunning),
    ) ?? endings[0];
  const event = observer.timeline
    .about([metadata.uid!])
    .findLast(({ kind, isTrouble }) => kind === 'event' && isTrouble);
  const why = ending
    ? `its container ${ending.container.name} ${ending.how}`
    : (event?.outcome ?? `it is ${status?.phase}`);
  const unready = status?.containerStatuses?.find(({ ready }) => !ready)?.name;
  const log = (ending?.container ?? own.findLast(({ name }) => name === unready))?.log.tail(30) ?? [];
  const crashes = endings.filter(({ container }) => container.name === ending?.container.name);
  const crashingMs = crashes.length >= TELLING_REPEATS ? crashes.at(-1)!.at - crashes[0]!.at : undefined;
  return { text: `the pod ${keyOf(metadata)} is not ready: ${why}`, name: metadata.name, log, crashingMs };
}

/** What keeps the pods from being ready. A replica for which two nodes have no place is no obstacle. */
export function podObstacles(deployment: Deployment): Obstacle[] {
  const { applied, observer } = deployment;
  const pods = deployedPods(deployment);
  const workloads = applied.objects.filter((object) => podSpecOf(object));
  const isSpare = (pod: Pod): boolean =>
    (hasCondition(pod, 'PodScheduled', 'False') || pod.status?.phase === 'Failed') &&
    workloads.some(
      (owner) =>
        isOwnedBy(pod, owner) &&
        pods.some(
          (other) =>
            isOwnedBy(other, owner) && (hasCondition(other, 'Ready') || other.status?.phase === 'Succeeded'),
        ),
    );
  const hasRun = ({ kind, metadata }: ApiObject): boolean =>
    kind === 'Job' &&
    observer.endings.some(
      ({ container, isUnexpected }) => !isUnexpected && container.pod.name.startsWith(metadata.name),
    );
  const podless = workloads
    .filter((owner) => !pods.some((pod) => isOwnedBy(pod, owner)) && !hasRun(owner) && !selectsNoNode(owner))
    .map(({ kind, metadata }) => {
      const event = observer.timeline
        .about([metadata.name])
        .findLast((entry) => entry.kind === 'event' && entry.isTrouble);
      return {
        text: `the ${kind} ${keyOf(metadata)} has no pod${event ? `: ${describeEntry(event)}` : ''}`,
        name: metadata.name,
        log: [],
      };
    });
  return [
    ...podless,
    ...pods.filter((pod) => !isSpare(pod)).flatMap((pod) => obstacleOf(pod, deployment) ?? []),
  ];
}

/** A chart may have a DaemonSet for each kind of machine. */
function selectsNoNode(object: ApiObject): boolean {
  const { nodeSelector = {}, affinity } = podSpecOf(object)!;
  const terms =
    affinity?.nodeAffinity?.requiredDuringSchedulingIgnoredDuringExecution?.nodeSelectorTerms ?? [];
  const own: Record<string, string> = {
    'kubernetes.io/os': 'linux',
    'kubernetes.io/arch': process.arch.replace('x64', 'amd64'),
  };
  const rulesOut = (key: string, values: string[] = []): boolean => key in own && !values.includes(own[key]!);
  const isRuledOut =
    Object.entries(nodeSelector).some(([key, value]) => rulesOut(key, [value])) ||
    (terms.length > 0 &&
      terms.every((term) =>
        term.matchExpressions?.some(
          ({ key, operator, values }) => operator === 'In' && rulesOut(key, values),
        ),
      ));
  return object.kind === 'DaemonSet' && isRuledOut;
}

/** The nodes on which each driver is registered. */
export function registrations({ observer }: Deployment): Map<string, string[]> {
  const nodes = new Map<string, string[]>();
  for (const { metadata, spec } of observer.objects.CSINode.values())
    for (const { name } of spec.drivers ?? [])
      nodes.set(name, [...(nodes.get(name) ?? []), metadata.name].toSorted());
  return nodes;
}

/** Each registrar that runs has to have registered a driver. */
export function registrationObstacles(deployment: Deployment): Obstacle[] {
  const { nodes, observer } = deployment;
  const lists = [...registrations(deployment).values()];
  const obstacles = nodes.flatMap((node) => {
    const registrars = observer.sockets.filter(
      (socket) => socket.node === node && socket.sidecars.has('csi-node-driver-registrar'),
    );
    if (lists.filter((names) => names.includes(node.name)).length >= registrars.length) return [];
    const { path, sidecars } = registrars[0]!;
    const told = new Flags(sidecars.get('csi-node-driver-registrar')!).text('kubelet-registration-path');
    const hint =
      told === path
        ? ''
        : `. The driver's socket is ${path} on the node, but the registrar tells the kubelet ${told}`;
    const log = node.kubelet.log.since(0).filter((line) => /regist/i.test(line) && /plugin/i.test(line));
    return {
      text: `the kubelet of ${node.name} has not registered the driver${hint}`,
      name: 'Register',
      log: log.slice(-5),
    };
  });
  return obstacles.length > 0 || lists.length > 0
    ? obstacles
    : [{ text: 'no node has a registered driver', name: 'Register', log: [] }];
}

/** Whether all that is not ready has kept crashing for `patienceMs`, or only waits for a registrar that has. */
function keepsCrashing(deployment: Deployment, patienceMs: number): boolean {
  const obstacles = podObstacles(deployment);
  const isRegistrarDown = deployment.observer.endings.some(
    ({ container }) =>
      sidecarIn(container) === 'csi-node-driver-registrar' &&
      obstacles.some(({ name }) => name === container.pod.name),
  );
  return (
    obstacles.length > 0 &&
    obstacles.every(({ crashingMs = 0 }) => crashingMs >= patienceMs) &&
    (isRegistrarDown || registrationObstacles(deployment).length === 0)
  );
}

/** Each container that starts for the first time renews the deadline. */
export async function untilReady(
  deployment: Deployment,
  { timeoutMs, signal }: Deadline,
  patienceMs = timeoutMs,
): Promise<'ready' | 'broken' | 'late'> {
  const start = performance.now();
  const { observer, controlPlane, images } = deployment;
  const look = (): 'ready' | 'broken' | 'late' | undefined => {
    controlPlane.expectRunning();
    if (podObstacles(deployment).length + registrationObstacles(deployment).length === 0) return 'ready';
    if (images.missing.size > 0 || keepsCrashing(deployment, patienceMs)) return 'broken';
    return performance.now() > Math.max(start, observer.lastFirstStart) + timeoutMs ? 'late' : undefined;
  };
  return (await pollUntil(look, { timeoutMs: 4 * timeoutMs, signal, fastestMs: 100 })) ?? 'late';
}

/** A pod that an operator makes may have an image that no manifest names. */
export function requireImages({ images: { missing } }: Deployment): void {
  if (missing.size > 0)
    throw new UsageError(
      `nothing stands for the image ${[...missing].join(', ')}. Add ${flagsForImages([...missing])}`,
    );
}
