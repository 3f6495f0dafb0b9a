// The variations that are a layer around the sound driver.
import { GrpcError } from '../../harness/grpc/status.js';
import { CSI_RPCS } from '../../harness/protocol/csi.js';
import { mountsAt } from '../../harness/sandbox/mount-table.js';
import { after, around, before, fails, instead, pretends, type Defect } from './defects/defect.js';
import { isDead } from './mounter.js';
import { dig } from './required-fields.js';
import { findByName } from './store.js';
import type { Variation } from './variations.js';

const MOST_VOLUMES = 12;
const MOST_CALLS = 4;
const IN_USE_MS = 50;

const detachedAt = new Map<string, number>();
const callsUnderWay = new Set<object>();

export const variationLayers: Partial<Record<Variation, Defect[]>> = {
  'inline-only': [
    before('NodePublishVolume', 'makes the volume', async ({ volumeId, targetPath }, mock) => {
      if (volumeId.startsWith('csi-') && targetPath) await mock.addVolume(volumeId);
    }),
    after('NodeUnpublishVolume', 'deletes the volume', async (_, { volumeId }, { store, disk }) => {
      if (store.volumes.get(volumeId)?.publications.size !== 0) return;
      store.volumes.delete(volumeId);
      store.save();
      await disk.remove(volumeId);
    }),
  ],
  'shared-filesystem': [
    pretends('NodePublishVolume', 'replaces only a stale mount', ({ targetPath }) =>
      isDead(targetPath, /ENOTCONN|EIO/),
    ),
  ],
  'in-a-container': [
    after('NodeGetVolumeStats', 'looks for the pods folder', ({ volumeCondition }) => {
      volumeCondition!.abnormal = mountsAt('/var/lib/kubelet/pods').length === 0;
    }),
  ],
  'thin-and-terse': [
    after('NodeGetVolumeStats', 'is thin', ({ usage }) =>
      usage.map((entry) => (entry.available = 2n * entry.total)),
    ),
    after('ListSnapshots', 'names no group', ({ entries }) =>
      entries.map(({ snapshot }) => (snapshot!.groupSnapshotId = '')),
    ),
    after('ControllerGetVolumeHealth', 'is healthy', ({ volumeHealth }) =>
      volumeHealth!.healthStatuses.splice(0),
    ),
    after('ControllerListVolumeHealth', 'lists nothing', (reply) =>
      Object.assign(reply, { entries: [], nextToken: '' }),
    ),
  ],
  'set-in-its-ways': [
    fails(
      CSI_RPCS,
      'wants a username',
      (request) => Object.keys(dig(request, 'secrets') ?? {}).length > 0,
      'INVALID_ARGUMENT',
    ),
    around('NodePublishVolume', 'picks its mounter', ({ volumeContext }, next) =>
      next().catch((error: unknown) => {
        const isLost = error instanceof GrpcError && error.code === 'NOT_FOUND' && !volumeContext.pool;
        throw isLost ? new GrpcError('INTERNAL', 'the default mounter is not installed') : error;
      }),
    ),
    instead(CSI_RPCS, 'UNIMPLEMENTED', 'has an old library', ({ code }) =>
      Promise.reject(new GrpcError(code, '')),
    ),
  ],
  'large-file-system': [
    fails(
      'NodePublishVolume',
      'got status 1 from a tool',
      ({ volumeId }, { store }) => (store.volumes.get(volumeId)?.size ?? Infinity) < 300 * 2 ** 20,
    ),
  ],
  'busy-backend': [
    around(
      ['CreateVolume', 'CreateSnapshot', 'NodeStageVolume', 'NodePublishVolume'],
      'limits its calls',
      (request, next, mock) => {
        mock.refuse(callsUnderWay.size >= MOST_CALLS, 'RESOURCE_EXHAUSTED', 'too many requests');
        callsUnderWay.add(request);
        return next().finally(() => callsUnderWay.delete(request));
      },
    ),
    fails(
      'CreateVolume',
      'has no room',
      ({ name }, { store }) => name && store.volumes.size >= MOST_VOLUMES && !findByName(store.volumes, name),
      'RESOURCE_EXHAUSTED',
    ),
    after('ControllerUnpublishVolume', 'notes the time', (_, { volumeId }) =>
      detachedAt.set(volumeId, Date.now()),
    ),
    fails(
      'DeleteVolume',
      'still takes the volume for in use',
      ({ volumeId }, { store }) =>
        store.volumes.has(volumeId) && Date.now() - (detachedAt.get(volumeId) ?? 0) < IN_USE_MS,
      'FAILED_PRECONDITION',
    ),
  ],
  'slow-snapshots': [after('CreateSnapshot', 'uploads', ({ snapshot }) => (snapshot!.readyToUse = false))],
};
