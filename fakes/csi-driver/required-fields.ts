import { isRecord } from '../../harness/support/records.js';
import type { Rpc } from '../../harness/protocol/csi.js';

/** What the mock insists on, by the fields' names in the messages. */
export const REQUIRED_FIELDS: Partial<Record<Rpc, string[]>> = {
  CreateVolume: ['name', 'volumeCapabilities', 'accessMode', 'accessType', 'sourceType', 'sourceId'],
  DeleteVolume: ['volumeId'],
  ControllerPublishVolume: ['volumeId', 'nodeId', 'volumeCapability', 'accessMode', 'accessType'],
  ControllerUnpublishVolume: ['volumeId'],
  ValidateVolumeCapabilities: ['volumeId', 'volumeCapabilities'],
  ControllerGetVolume: ['volumeId'],
  ControllerExpandVolume: ['volumeId', 'capacityRange'],
  ControllerModifyVolume: ['volumeId', 'mutableParameters'],
  CreateSnapshot: ['name', 'sourceVolumeId'],
  DeleteSnapshot: ['snapshotId'],
  GetSnapshot: ['snapshotId'],
  NodeStageVolume: ['volumeId', 'stagingTargetPath', 'volumeCapability', 'accessMode', 'accessType'],
  NodeUnstageVolume: ['volumeId', 'stagingTargetPath'],
  NodePublishVolume: ['volumeId', 'targetPath', 'volumeCapability', 'accessMode', 'accessType'],
  NodeUnpublishVolume: ['volumeId', 'targetPath'],
  NodeGetVolumeStats: ['volumeId', 'volumePath'],
  NodeExpandVolume: ['volumeId', 'volumePath'],
  CreateVolumeGroupSnapshot: ['name', 'sourceVolumeIds'],
  DeleteVolumeGroupSnapshot: ['groupSnapshotId'],
  GetVolumeGroupSnapshot: ['groupSnapshotId'],
  GetMetadataAllocated: ['snapshotId'],
  GetMetadataDelta: ['baseSnapshotId', 'targetSnapshotId'],
  ControllerGetVolumeHealth: ['volumeId'],
  NodeGetVolumeHealth: ['volumeId'],
};

/** The value at a path of keys, or `undefined`. */
export function dig(value: unknown, ...keys: string[]): unknown {
  return keys.reduce((inner, key) => (isRecord(inner) ? inner[key] : undefined), value);
}

function capabilitiesOf(request: unknown): unknown[] {
  return [dig(request, 'volumeCapability') ?? [], dig(request, 'volumeCapabilities') ?? []].flat();
}

const isEmpty = (value: unknown): boolean =>
  !value || (typeof value === 'object' && Object.keys(value).length === 0);

/** The fields that lie deeper than the request itself. */
const NESTED: Record<string, (request: unknown) => boolean> = {
  accessMode: (request) =>
    capabilitiesOf(request).some((capability) => !dig(capability, 'accessMode', 'mode')),
  accessType: (request) =>
    capabilitiesOf(request).some((capability) => !dig(capability, 'accessType', 'case')),
  sourceType: (request) =>
    Boolean(dig(request, 'volumeContentSource')) && !dig(request, 'volumeContentSource', 'type', 'case'),
  sourceId: (request) =>
    ['snapshotId', 'volumeId'].some(
      (key) => dig(request, 'volumeContentSource', 'type', 'value', key) === '',
    ),
};

export function lacks(request: unknown, field: string): boolean {
  return NESTED[field]?.(request) ?? isEmpty(dig(request, field));
}
