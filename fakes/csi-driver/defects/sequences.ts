// Defects that show only after a particular order of calls. Exploration has to find them.
import { findByName, type SnapshotRecord } from '../store.js';
import { after, around, before, crash, type Defect, type Defects } from './defect.js';
import { crashDefects, Notes } from './sequences-crashes.js';

/** It counts the clones of a volume by the calls that ask for one. */
function pinsSource(): Defect {
  const clones = new Map<string, number>();
  const count = (id: string, change: number): unknown => clones.set(id, (clones.get(id) ?? 0) + change);
  return around(
    ['CreateVolume', 'DeleteVolume'],
    'counts a clone again when its request comes while it is in use, and so never deletes its source',
    async (request, next, mock) => {
      const known = 'name' in request ? findByName(mock.store.volumes, request.name) : undefined;
      if (known?.source?.kind === 'volume' && known.attachments.size > 0) count(known.source.id, 1);
      if ('volumeId' in request)
        mock.refuse(clones.get(request.volumeId), 'FAILED_PRECONDITION', 'the volume has clones');
      return next();
    },
  );
}

function losesName(): Defect {
  return after(
    'ControllerExpandVolume',
    'moves a volume to a new record when it grows, without its name',
    (_, { volumeId }, mock) => {
      mock.volume(volumeId).name = volumeId;
      mock.store.save();
    },
  );
}

function readOnlySticks(): Defect {
  const remounted = new Set<string>();
  return before(
    ['NodePublishVolume', 'NodeUnstageVolume'],
    'remounts the staged file system for a read-only publication, and leaves it so for the next',
    (request, mock) => {
      const { volumeId } = request;
      const volume = mock.store.volumes.get(volumeId);
      if (!('readonly' in request)) remounted.delete(volumeId);
      else if (volume?.publications.size === 0 && request.readonly) remounted.add(volumeId);
      else if (volume && remounted.has(volumeId))
        request.readonly ||=
          volume.publications.get(request.targetPath)?.readonly ?? volume.publications.size === 0;
    },
  );
}

function missesWrites(): Defect {
  /** The last snapshot of each volume since it was published. */
  const bases = new Map<string, string>();
  return around(
    ['CreateSnapshot', 'NodeUnpublishVolume'],
    'notices writes only when a volume is unpublished, so that a second snapshot in between is the first again',
    async (request, next, mock) => {
      if (!('name' in request)) return next().finally(() => bases.delete(request.volumeId));
      const isNew = !findByName(mock.store.snapshots, request.name);
      const reply = await next();
      const { id, volumeId, block, size } = findByName(mock.store.snapshots, request.name)!;
      const base = mock.store.snapshots.get(bases.get(volumeId) ?? '');
      if (isNew && base) mock.disk.copy(base.id, id, block, size);
      if (isNew && mock.volume(volumeId).publications.size > 0) bases.set(volumeId, id);
      return reply;
    },
  );
}

function forgetsExpansion(): Defect {
  const firstSizes = new Notes<number>('sizes');
  return {
    ...before(
      'ControllerExpandVolume',
      'keeps the new size of a volume in memory only',
      ({ volumeId }, mock) => {
        const volume = mock.store.volumes.get(volumeId);
        if (volume && firstSizes.get(mock, volumeId) === undefined)
          firstSizes.set(mock, volumeId, volume.size);
      },
    ),
    atStart(mock) {
      for (const volume of mock.store.volumes.values())
        volume.size = firstSizes.get(mock, volume.id) ?? volume.size;
    },
  };
}

function revivesSnapshot(): Defect {
  const unsaved = new Notes<SnapshotRecord>('snapshots');
  return {
    ...before(
      ['DeleteSnapshot', 'DeleteVolume'],
      "saves a snapshot's deletion only with that of its volume",
      (request, mock) => {
        if ('volumeId' in request) return unsaved.delete(mock, request.volumeId);
        const snapshot = mock.store.snapshots.get(request.snapshotId);
        if (snapshot && !snapshot.groupId) unsaved.set(mock, snapshot.volumeId, snapshot);
      },
    ),
    atStart(mock) {
      for (const id of mock.store.volumes.keys()) {
        const snapshot = unsaved.get(mock, id);
        if (snapshot) mock.store.snapshots.set(snapshot.id, { ...snapshot, name: snapshot.id });
      }
    },
  };
}

export const sequenceDefects: Defects = {
  ...crashDefects,
  'repeated-clone-pins-source': pinsSource(),
  'expanded-volume-loses-its-name': losesName(),
  'read-only-outlives-publication': readOnlySticks(),
  'second-snapshot-misses-writes': missesWrites(),
  'restart-forgets-expansion': forgetsExpansion(),
  'restart-revives-snapshot': revivesSnapshot(),
  'clone-of-clone-copies-first-source': after(
    'CreateVolume',
    'copies a clone from the volume that it was itself cloned from',
    ({ volume }, _, mock) => {
      const { id, source, block, size, attachments } = mock.volume(volume!.volumeId);
      const first = source?.kind === 'volume' ? mock.store.volumes.get(source.id)?.source : undefined;
      if (first?.kind === 'volume' && mock.store.volumes.has(first.id) && attachments.size === 0)
        mock.disk.copy(first.id, id, block, size);
    },
  ),
  'expanding-orphaned-restore-crashes': before(
    'ControllerExpandVolume',
    'looks up the snapshot of a restored volume when it grows, and crashes if that is gone',
    ({ volumeId }, mock) => {
      const source = mock.store.volumes.get(volumeId)?.source;
      if (source?.kind === 'snapshot' && !mock.store.snapshots.has(source.id)) crash();
    },
  ),
};
