import type { Handlers, Mock } from '../mock.js';
import { findByName, type SnapshotRecord, type VolumeRecord } from '../store.js';
import { snapshotMessage } from './messages.js';
import { pageOf } from './paging.js';

/** Copies the data. The snapshot exists once the caller has put it in the store. */
export function cut(mock: Mock, { id: volumeId, size, block }: VolumeRecord, name: string): SnapshotRecord {
  const id = mock.idFor('snap', name);
  mock.disk.copy(volumeId, id, block, size);
  return { id, name, volumeId, size, block, createdAt: Date.now() };
}

export async function discard(mock: Mock, ids: string[]): Promise<void> {
  for (const id of ids) mock.store.snapshots.delete(id);
  mock.store.save();
  for (const id of ids) await mock.disk.remove(id);
}

export const snapshotHandlers: Handlers = {
  async CreateSnapshot({ name, sourceVolumeId }, mock) {
    let snapshot = findByName(mock.store.snapshots, name);
    if (snapshot) {
      const differs = snapshot.volumeId !== sourceVolumeId;
      mock.refuse(
        differs,
        'ALREADY_EXISTS',
        'the snapshot exists of another volume',
        'snapshot-ignores-source-conflict',
      );
    } else {
      await mock.gap('create-snapshot-races');
      snapshot = cut(mock, mock.volume(sourceVolumeId), name);
      mock.store.snapshots.set(snapshot.id, snapshot);
      mock.store.save();
    }
    return { snapshot: snapshotMessage(mock, snapshot) };
  },

  async DeleteSnapshot({ snapshotId }, mock) {
    const snapshot = mock.lookUp(mock.store.snapshots, snapshotId);
    if (!snapshot) return {};
    mock.refuse(snapshot.groupId, 'INVALID_ARGUMENT', `the snapshot is part of ${snapshot.groupId}`);
    const restored = [...mock.store.volumes.values()].some(({ source }) => source?.id === snapshotId);
    mock.refuse(
      restored && mock.is('cautious'),
      'FAILED_PRECONDITION',
      'a volume was restored from the snapshot',
    );
    await discard(mock, [snapshotId]);
    return {};
  },

  ListSnapshots(request, mock) {
    const { snapshotId, sourceVolumeId } = request;
    if (snapshotId) mock.lookUp(mock.store.snapshots, snapshotId);
    const matching = [...mock.store.snapshots.values()].filter(
      ({ id, volumeId }) =>
        (!snapshotId || id === snapshotId) && (!sourceVolumeId || volumeId === sourceVolumeId),
    );
    const { page, nextToken } = pageOf(mock, matching, request);
    return { entries: page.map((snapshot) => ({ snapshot: snapshotMessage(mock, snapshot) })), nextToken };
  },

  GetSnapshot: ({ snapshotId }, mock) => ({ snapshot: snapshotMessage(mock, mock.snapshot(snapshotId)) }),
};
