import type { ObjectOf, SpecOf } from '../../fakes/api-server/kinds.js';
import { bytesOf, quantityOf } from '../../fakes/sidecars/quantity.js';
import { isReachable } from '../../fakes/sidecars/topology.js';
import { notAdvertised } from '../../harness/model/outcomes.js';
import type { Fixture } from './fixture.js';

type ClaimSpec = SpecOf<'PersistentVolumeClaim'>;

export interface ClaimOptions extends ClaimSpec {
  block?: boolean;
  bytes?: number;
  /**
   * It asks for what no capability announces, such as block volumes. Unless testdriver.yaml states that, a driver that
   * refuses to make the volume only lacks it.
   */
  trying?: { what: string; capability: string };
}

/** These mean "no such volume can be made". Others mean "not now", or tell of another fault. */
const REFUSAL =
  /^ProvisioningFailed.*rpc error: code = (InvalidArgument|Unimplemented|OutOfRange|FailedPrecondition|Internal|Unknown)/s;

export function claimSpec(
  { context, storageClass }: Fixture,
  { block, bytes, trying: _trying, ...spec }: ClaimOptions = {},
): ClaimSpec {
  return {
    storageClassName: storageClass.metadata.name,
    accessModes: context.stated?.accessModes ?? ['ReadWriteOnce'],
    volumeMode: block ? 'Block' : 'Filesystem',
    resources: { requests: { storage: quantityOf(bytes ?? context.volumeBytes) } },
    ...spec,
  };
}

export class Claim {
  readonly key: string;

  /** For one that exists, or that a pod's template will make. */
  constructor(
    private readonly fixture: Fixture,
    readonly name: string,
    readonly options: ClaimOptions = {},
  ) {
    this.key = `${fixture.namespace}/${name}`;
  }

  static async create(
    fixture: Fixture,
    options: ClaimOptions = {},
    name = fixture.newName(),
  ): Promise<Claim> {
    if (options.trying) fixture.need(options.trying.what, true, options.trying.capability);
    const { namespace } = fixture;
    const { dataSource, storageClassName } = options;
    const note = [
      storageClassName && `of the class ${storageClassName}`,
      dataSource && `from ${dataSource.name}`,
    ]
      .filter(Boolean)
      .join(', ');
    await fixture.create(
      { kind: 'PersistentVolumeClaim', metadata: { name, namespace }, spec: claimSpec(fixture, options) },
      note,
    );
    return new Claim(fixture, name, options);
  }

  get object(): ObjectOf<'PersistentVolumeClaim'> | undefined {
    return this.fixture.objects.PersistentVolumeClaim.get(this.key);
  }

  get volume(): ObjectOf<'PersistentVolume'> | undefined {
    const isOurs = ({ spec }: ObjectOf<'PersistentVolume'>): boolean => spec?.claimRef?.name === this.name;
    return [...this.fixture.objects.PersistentVolume.values()].find(isOurs);
  }

  /** As its status has it. */
  get bytes(): number {
    return bytesOf(this.object?.status?.capacity?.storage);
  }

  /** The nodes that have the driver, and that the volume's affinity allows. */
  get nodes(): string[] {
    const { nodes, objects } = this.fixture;
    return nodes.filter((name) =>
      isReachable(this.volume?.spec?.nodeAffinity, objects.Node.get(name)?.metadata.labels),
    );
  }

  get isAttached(): boolean {
    const { VolumeAttachment, Node } = this.fixture.objects;
    const { metadata, spec } = this.volume ?? {};
    return (
      [...VolumeAttachment.values()].some(
        (attachment) => attachment.spec.source.persistentVolumeName === metadata?.name,
      ) ||
      [...Node.values()].some(({ status }) =>
        status?.volumesInUse?.some((name) => name.endsWith(`^${spec?.csi?.volumeHandle}`)),
      )
    );
  }

  /** What the driver has said in refusing to make the volume for good. */
  get refusal(): string | undefined {
    return this.volume ? undefined : this.fixture.findEvent(REFUSAL, this.name);
  }

  skipIfRefused(): void {
    const { trying } = this.options;
    const refusal = trying && !this.fixture.stated(trying.capability) && this.refusal;
    if (refusal)
      throw notAdvertised(`${trying.what}: ${refusal.replace(/.*rpc error: /s, 'CreateVolume gave ')}`);
  }

  async bound(): Promise<ObjectOf<'PersistentVolume'>> {
    const look = (): ObjectOf<'PersistentVolume'> | false | undefined => {
      this.skipIfRefused();
      return this.object?.status?.phase === 'Bound' && this.volume;
    };
    return this.fixture.until(`the claim ${this.name} to be bound`, look, {
      seen: () => 'that it is Pending',
      calls: /^CreateVolume/,
    });
  }

  /** Waits until no node has it staged or attached. */
  async released(): Promise<void> {
    await this.fixture.until(
      `the volume of ${this.name} to be unstaged and detached`,
      () => !this.isAttached,
      { seen: () => 'that a node still has it', ...this.fixture.teardown },
    );
  }

  async delete(): Promise<void> {
    this.fixture.step(`delete the claim ${this.name}`);
    await this.fixture.cluster.delete('PersistentVolumeClaim', this.key);
  }
}
