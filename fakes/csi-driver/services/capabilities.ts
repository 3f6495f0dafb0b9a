import { AccessMode } from '../../../harness/protocol/csi.js';
import type { CapacityRange, VolumeCapability } from '../../../harness/protocol/generated/csi_pb.js';
import { lacksLoopDevices } from '../../../harness/sandbox/loop-devices.js';
import { mayMount } from '../../../harness/sandbox/mount-table.js';
import type { Mock } from '../mock.js';

export const MIB = 2 ** 20;
export const LARGEST_VOLUME = 2 ** 40;
const MOUNT_FLAGS = new Set(['ro', 'rw', 'noexec', 'nosuid', 'nodev', 'noatime', 'nodiratime', 'relatime']);
const canServeBlocks = mayMount() && !lacksLoopDevices();

export const isBlock = (capability?: VolumeCapability): boolean => capability?.accessType.case === 'block';

export function mountOptionsOf(capability?: VolumeCapability): { flags: string[]; group: string } {
  const mount = capability?.accessType.case === 'mount' ? capability.accessType.value : undefined;
  return { flags: mount?.mountFlags ?? [], group: mount?.volumeMountGroup ?? '' };
}

/** Equal for equal capabilities. */
export const fingerprint = (capability?: VolumeCapability): string =>
  JSON.stringify([isBlock(capability), capability?.accessMode?.mode, mountOptionsOf(capability)]);

/** Whether the driver can make a volume with this capability, or use `volume` with it. */
export function supports(mock: Mock, capability?: VolumeCapability, volume?: { block: boolean }): boolean {
  const mode = capability?.accessMode?.mode ?? AccessMode.UNKNOWN;
  const block = isBlock(capability);
  return (
    mode in AccessMode &&
    mode !== AccessMode.UNKNOWN &&
    mode !== AccessMode.MULTI_NODE_SINGLE_WRITER &&
    block === (volume?.block ?? block) &&
    (block ? canServeBlocks && !mock.is('shared-filesystem') : !mock.is('block-only') || !canServeBlocks) &&
    mountOptionsOf(capability).flags.every((flag) => MOUNT_FLAGS.has(flag) || flag.startsWith('X-'))
  );
}

export interface SizeRange {
  least: number;
  most: number;
}

export function rangeOf(range?: CapacityRange): SizeRange {
  return { least: Number(range?.requiredBytes ?? 0), most: Number(range?.limitBytes ?? 0) || Infinity };
}

export const requiredBytesOf = ({ capacityRange }: { capacityRange?: CapacityRange }): number =>
  rangeOf(capacityRange).least;

/** Up to the next size that the backend can make. */
export function roundUp(mock: Mock, size: number): number {
  const unit = mock.is('sized-filesystem') ? 24 * MIB : MIB;
  return Math.ceil(size / unit) * unit;
}
