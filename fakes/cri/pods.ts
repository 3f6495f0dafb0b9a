// Sandboxes and containers as records: they change state as real ones do, and run nothing.
import { randomBytes } from 'node:crypto';
import { resolve } from 'node:path';
import type { Handlers } from '../../harness/grpc/service.js';
import { GrpcError } from '../../harness/grpc/status.js';
import {
  ContainerState,
  PodSandboxState,
  type ContainerConfig,
  type PodSandboxConfig,
  type RuntimeService,
} from '../../harness/protocol/generated/cri_pb.js';
import { nowInNanoseconds } from './clock.js';

type Fields<Message> = Omit<Message, '$typeName' | '$unknown'>;

interface Sandbox extends Fields<PodSandboxConfig> {
  id: string;
  state: PodSandboxState;
  createdAt: bigint;
  ip: string;
}

interface Container extends Fields<ContainerConfig> {
  id: string;
  podSandboxId: string;
  imageRef: string;
  state: ContainerState;
  createdAt: bigint;
  startedAt?: bigint;
  finishedAt?: bigint;
}

/** A container, as plain JSON. */
export type ContainerRecord = {
  id: string;
  name: string;
  pod: { name: string; namespace: string; uid: string };
  state: 'created' | 'running' | 'exited';
  mounts: { containerPath: string; hostPath: string; readonly: boolean }[];
  devices: { containerPath: string; hostPath: string; permissions: string }[];
};

const STATE_NAMES = ['created', 'running', 'exited'] as const;

interface Filter<State> {
  id: string;
  state?: { state: State };
  labelSelector: Record<string, string>;
}

function matches<State>(
  item: { id: string; state: State; labels: Record<string, string> },
  filter: Filter<State> | undefined,
): boolean {
  if (!filter) return true;
  return (
    item.id.startsWith(filter.id) &&
    (!filter.state || filter.state.state === item.state) &&
    Object.entries(filter.labelSelector).every(([key, value]) => item.labels[key] === value)
  );
}

function existing<Item>(items: Map<string, Item>, id: string): Item {
  const item = items.get(id);
  if (!item) throw new GrpcError('NOT_FOUND', `'${id}' not found`);
  return item;
}

/** Without its type's name, a message's fields can go into a message of another type. */
function fieldsOf<Message extends { $typeName: string }>(message: Message | undefined): Fields<Message> {
  if (!message) throw new GrpcError('INVALID_ARGUMENT', 'config is missing');
  const { $typeName: _name, $unknown: _unknown, ...fields } = message as Message & { $unknown?: unknown };
  return fields;
}

const newId = (): string => randomBytes(32).toString('hex');

/** Never empty: when a container is removed, a kubelet deletes every file that matches this path with `*` added. */
const logPathOf = ({ logDirectory }: Sandbox, id: string, given = ''): string =>
  resolve('/var/log/pods', logDirectory, given || `${id}.log`);

export class Pods {
  readonly #sandboxes = new Map<string, Sandbox>();
  readonly #containers = new Map<string, Container>();
  #addressesGiven = 0;

  constructor(private readonly onChange: (container: ContainerRecord) => void) {}

  get containers(): ContainerRecord[] {
    return [...this.#containers.values()].map((container) => this.#recordOf(container));
  }

  clear(): void {
    this.#containers.clear();
    this.#sandboxes.clear();
  }

  #recordOf({ id, metadata, podSandboxId, state, mounts, devices }: Container): ContainerRecord {
    const { name = '', namespace = '', uid = '' } = this.#sandboxes.get(podSandboxId)?.metadata ?? {};
    return {
      id,
      name: metadata?.name ?? '',
      pod: { name, namespace, uid },
      state: STATE_NAMES[state as number] ?? 'exited',
      mounts: mounts.map(fieldsOf),
      devices: devices.map(fieldsOf),
    };
  }

  #stop(container: Container | undefined): void {
    if (!container || container.state === ContainerState.CONTAINER_EXITED) return;
    container.state = ContainerState.CONTAINER_EXITED;
    container.finishedAt = nowInNanoseconds();
    this.onChange(this.#recordOf(container));
  }

  #remove(id: string): void {
    this.#stop(this.#containers.get(id));
    this.#containers.delete(id);
  }

  #containersIn(sandboxId: string): Container[] {
    return [...this.#containers.values()].filter(({ podSandboxId }) => podSandboxId.startsWith(sandboxId));
  }

  readonly handlers: Handlers<typeof RuntimeService> = {
    runPodSandbox: ({ config }) => {
      const id = newId();
      const number = this.#addressesGiven++;
      this.#sandboxes.set(id, {
        ...fieldsOf(config),
        id,
        state: PodSandboxState.SANDBOX_READY,
        createdAt: nowInNanoseconds(),
        ip: `10.88.${Math.floor(number / 250) % 250}.${(number % 250) + 2}`,
      });
      return { podSandboxId: id };
    },
    stopPodSandbox: ({ podSandboxId }) => {
      const sandbox = this.#sandboxes.get(podSandboxId);
      if (!sandbox) return {};
      for (const container of this.#containersIn(podSandboxId)) this.#stop(container);
      sandbox.state = PodSandboxState.SANDBOX_NOTREADY;
      return {};
    },
    removePodSandbox: ({ podSandboxId }) => {
      if (!this.#sandboxes.has(podSandboxId)) return {};
      for (const { id } of this.#containersIn(podSandboxId)) this.#remove(id);
      this.#sandboxes.delete(podSandboxId);
      return {};
    },
    podSandboxStatus: ({ podSandboxId }) => {
      const { ip, linux, ...sandbox } = existing(this.#sandboxes, podSandboxId);
      const namespaces = { options: linux?.securityContext?.namespaceOptions };
      return { status: { ...sandbox, network: { ip }, linux: { namespaces } } };
    },
    listPodSandbox: ({ filter }) => ({
      items: [...this.#sandboxes.values()].filter((sandbox) => matches(sandbox, filter)),
    }),

    createContainer: ({ podSandboxId, config }) => {
      const [id, sandbox] = [newId(), existing(this.#sandboxes, podSandboxId)];
      const container: Container = {
        ...fieldsOf(config),
        id,
        podSandboxId,
        logPath: logPathOf(sandbox, id, config?.logPath),
        imageRef: config?.image?.image ?? '',
        state: ContainerState.CONTAINER_CREATED,
        createdAt: nowInNanoseconds(),
      };
      this.#containers.set(container.id, container);
      this.onChange(this.#recordOf(container));
      return { containerId: container.id };
    },
    startContainer: ({ containerId }) => {
      const container = existing(this.#containers, containerId);
      if (container.state !== ContainerState.CONTAINER_CREATED)
        throw new GrpcError('FAILED_PRECONDITION', `container ${containerId} was started before`);
      container.state = ContainerState.CONTAINER_RUNNING;
      container.startedAt = nowInNanoseconds();
      this.onChange(this.#recordOf(container));
      return {};
    },
    stopContainer: ({ containerId }) => {
      this.#stop(this.#containers.get(containerId));
      return {};
    },
    removeContainer: ({ containerId }) => {
      this.#remove(containerId);
      return {};
    },
    containerStatus: ({ containerId }) => ({ status: existing(this.#containers, containerId) }),
    listContainers: ({ filter }) => ({
      containers: this.#containersIn(filter?.podSandboxId ?? '').filter((item) => matches(item, filter)),
    }),
  };
}
