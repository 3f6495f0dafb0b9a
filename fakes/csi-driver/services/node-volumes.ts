import { statfsSync } from 'node:fs';
import { statfs } from 'node:fs/promises';
import { NodeCapability } from '../../../harness/protocol/csi.js';
import { VolumeUsage_Unit as Unit } from '../../../harness/protocol/generated/csi_pb.js';
import type { BuiltInDefect } from '../defects/built-in.js';
import type { Handlers, Mock } from '../mock.js';
import { tool } from '../../tool.js';
import { isDead, loopDevicesOf } from '../mounter.js';
import type { VolumeRecord } from '../store.js';
import { rangeOf, supports } from './capabilities.js';
import { HEALTHY } from './messages.js';

function volumeAt(mock: Mock, id: string, path: string, overlookedBy?: BuiltInDefect): VolumeRecord {
  const volume = mock.volume(id);
  mock.refuse(
    !volume.publications.has(path) && volume.staged?.path !== path,
    'NOT_FOUND',
    'the volume is not at that path',
    overlookedBy,
  );
  return volume;
}

export const nodeVolumeHandlers: Handlers = {
  async NodeGetVolumeStats({ volumeId, volumePath }, mock) {
    // Off the main thread, so that a hung mount holds up no other call.
    await statfs(volumePath).catch(() => {});
    const volume = volumeAt(mock, volumeId, volumePath, 'stats-ignores-path');
    mock.refuse(isDead(volumePath), 'INTERNAL', 'the mount is dead', 'stats-overlook-dead-mount');
    const volumeCondition = mock.features.node.includes(NodeCapability.VOLUME_CONDITION)
      ? HEALTHY
      : undefined;
    if (volume.block) return { usage: [{ unit: Unit.BYTES, total: BigInt(volume.size) }], volumeCondition };
    const { bsize, blocks, bfree, bavail, files, ffree } = statfsSync(mock.disk.path(volumeId), {
      bigint: true,
    });
    const bytes = {
      unit: Unit.BYTES,
      total: blocks * bsize,
      used: (blocks - bfree) * bsize,
      available: bavail * bsize,
    };
    const inodes = { unit: Unit.INODES, total: files, used: files - ffree, available: ffree };
    return { usage: files > 0 ? [bytes, inodes] : [bytes], volumeCondition };
  },

  async NodeExpandVolume({ volumeId, volumePath, capacityRange, volumeCapability }, mock) {
    const volume = volumeAt(mock, volumeId, volumePath);
    const { least, most } = rangeOf(capacityRange);
    const unsupported = volumeCapability && !supports(mock, volumeCapability, volume);
    mock.refuse(
      unsupported,
      'INVALID_ARGUMENT',
      'the volume lacks that capability',
      'node-expand-ignores-capability',
    );
    mock.refuse(
      least < 0 || least > most,
      'OUT_OF_RANGE',
      'no size is in that range',
      'node-expand-accepts-any-range',
    );
    mock.refuse(
      least > volume.size,
      'OUT_OF_RANGE',
      'the controller has not grown the volume that far',
      'node-expand-accepts-any-range',
    );
    if (volume.block)
      for (const device of loopDevicesOf(mock.disk.path(volumeId)))
        await tool('losetup', '--set-capacity', device);
    else if (!mock.has('node-expand-does-nothing')) await mock.disk.growFilesystem(volumeId, volume.size);
    return { capacityBytes: BigInt(volume.size) };
  },
};
