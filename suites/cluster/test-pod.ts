// A pod whose one process is a shell. It runs what we send it, as its own user and through its own mounts.
import { randomInt } from 'node:crypto';
import type { ObjectOf, SpecOf } from '../../fakes/api-server/kinds.js';
import { check, needsOption, Violation } from '../../harness/model/outcomes.js';
import type { Cost } from '../../harness/model/result.js';
import { formatDuration } from '../../harness/options/units.js';
import type { MountEntry } from '../../harness/sandbox/mount-table.js';
import { TIMED_OUT, within } from '../../harness/support/wait.js';
import type { ClusterNode } from '../../testbed/cluster/node.js';
import { isTestContainer } from '../../testbed/cluster/observer.js';
import { SHELL_IMAGE } from '../../testbed/containers/image-names.js';
import type { RunningContainer } from '../../testbed/containers/running-container.js';
import { lagMs } from './backend.js';
import { Claim, claimSpec } from './claim.js';
import { MOUNT_REFUSED, type Fixture } from './fixture.js';

type PodSpec = SpecOf<'Pod'>;

export interface PodMount {
  /** `generic` is a claim that comes and goes with the pod. */
  source: Claim | 'inline' | 'generic';
  readOnly?: boolean;
  subPath?: string;
  /** The pod takes a block volume for a file system, or the other way round. */
  inWrongMode?: boolean;
}

export interface PodOptions {
  /** By the name of the path below `/`, such as `data`. */
  mounts: Record<string, Claim | PodMount>;
  node?: string;
  securityContext?: PodSpec['securityContext'];
  /** A script that runs first, in a container with the mount `data` alone. */
  prepare?: string;
}

/** Data that a pod has written and synced. */
export interface Written {
  bytes: number;
  sum: string;
}

export const NOT_MOUNTED: Cost = {
  impact: 'data-loss',
  consequence: "Pods write to the node's own disk in place of the volume, and that data goes with the pod.",
  advice:
    "Mount the kubelet's folder at its own path in the node plugin, with mountPropagation: Bidirectional, and answer only once mounted.",
};

const DONE = 'kubeproof-status';
const SHELL = `trap 'exit 0' TERM; while read -r line; do (eval "$line") </dev/null 2>&1; printf '\\n${DONE} %s\\n' $?; done`;

function specOf(
  fixture: Fixture,
  mounts: [string, PodMount][],
  { node, securityContext, prepare }: PodOptions,
): PodSpec {
  const { driver, context } = fixture;
  const volumeOf = ([path, { source }]: [string, PodMount]): string =>
    source instanceof Claim ? source.name : path;
  const isDevice = ([, { source, inWrongMode = false }]: [string, PodMount]): boolean =>
    (source instanceof Claim && source.options.block === true) !== inWrongMode;
  const volumes = [...new Map(mounts.toReversed().map((mount) => [volumeOf(mount), mount[1]]))].map(
    ([name, { source, readOnly }]) => {
      if (source instanceof Claim)
        return { name, persistentVolumeClaim: { claimName: source.name, readOnly } };
      if (source === 'generic')
        return { name, ephemeral: { volumeClaimTemplate: { spec: claimSpec(fixture) } } };
      const { attributes, readOnly: isAlways } = context.stated?.inline ?? {};
      return {
        name,
        csi: { driver: driver.name, volumeAttributes: attributes, readOnly: readOnly ?? isAlways },
      };
    },
  );
  const volumeMounts = mounts
    .filter((mount) => !isDevice(mount))
    .map((mount) => ({
      name: volumeOf(mount),
      mountPath: `/${mount[0]}`,
      readOnly: mount[1].readOnly,
      subPath: mount[1].subPath,
    }));
  const volumeDevices = mounts
    .filter(isDevice)
    .map((mount) => ({ name: volumeOf(mount), devicePath: `/${mount[0]}` }));
  const shell = { image: SHELL_IMAGE, command: ['/bin/sh', '-c'] };
  const matchExpressions = [
    { key: 'kubernetes.io/hostname', operator: 'In', values: node ? [node] : fixture.nodes },
  ];
  return {
    containers: [{ ...shell, name: 'main', args: [SHELL], stdin: true, volumeMounts, volumeDevices }],
    initContainers: prepare
      ? [
          {
            ...shell,
            name: 'prepare',
            args: [prepare],
            volumeMounts: volumeMounts.filter(({ mountPath }) => mountPath === '/data'),
          },
        ]
      : undefined,
    volumes,
    securityContext,
    affinity: {
      nodeAffinity: {
        requiredDuringSchedulingIgnoredDuringExecution: { nodeSelectorTerms: [{ matchExpressions }] },
      },
    },
    // It needs no network, and this is the one that costs nothing.
    hostNetwork: true,
    automountServiceAccountToken: false,
    enableServiceLinks: false,
    terminationGracePeriodSeconds: 5,
  };
}

export class TestPod {
  readonly key: string;

  private constructor(
    private readonly fixture: Fixture,
    readonly name: string,
    readonly uid: string,
    private readonly mounts: PodMount[],
  ) {
    this.key = `${fixture.namespace}/${name}`;
  }

  /** Does not wait for it. */
  static async create(fixture: Fixture, options: PodOptions): Promise<TestPod> {
    const mounts = Object.entries(options.mounts).map(([path, given]): [string, PodMount] => [
      path,
      given instanceof Claim ? { source: given } : given,
    ]);
    const metadata = { name: fixture.newName(), namespace: fixture.namespace };
    const sources = new Set(
      mounts.map(([, { source }]) => (source instanceof Claim ? source.name : `an ephemeral volume`)),
    );
    const pod: ObjectOf<'Pod'> = await fixture.create(
      { kind: 'Pod', metadata, spec: specOf(fixture, mounts, options) },
      `with ${[...sources].join(', ')}`,
    );
    fixture.context.ledger.podUids.set(pod.metadata.uid!, fixture.owner);
    return new TestPod(
      fixture,
      metadata.name,
      pod.metadata.uid!,
      mounts.map(([, mount]) => mount),
    );
  }

  static async start(fixture: Fixture, options: PodOptions): Promise<TestPod> {
    return (await TestPod.create(fixture, options)).running();
  }

  get object(): ObjectOf<'Pod'> | undefined {
    return this.fixture.objects.Pod.get(this.key);
  }

  #node?: ClusterNode;

  /** Once it has run. */
  get node(): ClusterNode {
    return this.#node!;
  }

  /** While it runs. */
  get container(): RunningContainer | undefined {
    for (const node of this.fixture.context.deployment.nodes) {
      const found = node.containers.find(
        ({ pod, name, isRunning }) => pod.uid === this.uid && name === 'main' && isRunning,
      );
      if (!found) continue;
      this.#node = node;
      return found;
    }
    return undefined;
  }

  /** Its volumes' mounts, as its node sees them. */
  get mountsOnNode(): MountEntry[] {
    return this.node.machine.mounts().filter(({ target }) => target.includes(this.uid));
  }

  get isUnschedulable(): boolean {
    return (
      this.object?.status?.conditions?.some(
        ({ type, status }) => type === 'PodScheduled' && status === 'False',
      ) ?? false
    );
  }

  #whyNotRunning(): string {
    const unbound = this.mounts
      .map(({ source }) => source)
      .find((source) => source instanceof Claim && !source.volume);
    if (unbound instanceof Claim) return `that its claim ${unbound.name} has no volume`;
    return this.object?.spec?.nodeName
      ? `that it is stuck on ${this.object.spec.nodeName}`
      : 'that it has no node';
  }

  #skipIfRefused(): void {
    for (const { source } of this.mounts) if (source instanceof Claim) source.skipIfRefused();
    const isGuess =
      this.mounts.some(({ source }) => source === 'inline') && !this.fixture.context.stated?.inline;
    const refusal = isGuess && this.fixture.findEvent(MOUNT_REFUSED);
    if (refusal)
      throw needsOption(
        `--testdriver with InlineVolumes, since a volume with no attributes got: ${refusal.replace(/.*rpc error: /s, '')}`,
      );
  }

  /** The kubelet would try these for ever, while any other command that fails on the volume ends the scenario. */
  #checkPreparation(): void {
    const failed = this.fixture.context.deployment.nodes
      .flatMap(({ containers }) => containers)
      .find(
        ({ pod, name, pid, runc }) => pod.uid === this.uid && name === 'prepare' && pid && runc.exit?.code,
      );
    check(
      !failed,
      `\`${failed?.config.args[0]}\` to succeed in the pod`,
      failed?.log.tail(1)[0] ?? 'that it failed',
    );
    const event = this.fixture.findEvent(/^Failed.*subPath/, this.uid);
    check(!event, 'the kubelet to make and mount the subPath', event);
  }

  /** Whether the runtime has given it the folder that the kubelet made for a volume, with nothing mounted on it. */
  get hasKubeletsFolder(): boolean {
    const own = `${this.uid}/volumes/kubernetes.io~csi/`;
    return this.container?.mounts().some(({ root }) => root.includes(own)) ?? false;
  }

  /** The driver's container in which one of its volumes is mounted. */
  get mounter(): RunningContainer | undefined {
    return this.node.containers.find(
      (one) => !isTestContainer(one) && one.mounts().some(({ target }) => target.includes(this.uid)),
    );
  }

  async mustHaveItsVolumes(): Promise<void> {
    if (!this.hasKubeletsFolder) return;
    await this.fixture.poll(() => this.mountsOnNode[0] ?? this.mounter, lagMs(this.fixture.context));
    const { mounter } = this;
    const elsewhere = mounter ? `a mount only inside the container ${mounter.label}` : 'no mount';
    throw new Violation(
      `the volume of ${this.name} to be mounted on ${this.node.name} when NodePublishVolume answers`,
      this.mountsOnNode[0] ? 'that it was mounted only after the pod had started' : elsewhere,
      { cost: NOT_MOUNTED, cause: 'not mounted' },
    );
  }

  /** A driver may lose the race with one pod in many, and what such a pod writes says nothing of its volume. */
  async running(): Promise<this> {
    await this.started();
    if (this.mounts.every(({ source }) => source !== 'inline')) await this.mustHaveItsVolumes();
    return this;
  }

  /** With no look at its mounts. */
  async started(): Promise<this> {
    const look = (): unknown => {
      if (this.container) return true;
      this.#skipIfRefused();
      this.#checkPreparation();
      return false;
    };
    await this.fixture.until(`the pod ${this.name} to start`, look, {
      seen: () => this.#whyNotRunning(),
      calls: /^(CreateVolume|ControllerPublish|NodeStage|NodePublish|NodeExpand)/,
    });
    this.fixture.step(`the pod ${this.name} runs on ${this.node.name}`);
    return this;
  }

  /** Runs one line of shell in it. */
  async try(command: string): Promise<{ status: number; output: string }> {
    const { container } = this;
    const { timeoutMs, signal } = this.fixture.context;
    check(container, `the pod ${this.name} to keep running`, 'that it has ended');
    const lines: string[] = [];
    const { log, runc } = container;
    const answered = new Promise<number>((resolve) =>
      log.on('line', (line) =>
        line.startsWith(DONE) ? resolve(Number(line.slice(DONE.length))) : lines.push(line),
      ),
    );
    runc.child.stdin!.write(`${command}\n`);
    const status = await within(Promise.race([answered, runc.exited.then(() => -1)]), { timeoutMs, signal });
    log.removeAllListeners('line');
    const output = lines.join('\n').trim();
    this.fixture.step(
      `in ${this.name}: ${command}`,
      status === TIMED_OUT ? 'no end' : output || `status ${status}`,
    );
    if (status === TIMED_OUT)
      throw new Violation(`\`${command}\` to end within ${formatDuration(timeoutMs)}`, 'that it hangs');
    return { status, output };
  }

  /** As `try`, for a command that has to succeed. Gives its output. */
  async run(command: string, expected = `\`${command}\` to succeed in the pod`): Promise<string> {
    const { status, output } = await this.try(command);
    check(status === 0, expected, output.split('\n')[0] || `status ${status}`);
    return output;
  }

  /** Writes and syncs data that differs from all other, and from place to place. `path` may be a device. */
  async write(path: string, bytes = 65_536): Promise<Written> {
    const first = randomInt(2 ** 40);
    const expected = `the pod to write ${bytes} bytes to ${path}`;
    const output = await this.run(
      `seq ${first} ${first + bytes} | head -c ${bytes} | tee ${path} | md5sum && sync ${path}`,
      expected,
    );
    check(/^[\da-f]{32} +-$/.test(output), expected, output.split('\n')[0]);
    return { bytes, sum: output };
  }

  /** `what` is as in `what the first pod wrote`. */
  async mustHave(path: string, { bytes, sum }: Written, what: string): Promise<void> {
    const { output } = await this.try(
      `if [ -b ${path} ]; then head -c ${bytes} ${path}; else cat ${path}; fi | md5sum`,
    );
    const [first] = output.split('\n');
    check(
      output === sum,
      `${path} to hold ${what}`,
      output.includes('\n') ? first!.replace(/^\w+: /, '') : 'other data',
    );
  }

  async mustRefuseWrites(path: string): Promise<void> {
    const { status } = await this.try(`touch ${path}/written`);
    check(status !== 0, `a write to ${path} to be refused`, 'that it succeeded');
  }

  /** The size of the device, or of the file system, at `path`. */
  async bytesAt(path: string): Promise<number> {
    const sizes = await this.run(
      `if [ -b ${path} ]; then blockdev --getsize64 ${path}; else stat -f -c '%b %S' ${path}; fi`,
    );
    return sizes.split(' ').reduce((product, factor) => product * Number(factor), 1);
  }

  /** Does not wait. With `force`, the object goes at once, and the kubelet finds out later. */
  async requestDeletion({ force = false } = {}): Promise<void> {
    this.fixture.step(`${force ? 'force-delete' : 'delete'} the pod ${this.name}`);
    await this.fixture.cluster.delete('Pod', this.key, force ? { gracePeriodSeconds: 0 } : {});
  }

  /** Waits until the object is gone, and its mounts are. */
  async gone(): Promise<void> {
    const mounted = (): string | undefined => this.#node && this.mountsOnNode[0]?.target;
    await this.fixture.until(
      `the pod ${this.name} to be gone with its mounts`,
      () => !this.object && !this.container && !mounted(),
      {
        seen: () => (mounted() ? `a mount at ${mounted()}` : 'that it is Terminating'),
        ...this.fixture.teardown,
      },
    );
  }

  async delete(): Promise<void> {
    await this.requestDeletion();
    await this.gone();
  }
}
