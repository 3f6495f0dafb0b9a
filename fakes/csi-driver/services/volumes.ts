import { truncateSync } from 'node:fs';
import { NodeCapability } from '../../../harness/protocol/csi.js';
import type { BuiltInDefect } from '../defects/built-in.js';
import type { Handlers, Mock } from '../mock.js';
import { ZONE_KEY, ZONES } from '../variations.js';
import { LARGEST_VOLUME, MIB, rangeOf, roundUp, supports } from './capabilities.js';
import { volumeMessage, volumeStatus } from './messages.js';
import { pageOf } from './paging.js';

export function checkMutableParameters(
  mock: Mock,
  parameters: Record<string, string>,
  overlookedBy: BuiltInDefect,
): void {
  const unknown = Object.keys(parameters).find((key) => key !== 'iops');
  mock.refuse(unknown !== undefined, 'INVALID_ARGUMENT', `${unknown} is no mutable parameter`, overlookedBy);
}

export const volumeHandlers: Handlers = {
  async DeleteVolume({ volumeId }, mock) {
    const { volumes, snapshots } = mock.store;
    const volume = mock.lookUp(volumes, volumeId);
    if (!volume) return {};
    const inUse = volume.attachments.size > 0 || volume.staged || volume.publications.size > 0;
    mock.refuse(inUse, 'FAILED_PRECONDITION', 'the volume is in use', 'delete-ignores-attachment');
    const hasSnapshots = [...snapshots.values()].some((snapshot) => snapshot.volumeId === volumeId);
    mock.refuse(hasSnapshots && mock.is('cautious'), 'FAILED_PRECONDITION', 'the volume has snapshots');
    volumes.delete(volumeId);
    mock.store.save();
    await mock.disk.remove(volumeId);
    return {};
  },

  ValidateVolumeCapabilities({ volumeId, volumeCapabilities, volumeContext, parameters }, mock) {
    const volume = mock.volume(volumeId);
    if (!volumeCapabilities.every((capability) => supports(mock, capability, volume)))
      return { message: 'a capability is not supported' };
    return { confirmed: { volumeCapabilities, volumeContext, parameters } };
  },

  ListVolumes(request, mock) {
    const { page, nextToken } = pageOf(mock, mock.store.volumes.values(), request);
    return {
      entries: page.map((volume) => ({
        volume: volumeMessage(mock, volume),
        status: volumeStatus(mock, volume),
      })),
      nextToken,
    };
  },

  ControllerGetVolume({ volumeId }, mock) {
    const volume = mock.volume(volumeId);
    return { volume: volumeMessage(mock, volume), status: volumeStatus(mock, volume) };
  },

  GetCapacity({ volumeCapabilities, accessibleTopology }, mock) {
    const zone = accessibleTopology?.segments[ZONE_KEY] ?? ZONES[0];
    if (!ZONES.some((known) => known === zone)) return { availableCapacity: 0n };
    const possible = volumeCapabilities.every((capability) => supports(mock, capability));
    if (!possible && !mock.has('capacity-ignores-capabilities')) return { availableCapacity: 0n };
    return {
      availableCapacity: BigInt(8 * LARGEST_VOLUME),
      maximumVolumeSize: BigInt(LARGEST_VOLUME),
      minimumVolumeSize: BigInt(roundUp(mock, MIB)),
    };
  },

  ControllerExpandVolume({ volumeId, capacityRange, volumeCapability }, mock) {
    const volume = mock.volume(volumeId);
    const { least, most } = rangeOf(capacityRange);
    mock.refuse(
      least < 0 || most < 0,
      'INVALID_ARGUMENT',
      'a size is negative',
      'expand-accepts-negative-size',
    );
    const unsupported = volumeCapability && !supports(mock, volumeCapability, volume);
    mock.refuse(
      unsupported,
      'INVALID_ARGUMENT',
      'the volume lacks that capability',
      'expand-ignores-capability',
    );
    const size = Math.max(mock.has('expand-shrinks') ? 0 : volume.size, roundUp(mock, least));
    if (size !== volume.size) {
      mock.refuse(
        size > most || size > LARGEST_VOLUME,
        'OUT_OF_RANGE',
        `the volume would need ${size} bytes`,
        'expand-ignores-limit',
      );
      const offlineOnly = mock.is('cautious') || mock.has('expand-refuses-online');
      mock.refuse(
        offlineOnly && volume.attachments.size > 0,
        'FAILED_PRECONDITION',
        'the volume is attached',
        'expand-ignores-offline',
      );
      if (volume.block && !mock.has('expand-leaves-device')) truncateSync(mock.disk.path(volumeId), size);
      volume.size = size;
      mock.store.save();
    }
    return {
      capacityBytes: BigInt(size),
      nodeExpansionRequired: mock.features.node.includes(NodeCapability.EXPAND_VOLUME),
    };
  },

  ControllerModifyVolume({ volumeId, mutableParameters }, mock) {
    mock.volume(volumeId);
    checkMutableParameters(mock, mutableParameters, 'modify-accepts-any-parameter');
    return {};
  },
};
