import type { MessageInitShape } from '@bufbuild/protobuf';
import {
  VolumeHealthErrorType,
  type VolumeHealthSchema,
} from '../../../harness/protocol/generated/csi_pb.js';
import type { Handlers } from '../mock.js';
import type { VolumeRecord } from '../store.js';
import { pageOf } from './paging.js';

/** Volumes have one copy here, which the mock calls degraded so that its lists have entries. */
const healthOf = ({ id }: VolumeRecord): MessageInitShape<typeof VolumeHealthSchema> => ({
  volumeId: id,
  healthStatuses: [{ status: VolumeHealthErrorType.DEGRADED, reason: 'SingleReplica' }],
});

export const healthHandlers: Handlers = {
  ControllerGetVolumeHealth: ({ volumeId }, mock) => ({ volumeHealth: healthOf(mock.volume(volumeId)) }),
  NodeGetVolumeHealth: ({ volumeId }, mock) => ({ volumeHealth: healthOf(mock.volume(volumeId)) }),
  NodeGetStorageHealth: () => ({}),
  ControllerListVolumeHealth(request, mock) {
    const { page, nextToken } = pageOf(mock, mock.store.volumes.values(), request);
    return { entries: page.map(healthOf), nextToken };
  },
};
