import { existsSync, mkdirSync, readlinkSync } from 'node:fs';
import { join } from 'node:path';
import type { Kubelet } from '../../context.js';
import { readSecret, type Pod } from '../../pod.js';
import { BLOCK_FOLDER, BlockUse, linkTo } from '../block.js';
import { bindFolder, mountAt, mountFolder, removeMountPoint } from '../mounter.js';
import type { FoundVolume, PodVolume, VolumePlugin, VolumeSpec } from '../plugin.js';
import { podFolder, podVolumesOnDisk } from '../pod-folders.js';
import { deviceOf, mappedImages, RbdClient, type ImageName } from './client.js';
import { globalFolder, imageDevice, PLUGIN } from './image.js';

/** The API server fills in the defaults. */
type RbdSource = Required<NonNullable<VolumeSpec['source']['rbd']>>;

type PodSteps = Omit<PodVolume, 'device'>;

function mustHaveNoWatcher({ has }: Kubelet, { inline }: VolumeSpec, readOnly: boolean): boolean {
  if (!readOnly) return !has('rbd-ignores-watchers');
  return has(inline ? 'rbd-inline-reader-waits-for-watchers' : 'rbd-read-only-many-waits-for-watchers');
}

function fileSystemSteps(kubelet: Kubelet, name: ImageName, target: string, readOnly: boolean): PodSteps {
  return {
    async setUp() {
      if (kubelet.has('rbd-container-gets-empty-folder')) mkdirSync(target, { recursive: true });
      else await bindFolder(globalFolder(kubelet, name), target, readOnly);
      return target;
    },
    tearDown: () => removeMountPoint(target),
  };
}

function blockSteps({ has }: Kubelet, name: ImageName, use: BlockUse): PodSteps {
  // A teardown may detach the device and then fail. Its retry is not the defect's case.
  let hadLoopDevice = false;
  return {
    async setUp() {
      if (has('rbd-block-gets-no-device')) return '';
      if (has('rbd-block-lost-after-restart') && existsSync(use.link)) return '';
      const device = deviceOf(name)!;
      if (!has('unusual-rbd-calls')) await use.keepOpen(device);
      return linkTo(device, use.link);
    },
    async tearDown() {
      hadLoopDevice ||= use.loopDevice !== undefined;
      if (has('rbd-block-needs-loop-device') && !hadLoopDevice)
        throw new Error('its loop device is not found');
      if (!has('rbd-block-never-unmaps')) await use.release();
    },
  };
}

function volumeFor(kubelet: Kubelet, spec: VolumeSpec, pod: Pod): PodVolume | undefined {
  const source = spec.source.rbd as RbdSource | undefined;
  if (!source) return undefined;
  const { namespace, uid } = pod.metadata;
  const readOnly = spec.readOnly || source.readOnly;
  const mountReadOnly = readOnly && !kubelet.has('rbd-reader-can-write');

  const map = async (): Promise<void> => {
    const { key = '' } = await readSecret(kubelet, { namespace, ...source.secretRef });
    const client = new RbdClient(kubelet, { ...source, key });
    if (mustHaveNoWatcher(kubelet, spec, readOnly)) await client.refuseIfWatched();
    await client.map(readOnly);
  };
  const mount = async (): Promise<void> => {
    if (!deviceOf(source)) await map();
    if (!spec.block)
      await mountFolder(deviceOf(source)!, globalFolder(kubelet, source), [mountReadOnly ? 'ro' : 'rw']);
  };
  const steps = spec.block
    ? blockSteps(kubelet, source, new BlockUse(kubelet.root, PLUGIN, uid, spec.name))
    : fileSystemSteps(kubelet, source, join(podFolder(kubelet.root, uid, PLUGIN), spec.name), mountReadOnly);
  return { device: { ...imageDevice(kubelet, source, spec.block), mount }, ...steps };
}

/** A pod's mount or link names a device, and the kernel knows that device's pool and image. */
function reconstruct(kubelet: Kubelet): FoundVolume[] {
  const { root, has } = kubelet;
  const found = (
    podUid: string,
    device: string | undefined,
    block: boolean,
    tearDown: () => Promise<void>,
  ): FoundVolume[] => {
    const mapped = mappedImages().find((image) => image.device === device);
    const name = mapped && has('rbd-rebuilt-without-name') ? { pool: '', image: '' } : mapped;
    return name ? [{ podUid, device: imageDevice(kubelet, name, block), tearDown }] : [];
  };
  return [
    ...podVolumesOnDisk(root, PLUGIN).flatMap(({ podUid, path }) =>
      found(podUid, mountAt(path)?.source, false, () => removeMountPoint(path)),
    ),
    ...podVolumesOnDisk(root, PLUGIN, BLOCK_FOLDER).flatMap(({ podUid, name, path }) =>
      found(podUid, readlinkSync(path), true, () => new BlockUse(root, PLUGIN, podUid, name).release()),
    ),
  ];
}

/** RBD images, inline or persistent, with a file system on them or as block volumes. */
export function rbdPlugin(kubelet: Kubelet): VolumePlugin {
  return { volumeFor: (spec, pod) => volumeFor(kubelet, spec, pod), reconstruct: () => reconstruct(kubelet) };
}
