import { readdirSync, readFileSync, statSync } from 'node:fs';
import { join } from 'node:path';
import type { MessageInitShape } from '@bufbuild/protobuf';
import { timestampFromMs } from '@bufbuild/protobuf/wkt';
import type { VolumeGroupSnapshotSchema } from '../../../harness/protocol/generated/csi_pb.js';
import { newId, type Handlers, type Mock } from '../mock.js';
import { findByName, type GroupRecord, type SnapshotRecord, type VolumeRecord } from '../store.js';
import { snapshotMessage } from './messages.js';
import { cut, discard } from './snapshots.js';

const sameItems = (some: string[], others: string[]): boolean =>
  some.toSorted().join() === others.toSorted().join();

function sameContent(path: string, copy: string): boolean {
  if (!statSync(path).isDirectory()) return readFileSync(path).equals(readFileSync(copy));
  const names = readdirSync(path);
  return (
    sameItems(names, readdirSync(copy)) &&
    names.every((name) => sameContent(join(path, name), join(copy, name)))
  );
}

/** The driver cannot freeze a volume. Copies that still match their sources, once all are made, are of one moment. */
async function cutTogether(mock: Mock, volumes: VolumeRecord[], name: string): Promise<SnapshotRecord[]> {
  const members: SnapshotRecord[] = [];
  for (const volume of volumes) {
    members.push(cut(mock, volume, `${name}/${volume.id}`));
    await mock.gap('group-cuts-one-by-one');
  }
  const changed =
    !mock.has('group-cuts-one-by-one') &&
    members.some(
      ({ id, volumeId }) =>
        mock.volume(volumeId).publications.size > 0 &&
        !sameContent(mock.disk.path(volumeId), mock.disk.path(id)),
    );
  if (changed)
    await discard(
      mock,
      members.map(({ id }) => id),
    );
  mock.refuse(changed, 'FAILED_PRECONDITION', 'the volumes were written to during the snapshot');
  return members;
}

function groupMessage(
  mock: Mock,
  { id, createdAt, snapshotIds }: GroupRecord,
): MessageInitShape<typeof VolumeGroupSnapshotSchema> {
  const snapshots = snapshotIds.map((member) => snapshotMessage(mock, mock.snapshot(member)));
  return {
    groupSnapshotId: id,
    snapshots,
    creationTime: timestampFromMs(createdAt),
    readyToUse: snapshots.every(({ readyToUse }) => readyToUse),
  };
}

export const groupHandlers: Handlers = {
  async CreateVolumeGroupSnapshot({ name, sourceVolumeIds }, mock) {
    const { groups, snapshots } = mock.store;
    let group = findByName(groups, name);
    if (group) {
      const differs = !sameItems(
        group.snapshotIds.map((id) => mock.snapshot(id).volumeId),
        sourceVolumeIds,
      );
      mock.refuse(
        differs,
        'ALREADY_EXISTS',
        'the group snapshot exists of other volumes',
        'group-ignores-source-conflict',
      );
    } else {
      await mock.gap('create-volume-group-snapshot-races');
      const members = await cutTogether(
        mock,
        sourceVolumeIds.map((id) => mock.volume(id)),
        name,
      );
      group = { id: newId('group'), name, createdAt: Date.now(), snapshotIds: members.map(({ id }) => id) };
      for (const member of members) snapshots.set(member.id, { ...member, groupId: group.id });
      groups.set(group.id, group);
      mock.store.save();
    }
    return { groupSnapshot: groupMessage(mock, group) };
  },

  GetVolumeGroupSnapshot({ groupSnapshotId, snapshotIds }, mock) {
    const group = mock.group(groupSnapshotId);
    mock.refuse(
      !sameItems(group.snapshotIds, snapshotIds),
      'INVALID_ARGUMENT',
      'the group has other snapshots',
      'get-group-ignores-members',
    );
    return { groupSnapshot: groupMessage(mock, group) };
  },

  async DeleteVolumeGroupSnapshot({ groupSnapshotId, snapshotIds }, mock) {
    const group = mock.lookUp(mock.store.groups, groupSnapshotId);
    if (!group) return {};
    mock.refuse(
      !sameItems(group.snapshotIds, snapshotIds),
      'INVALID_ARGUMENT',
      'the group has other snapshots',
      'delete-group-ignores-members',
    );
    mock.store.groups.delete(group.id);
    await discard(mock, mock.has('delete-group-keeps-snapshots') ? [] : group.snapshotIds);
    return {};
  },
};
