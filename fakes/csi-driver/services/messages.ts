// Records as the specification's messages.
import type { MessageInitShape } from '@bufbuild/protobuf';
import { timestampFromMs } from '@bufbuild/protobuf/wkt';
import { ControllerCapability } from '../../../harness/protocol/csi.js';
import type { SnapshotSchema, VolumeSchema } from '../../../harness/protocol/generated/csi_pb.js';
import type { Mock } from '../mock.js';
import type { SnapshotRecord, VolumeRecord } from '../store.js';
import { ZONE_KEY } from '../variations.js';

const UPLOAD_MS = 20;

export const HEALTHY = { abnormal: false, message: 'the volume is healthy' };

export function volumeMessage(
  mock: Mock,
  { id, size, parameters, zone, source }: VolumeRecord,
): MessageInitShape<typeof VolumeSchema> {
  return {
    volumeId: id,
    capacityBytes: mock.is('shared-filesystem') ? 0n : BigInt(size),
    volumeContext: { ...parameters, pool: 'mock' },
    accessibleTopology: zone === undefined ? [] : [{ segments: { [ZONE_KEY]: zone } }],
    contentSource: source && {
      type:
        source.kind === 'snapshot'
          ? { case: 'snapshot', value: { snapshotId: source.id } }
          : { case: 'volume', value: { volumeId: source.id } },
    },
  };
}

export function volumeStatus(
  mock: Mock,
  volume: VolumeRecord,
): { publishedNodeIds: string[]; volumeCondition?: typeof HEALTHY } {
  const reportsCondition = mock.features.controller.includes(ControllerCapability.VOLUME_CONDITION);
  return {
    publishedNodeIds: [...volume.attachments.keys()],
    volumeCondition: reportsCondition ? HEALTHY : undefined,
  };
}

export const isUploaded = (mock: Mock, { createdAt }: { createdAt: number }): boolean =>
  !mock.is('slow-backend') || Date.now() - createdAt > UPLOAD_MS;

export function snapshotMessage(
  mock: Mock,
  snapshot: SnapshotRecord,
): MessageInitShape<typeof SnapshotSchema> {
  return {
    snapshotId: snapshot.id,
    sourceVolumeId: snapshot.volumeId,
    sizeBytes: mock.is('shared-filesystem') ? 0n : BigInt(snapshot.size),
    creationTime: timestampFromMs(snapshot.createdAt),
    readyToUse: isUploaded(mock, snapshot),
    groupSnapshotId: snapshot.groupId,
  };
}
