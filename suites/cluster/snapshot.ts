import { SNAPSHOT_GROUP } from '../../fakes/api-server/cluster-kinds.js';
import type { ObjectOf } from '../../fakes/api-server/kinds.js';
import { ControllerCapability } from '../../harness/protocol/csi.js';
import type { Claim, ClaimOptions } from './claim.js';
import type { Fixture } from './fixture.js';

type Content = ObjectOf<'VolumeSnapshotContent'>;

export function needSnapshots(fixture: Fixture): void {
  const { controller, sidecars } = fixture.driver;
  const isOffered =
    controller?.includes(ControllerCapability.CREATE_DELETE_SNAPSHOT) && sidecars.has('csi-snapshotter');
  fixture.need('CREATE_DELETE_SNAPSHOT, with a snapshotter', isOffered, 'snapshotDataSource');
}

/** A snapshot that is ready to use. */
export class Snapshot {
  private constructor(
    private readonly fixture: Fixture,
    readonly name: string,
    readonly content: Content,
    private readonly sourceBytes: number,
  ) {}

  /** With a copy of the driver's VolumeSnapshotClass, or else with one that has no parameters. */
  static async take(
    fixture: Fixture,
    claim: Claim,
    deletionPolicy: 'Delete' | 'Retain' = 'Delete',
  ): Promise<Snapshot> {
    const { name: driver } = fixture.driver;
    const { parameters } = fixture.context.snapshotClasses.find((one) => one.driver === driver) ?? {};
    const name = fixture.newName();
    await fixture.cluster.create({
      kind: 'VolumeSnapshotClass',
      metadata: { name },
      driver,
      deletionPolicy,
      parameters,
    });
    return Snapshot.#create(fixture, name, claim.bytes, {
      volumeSnapshotClassName: name,
      source: { persistentVolumeClaimName: claim.name },
    });
  }

  /** One that an administrator writes for the same snapshot of the driver's. */
  async import(): Promise<Snapshot> {
    const {
      fixture,
      content: { metadata, spec, status },
    } = this;
    const name = fixture.newName();
    const annotations = Object.fromEntries(
      Object.entries(metadata.annotations ?? {}).filter(([key]) => key.includes('secret')),
    );
    const own = {
      source: { snapshotHandle: status?.snapshotHandle },
      volumeSnapshotRef: { name, namespace: fixture.namespace },
    };
    await fixture.create({
      kind: 'VolumeSnapshotContent',
      metadata: { name, annotations, labels: metadata.labels },
      spec: { ...spec, ...own, deletionPolicy: 'Delete' },
    });
    await fixture.cluster.delete('VolumeSnapshotContent', metadata.name);
    return Snapshot.#create(fixture, name, this.sourceBytes, { source: { volumeSnapshotContentName: name } });
  }

  static async #create(
    fixture: Fixture,
    name: string,
    sourceBytes: number,
    spec: ObjectOf<'VolumeSnapshot'>['spec'],
  ): Promise<Snapshot> {
    const { namespace, context } = fixture;
    await fixture.create({ kind: 'VolumeSnapshot', metadata: { name, namespace }, spec });
    const status = (): ObjectOf<'VolumeSnapshot'>['status'] =>
      context.ledger.snapshots.get(`${namespace}/${name}`)?.status;
    const ready = (): Content | false | undefined => {
      const content = context.ledger.contents.get(status()?.boundVolumeSnapshotContentName ?? '');
      return status()?.readyToUse && content?.status?.readyToUse && content;
    };
    const content = await fixture.until(`the snapshot ${name} to be ready`, ready, {
      seen: () => status()?.error?.message ?? 'that it is not',
      calls: /^CreateSnapshot/,
    });
    fixture.names.add(content.status!.snapshotHandle!);
    return new Snapshot(fixture, name, content, sourceBytes);
  }

  /** For a claim that is restored from it. */
  get asSource(): ClaimOptions {
    const bytes = Math.max(this.content.status?.restoreSize ?? 0, this.sourceBytes);
    return { bytes, dataSource: { apiGroup: SNAPSHOT_GROUP, kind: 'VolumeSnapshot', name: this.name } };
  }

  /** Waits until the object is gone. */
  async delete(): Promise<void> {
    const { fixture, name } = this;
    fixture.step(`delete the snapshot ${name}`);
    await fixture.cluster.delete('VolumeSnapshot', `${fixture.namespace}/${name}`);
    await fixture.until(
      `the snapshot ${name} to be deleted`,
      () => !fixture.context.ledger.snapshots.has(`${fixture.namespace}/${name}`),
      { calls: /^DeleteSnapshot/ },
    );
  }
}
