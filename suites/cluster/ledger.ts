// Which scenario each object belongs to, and the clean-up of those whose scenario has ended.
import { ignoring } from '../../fakes/api-server/client.js';
import type { ObjectOf } from '../../fakes/api-server/kinds.js';
import { keyOf } from '../../fakes/api-server/objects.js';
import { pollUntil, type Deadline } from '../../harness/support/wait.js';
import type { Deployment } from '../../testbed/cluster/deployment.js';

/** A scenario's use of one subject. */
export interface Owner {
  hasEnded?: boolean;
  /** That explains what it leaves. */
  hasFailed?: boolean;
  isStuck?: boolean;
}

export interface Volume {
  name: string;
  driver: string;
  handle: string;
  owner: Owner;
}

/** By which calls, logs and paths name a volume. A short ID would be found in any text. */
export const namesOf = ({ name, handle }: Volume): string[] => [
  name,
  handle.length < 8 ? `"${handle}"` : handle,
];

/** A PersistentVolume with this label is a second name for another's volume. */
export const ALIAS = 'kubeproof.test/alias';

export class Ledger {
  /** All that were made, by the name of their PersistentVolume. */
  readonly volumes = new Map<string, Volume>();
  /** Of all test pods. */
  readonly podUids = new Map<string, Owner>();
  snapshots!: Map<string, ObjectOf<'VolumeSnapshot'>>;
  contents!: Map<string, ObjectOf<'VolumeSnapshotContent'>>;
  readonly #owners = new Map<string, Owner>();

  private constructor(private readonly deployment: Deployment) {}

  static async open(deployment: Deployment): Promise<Ledger> {
    const ledger = new Ledger(deployment);
    const { cluster } = deployment;
    ledger.snapshots = (await cluster.watch('VolumeSnapshot')).objects;
    ledger.contents = (await cluster.watch('VolumeSnapshotContent')).objects;
    await cluster.watch('PersistentVolume', {
      onChange({ object }) {
        const [{ name }, csi, owner] = [object.metadata, object.spec?.csi, ledger.#ownerOf(object)];
        if (csi && owner)
          ledger.volumes.set(name, { name, driver: csi.driver, handle: csi.volumeHandle, owner });
      },
    });
    return ledger;
  }

  /** No name is the start of another, so that a search for one finds no other. */
  newName(tag: string, owner: Owner): string {
    const name = `${tag}-${String(this.#owners.size + 1).padStart(4, '0')}`;
    this.#owners.set(name, owner);
    return name;
  }

  #ownerOf(object: ObjectOf): Owner | undefined {
    if (object.kind === 'VolumeAttachment')
      return this.volumes.get(object.spec.source.persistentVolumeName ?? '')?.owner;
    const claim = object.kind === 'PersistentVolume' ? object.spec?.claimRef?.name : undefined;
    const snapshot = object.kind === 'VolumeSnapshotContent' ? object.spec.volumeSnapshotRef.name : undefined;
    return this.#owners.get(/^.*?-\d{4}/.exec(claim ?? snapshot ?? object.metadata.name)?.[0] ?? '');
  }

  /** The objects of the scenarios that have ended. */
  remaining(which: (owner: Owner) => unknown = () => true): ObjectOf[] {
    const { Pod, PersistentVolumeClaim, PersistentVolume, VolumeAttachment } =
      this.deployment.observer.objects;
    const all = [
      Pod,
      this.snapshots,
      this.contents,
      PersistentVolumeClaim,
      VolumeAttachment,
      PersistentVolume,
    ];
    return all
      .flatMap((objects): ObjectOf[] => [...objects.values()])
      .filter((object) => this.#ownerOf(object)?.hasEnded && which(this.#ownerOf(object)!));
  }

  /** Asks for their removal, and does not wait for it. A class's Retain is overruled. */
  async sweep(): Promise<void> {
    const { cluster } = this.deployment;
    for (const object of this.remaining()) {
      const { kind, metadata } = object;
      if (metadata.deletionTimestamp || kind === 'VolumeAttachment') continue;
      if (kind === 'VolumeSnapshotContent') {
        if (object.spec.deletionPolicy === 'Delete') continue;
        await cluster
          .patch(kind, metadata.name, { spec: { deletionPolicy: 'Delete' } })
          .catch(ignoring('NotFound'));
        if (!this.snapshots.has(keyOf(object.spec.volumeSnapshotRef as typeof metadata)))
          await cluster.delete(kind, metadata.name);
      } else if (kind !== 'PersistentVolume' || metadata.labels?.[ALIAS])
        await cluster.delete(kind, keyOf(metadata));
      else if (object.spec?.persistentVolumeReclaimPolicy !== 'Delete')
        await cluster
          .patch(kind, metadata.name, { spec: { persistentVolumeReclaimPolicy: 'Delete' } })
          .catch(ignoring('NotFound'));
    }
  }

  /** Waits until they are gone, and gives those that are not. Each that goes renews the deadline. */
  async settle(deadline: Deadline, which: (owner: Owner) => unknown = () => true): Promise<ObjectOf[]> {
    for (let count = this.remaining(which).length; count > 0; count = this.remaining(which).length) {
      const isFewer = async (): Promise<boolean> => (
        await this.sweep(),
        this.remaining(which).length < count
      );
      if (!(await pollUntil(isFewer, { ...deadline, fastestMs: 100, slowestMs: 200 }))) break;
    }
    return this.remaining(which);
  }

  /** Waits for what no failure explains. What stays is noted as stuck, and not waited for again. */
  async awaitQuiet(deadline: Deadline): Promise<void> {
    for (const object of await this.settle(deadline, ({ hasFailed, isStuck }) => !hasFailed && !isStuck))
      this.#ownerOf(object)!.isStuck = true;
  }
}

export function describeObject(object: ObjectOf): string {
  if (object.kind === 'VolumeAttachment')
    return `the attachment of ${object.spec.source.persistentVolumeName} to ${object.spec.nodeName}`;
  const handle =
    object.kind === 'PersistentVolume'
      ? object.spec?.csi?.volumeHandle
      : object.kind === 'VolumeSnapshotContent' && object.status?.snapshotHandle;
  return `the ${object.kind} ${object.metadata.name}${handle ? ` with the ID ${handle}` : ''}`;
}
