import { rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { ControllerCapability } from '../../../harness/protocol/csi.js';
import type { Handlers, Mock } from '../mock.js';
import { bind, isDead, isMounted, unmount } from '../mounter.js';
import type { VolumeRecord } from '../store.js';
import { NODE_IDS } from '../variations.js';
import { fingerprint, supports } from './capabilities.js';

export function requireAttached(
  mock: Mock,
  volume: VolumeRecord,
  publishContext: Record<string, string>,
): void {
  if (!mock.features.controller.includes(ControllerCapability.PUBLISH_UNPUBLISH_VOLUME)) return;
  mock.refuse(
    !volume.attachments.has(NODE_IDS[0]),
    'FAILED_PRECONDITION',
    'the volume is not attached to this node',
  );
  mock.refuse(!publishContext.device, 'INVALID_ARGUMENT', 'the publish context names no device');
}

export const stagedDevice = (stagingPath: string): string => join(stagingPath, 'device');

export const stagingHandlers: Handlers = {
  async NodeStageVolume({ volumeId, stagingTargetPath: path, volumeCapability, publishContext }, mock) {
    const volume = mock.volume(volumeId);
    const capability = fingerprint(volumeCapability);
    requireAttached(mock, volume, publishContext);
    if (volume.staged) {
      mock.refuse(volume.staged.path !== path, 'FAILED_PRECONDITION', 'the volume is staged at another path');
      mock.refuse(
        volume.staged.capability !== capability,
        'ALREADY_EXISTS',
        'staged with another capability',
        'stage-ignores-capability-conflict',
      );
    } else {
      mock.refuse(
        !supports(mock, volumeCapability, volume),
        'FAILED_PRECONDITION',
        'the volume lacks that capability',
        'stage-ignores-capability',
      );
      volume.staged = { path, capability };
      mock.store.save();
    }
    if (isDead(path)) await unmount(path, '--lazy');
    if (!volume.block && (!isMounted(path) || mock.has('stage-mounts-again'))) {
      await mock.gap('node-stage-volume-races');
      await bind(mock.disk.path(volumeId), path);
    }
    if (volume.block && mock.is('block-only') && !isMounted(stagedDevice(path))) {
      writeFileSync(stagedDevice(path), '');
      await bind(mock.disk.path(volumeId), stagedDevice(path));
    }
    return {};
  },

  async NodeUnstageVolume({ volumeId, stagingTargetPath: path }, mock) {
    const volume = mock.lookUp(mock.store.volumes, volumeId);
    if (volume?.staged?.path !== path) return {};
    mock.refuse(volume.publications.size > 0, 'FAILED_PRECONDITION', 'the volume is still published');
    if (!mock.has('unstage-leaves-mount')) await unmount(path);
    if (volume.block && mock.is('block-only')) {
      await unmount(stagedDevice(path));
      rmSync(stagedDevice(path), { force: true });
    }
    volume.staged = undefined;
    mock.store.save();
    return {};
  },
};
