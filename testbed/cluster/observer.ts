// Follows a cluster: its objects, its containers and the calls to its drivers.
import type { ObjectOf } from '../../fakes/api-server/kinds.js';
import { Flags } from '../../fakes/sidecars/flags.js';
import { sidecarOf, type SidecarName } from '../../fakes/sidecars/names.js';
import { describeExit } from '../../harness/process/launch.js';
import { lastPartOf, SHELL_IMAGE } from '../containers/image-names.js';
import type { RunningContainer } from '../containers/running-container.js';
import type { ProcessOwner } from '../process.js';
import type { Cluster } from './cluster.js';
import type { CsiCall } from './csi-calls.js';
import { CsiSocket } from './csi-socket.js';
import type { ClusterNode } from './node.js';
import { Timeline } from './timeline.js';

const KINDS = [
  'Pod',
  'PersistentVolumeClaim',
  'PersistentVolume',
  'VolumeAttachment',
  'Node',
  'CSINode',
] as const;

/** Copies that keep themselves current, by key. */
export type LiveObjects = { [Kind in (typeof KINDS)[number]]: Map<string, ObjectOf<Kind>> };

export interface Ending {
  container: RunningContainer;
  at: number;
  /** Such as `exited with status 2`. */
  how: string;
  /** Its pod was meant to go on, and no scenario ended it. */
  isUnexpected: boolean;
}

const LOOK_MS = 20;
const ROUTINE = /^(Probe|GetPlugin\w+|\w+GetCapabilities|NodeGetVolumeStats|List\w+)$/;

export const sidecarIn = ({ config }: RunningContainer): SidecarName | undefined =>
  sidecarOf(lastPartOf(config.imageRef));
export const isTestContainer = ({ config }: RunningContainer): boolean => config.imageRef === SHELL_IMAGE;

export class Observer {
  readonly timeline = new Timeline();
  readonly objects = {} as LiveObjects;
  readonly sockets: CsiSocket[] = [];
  /** Of the containers that are not the tests' own. */
  readonly endings: Ending[] = [];
  /** When a container that is not the tests' own last started for the first time. */
  lastFirstStart = 0;

  constructor({ defer }: ProcessOwner) {
    const timer = setInterval(() => this.sockets.forEach((socket) => socket.look()), LOOK_MS);
    defer(() => {
      clearInterval(timer);
      for (const socket of this.sockets) socket.close();
    });
  }

  async follow(cluster: Cluster): Promise<void> {
    await Promise.all([
      ...KINDS.map(async (kind) =>
        Object.assign(this.objects, { [kind]: (await cluster.watch(kind)).objects }),
      ),
      cluster.watch('Event', { onChange: ({ type, object }) => type !== 'DELETED' && this.#onEvent(object) }),
    ]);
  }

  onStart(node: ClusterNode, container: RunningContainer): void {
    if (isTestContainer(container)) return;
    if (container.config.metadata?.attempt === 0) this.lastFirstStart = performance.now();
    container.log.on('line', (line) => this.timeline.addLine(container.label, line));
    this.#findSocket(node, container);
    void container.runc.exited.then((exit) => {
      const pod = this.objects.Pod.get(`${container.pod.namespace}/${container.pod.name}`);
      const isMeantToRun = pod?.metadata.uid === container.pod.uid && !pod.metadata.deletionTimestamp;
      const isUnexpected =
        isMeantToRun &&
        container.endedBy !== 'scenario' &&
        (exit.code !== 0 || container.endedBy === 'kubelet');
      const how = container.endedBy === 'kubelet' ? 'was ended by the kubelet' : describeExit(exit);
      this.endings.push({ container, at: performance.now(), how, isUnexpected });
      const output = isUnexpected ? container.log.tail(3).join('\n') : undefined;
      if (isUnexpected)
        this.timeline.add({ kind: 'cluster', action: `container ${container.label}`, outcome: how, output });
      for (const socket of this.sockets) socket.closeIfDead();
    });
  }

  #findSocket(node: ClusterNode, container: RunningContainer): void {
    // A flag may stand within a script.
    const words = container.plan.process.args.flatMap((word) => word.split(/\s+/));
    const flags = new Flags(words);
    const sidecar = sidecarIn(container) ?? (flags.text('csi-address') ? 'other' : undefined);
    const path = sidecar && sidecar !== 'snapshot-controller' && container.nodePathOf(flags.csiAddress);
    if (!path) return;
    let socket = this.sockets.find((one) => one.node === node && one.path === path);
    if (!socket) this.sockets.push((socket = new CsiSocket(node, path, (call) => this.#onCall(node, call))));
    socket.sidecars.set(sidecar, words);
    socket.look();
  }

  #onCall(node: ClusterNode, { rpc, startedAt, request, response, code, message }: CsiCall): void {
    const isTrouble = code !== 'OK';
    if (!isTrouble && ROUTINE.test(rpc)) return;
    this.timeline.add({
      kind: 'call',
      at: startedAt,
      action: `${rpc} on ${node.name}`,
      input: isTrouble ? request : undefined,
      outcome: code ? [code, message].filter(Boolean).join(': ') : 'no answer',
      output: /^Create|Expand|^GetCapacity/.test(rpc) ? response : undefined,
      durationMs: Math.round(performance.now() - startedAt),
      about: JSON.stringify([rpc, request, response]),
      isTrouble,
    });
  }

  #onEvent({
    involvedObject: { kind, name, uid },
    type,
    reason = '',
    message = '',
  }: ObjectOf<'Event'>): void {
    if (type !== 'Warning' && /^(Pull|Created|Started|Killing|ExternalProvisioning|WaitFor)/.test(reason))
      return;
    this.timeline.add({
      kind: 'event',
      action: `event of ${kind} ${name}`,
      outcome: `${reason}: ${message}`,
      about: `${name} ${uid} ${message}`,
      isTrouble: type === 'Warning',
    });
  }
}
