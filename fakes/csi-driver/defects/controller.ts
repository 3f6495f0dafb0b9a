// Defects of the calls on a volume that exists.
import { randomUUID } from 'node:crypto';
import { create } from '@bufbuild/protobuf';
import { AccessMode } from '../../../harness/protocol/csi.js';
import {
  ListVolumesResponse_EntrySchema,
  VolumeHealthErrorType,
} from '../../../harness/protocol/generated/csi_pb.js';
import { MIB, requiredBytesOf } from '../services/capabilities.js';
import { after, around, before, fails, instead, pretends, recoded, under, type Defects } from './defect.js';

const firstSizes = new Map<string, number>();
const everAttached = new Set<string>();
const everListed = new Set<string>();

export const controllerDefects: Defects = {
  'delete-fails': fails('DeleteVolume', 'fails to delete a volume', ({ volumeId }, { store }) =>
    store.volumes.has(volumeId),
  ),
  'delete-keeps-volume': pretends(
    'DeleteVolume',
    'answers OK and keeps the volume',
    ({ volumeId }, { store }) => store.volumes.get(volumeId)?.attachments.size === 0,
  ),
  'delete-in-use-has-wrong-code': instead(
    'DeleteVolume',
    'FAILED_PRECONDITION',
    'answers INTERNAL for a volume in use',
    recoded('INTERNAL'),
  ),

  'attach-fails': fails(
    'ControllerPublishVolume',
    'fails to attach',
    ({ volumeId, nodeId, volumeCapability }, { store }) =>
      store.volumes.has(volumeId) &&
      nodeId.startsWith('node') &&
      volumeCapability?.accessMode &&
      volumeCapability.accessType.case,
  ),
  'attach-changes-context': after(
    'ControllerPublishVolume',
    'gives a new publish context each time',
    (reply) => (reply.publishContext.session = randomUUID()),
  ),
  'detach-fails': fails(
    'ControllerUnpublishVolume',
    'fails to detach',
    ({ volumeId }, { store }) => store.volumes.get(volumeId)?.attachments.size,
  ),
  'detach-does-nothing': after(
    'ControllerUnpublishVolume',
    'goes on taking a detached volume for attached',
    (_, { volumeId }, { store }) =>
      store.volumes.get(volumeId)?.attachments.set('node-0', { readonly: false }),
  ),
  'detach-needs-attachment': around(
    ['ControllerPublishVolume', 'ControllerUnpublishVolume'],
    'fails to detach a volume that it never attached',
    (request, next, mock) => {
      if ('readonly' in request) everAttached.add(request.volumeId);
      mock.refuse(
        mock.store.volumes.get(request.volumeId)?.attachments.size === 0 &&
          !everAttached.has(request.volumeId),
        'NOT_FOUND',
        'the volume is not attached',
      );
      return next();
    },
  ),
  'lists-omit-published-nodes': after('ListVolumes', 'lists no published nodes', ({ entries }) =>
    entries.map(({ status }) => status?.publishedNodeIds.splice(0)),
  ),

  'validate-fails': fails(
    'ValidateVolumeCapabilities',
    'fails to validate',
    ({ volumeId, volumeCapabilities }, { store }) => store.volumes.has(volumeId) && volumeCapabilities.length,
  ),
  'validate-confirms-something-else': after(
    'ValidateVolumeCapabilities',
    'confirms another mode than it was asked about',
    ({ confirmed }) =>
      confirmed?.volumeCapabilities.map(
        ({ accessMode }) => (accessMode!.mode = AccessMode.MULTI_NODE_SINGLE_WRITER),
      ),
  ),
  'validate-confirms-nothing': after(
    'ValidateVolumeCapabilities',
    'never confirms',
    (reply) => (reply.confirmed = undefined),
  ),
  'validate-confirms-any-mode': around(
    'ValidateVolumeCapabilities',
    'confirms modes that it does not know',
    ({ volumeCapabilities }, next) =>
      volumeCapabilities.some(({ accessMode }) => !(accessMode && accessMode.mode in AccessMode))
        ? { confirmed: { volumeCapabilities } }
        : next(),
  ),
  'validate-confirms-any-type': around(
    'ValidateVolumeCapabilities',
    'confirms either access type',
    async ({ volumeCapabilities }, next) => {
      const reply = await next();
      return volumeCapabilities.every(({ accessMode }) => accessMode?.mode === AccessMode.SINGLE_NODE_WRITER)
        ? { confirmed: { volumeCapabilities } }
        : reply;
    },
  ),

  'list-volumes-is-empty': after('ListVolumes', 'lists no volumes', (reply) => reply.entries.splice(0)),
  'list-volumes-has-wrong-size': after('ListVolumes', 'lists sizes in MiB', ({ entries }) =>
    entries.map(({ volume }) => (volume!.capacityBytes /= BigInt(MIB))),
  ),
  'list-volumes-changes-context': after('ListVolumes', 'adds to the context when it lists', ({ entries }) =>
    entries.map(({ volume }) => (volume!.volumeContext.listed = 'true')),
  ),
  'list-volumes-keeps-deleted': after(
    'ListVolumes',
    'goes on listing deleted volumes',
    (reply, { maxEntries }, { store }) => {
      for (const { volume } of reply.entries) everListed.add(volume!.volumeId);
      const gone = maxEntries ? [] : [...everListed].filter((id) => !store.volumes.has(id));
      reply.entries.push(
        ...gone.map((volumeId) => create(ListVolumesResponse_EntrySchema, { volume: { volumeId } })),
      );
    },
  ),
  'get-volume-has-wrong-size': after(
    'ControllerGetVolume',
    'gives the size in MiB',
    ({ volume }) => (volume!.capacityBytes /= BigInt(MIB)),
  ),
  'controller-omits-condition': after(
    ['ListVolumes', 'ControllerGetVolume'],
    'advertises VOLUME_CONDITION and gives none',
    (reply) =>
      ('entries' in reply ? reply.entries : [reply]).map(
        ({ status }) => (status!.volumeCondition = undefined),
      ),
  ),
  'condition-has-no-message': after(
    'ControllerGetVolume',
    "leaves a healthy volume's message empty",
    ({ status }) => (status!.volumeCondition!.message = ''),
  ),

  'capacity-needs-capabilities': fails(
    'GetCapacity',
    'insists on capabilities',
    ({ volumeCapabilities }) => volumeCapabilities.length === 0,
    'INVALID_ARGUMENT',
  ),
  'capacity-ignores-topology': before(
    'GetCapacity',
    'reports its whole capacity for any topology',
    (request) => (request.accessibleTopology = undefined),
  ),
  'capacity-is-negative': after(
    'GetCapacity',
    'reports a capacity of -1',
    (reply) => (reply.availableCapacity = -1n),
  ),
  'capacity-understates-maximum': after(
    'GetCapacity',
    'names a largest size that it then passes',
    (reply) => (reply.maximumVolumeSize = BigInt(MIB)),
  ),

  'expand-reports-old-size': after(
    'ControllerExpandVolume',
    'reports half of the new size',
    (reply) => (reply.capacityBytes /= 2n),
  ),
  'expand-adds-up': after(
    'ControllerExpandVolume',
    'grows a mount volume a little more at each call',
    (reply, { volumeId, capacityRange }, mock) =>
      capacityRange?.limitBytes ||
      mock.volume(volumeId).block ||
      (reply.capacityBytes = BigInt((mock.volume(volumeId).size += MIB))),
  ),
  'expand-retry-skips-node': under(
    'sized-filesystem',
    around(
      'ControllerExpandVolume',
      'asks for expansion on the node only in the call that grows the volume',
      async ({ volumeId }, next, mock) => {
        const sizeBefore = mock.store.volumes.get(volumeId)?.size;
        const reply = await next();
        return { ...reply, nodeExpansionRequired: Number(reply.capacityBytes) !== sizeBefore };
      },
    ),
  ),
  'expand-is-not-recorded': around(
    ['ControllerExpandVolume', 'ControllerGetVolume'],
    'goes on giving the size from before expansion',
    async ({ volumeId }, next, { store }) => {
      if (!firstSizes.has(volumeId)) firstSizes.set(volumeId, store.volumes.get(volumeId)?.size ?? 0);
      const reply = await next();
      if ('volume' in reply) reply.volume!.capacityBytes = BigInt(firstSizes.get(volumeId)!);
      return reply;
    },
  ),
  'expand-refuses-smaller-size': fails(
    'ControllerExpandVolume',
    'refuses a size below the present one',
    (request, { store }) =>
      requiredBytesOf(request) > 0 &&
      requiredBytesOf(request) < (store.volumes.get(request.volumeId)?.size ?? 0),
    'OUT_OF_RANGE',
  ),
  'expand-needs-capability': fails(
    'ControllerExpandVolume',
    'insists on the optional capability',
    ({ volumeCapability }) => !volumeCapability,
    'INVALID_ARGUMENT',
  ),
  'modify-fails': fails(
    'ControllerModifyVolume',
    'fails to modify',
    ({ volumeId, mutableParameters }, { store }) => store.volumes.has(volumeId) && mutableParameters.iops,
  ),
  'modify-resets-size': after(
    'ControllerModifyVolume',
    'resets the size of a modified volume',
    (_, { volumeId }, mock) => (mock.volume(volumeId).size = MIB),
  ),

  'health-is-of-another-volume': after(
    'ControllerGetVolumeHealth',
    'names another volume in its health',
    ({ volumeHealth }) => (volumeHealth!.volumeId = 'vol-0'),
  ),
  'unknown-volume-is-healthy': instead(
    'ControllerGetVolumeHealth',
    'NOT_FOUND',
    'calls a volume that does not exist healthy',
    (_, { volumeId }) => ({ volumeHealth: { volumeId } }),
  ),
  'health-list-is-empty': after('ControllerListVolumeHealth', 'lists no health', (reply) =>
    reply.entries.splice(0),
  ),
  'health-repeats-an-entry': after(
    'ControllerGetVolumeHealth',
    'gives one status twice',
    ({ volumeHealth }) => volumeHealth?.healthStatuses.push(...volumeHealth.healthStatuses),
  ),
  'node-health-needs-a-path': fails(
    'NodeGetVolumeHealth',
    'insists on the optional publish path',
    ({ volumePublishPath }) => !volumePublishPath,
    'INVALID_ARGUMENT',
  ),
  'node-health-calls-all-inaccessible': after(
    'NodeGetVolumeHealth',
    'calls every volume INACCESSIBLE',
    ({ volumeHealth }) =>
      volumeHealth?.healthStatuses.map((entry) => (entry.status = VolumeHealthErrorType.INACCESSIBLE)),
  ),
  'storage-health-fails': fails(
    'NodeGetStorageHealth',
    'advertises a NodeGetStorageHealth that it lacks',
    undefined,
    'UNIMPLEMENTED',
  ),
};
