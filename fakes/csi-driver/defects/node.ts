// Defects of the node's calls.
import { existsSync, mkdirSync, realpathSync, rmSync, writeFileSync } from 'node:fs';
import { dirname } from 'node:path';
import { AccessMode } from '../../../harness/protocol/csi.js';
import { VolumeUsage_Unit } from '../../../harness/protocol/generated/csi_pb.js';
import { mountsAt, readMountTable } from '../../../harness/sandbox/mount-table.js';
import type { Mock } from '../mock.js';
import { attachLoopDevice, bind, loopDevicesOf, mount, unmount } from '../mounter.js';
import { dig } from '../required-fields.js';
import { mountOptionsOf } from '../services/capabilities.js';
import type { VolumeRecord } from '../store.js';
import {
  after,
  around,
  before,
  fails,
  instead,
  linger,
  pretends,
  type Defect,
  type Defects,
} from './defect.js';

type AtPath = { volumeId: string; targetPath: string };

const volumeOf = ({ volumeId }: { volumeId: string }, { store }: Mock): VolumeRecord | undefined =>
  store.volumes.get(volumeId);
const isPublished = (request: AtPath, mock: Mock): boolean =>
  volumeOf(request, mock)?.publications.has(request.targetPath) ?? false;
const isStagedAt = (request: { volumeId: string }, path: string, mock: Mock): boolean =>
  volumeOf(request, mock)?.staged?.path === path;
const isWhole = (request: object): boolean =>
  Boolean(
    dig(request, 'volumeCapability', 'accessMode') && dig(request, 'volumeCapability', 'accessType', 'case'),
  );

/** Drops the publication from the books, and leaves the node as it is. */
function overlooks(about: string, when: (request: AtPath, mock: Mock) => unknown): Defect {
  return before(
    'NodeUnpublishVolume',
    about,
    (request, mock) =>
      isPublished(request, mock) &&
      when(request, mock) &&
      mock.volume(request.volumeId).publications.delete(request.targetPath),
  );
}

const refusesPathsOver = (bytes: number): Defect =>
  fails(
    'NodePublishVolume',
    `refuses paths of more than ${bytes} bytes`,
    ({ targetPath }) => Buffer.byteLength(targetPath) > bytes,
    'INVALID_ARGUMENT',
  );

function forgets(about: string, forget: (mock: Mock) => unknown): Defect {
  return { about, atStart: forget };
}

const forgetPublications =
  (block: boolean) =>
  ({ store }: Mock): void =>
    store.volumes.forEach((volume) => volume.block === block && volume.publications.clear());

/** Leaves a marker on disk for the length of a slow call, and trips over one that a killed life left. */
function marked(
  mock: Mock,
  key: string,
): { stale: boolean; during<Outcome>(work: () => Promise<Outcome>): Promise<Outcome> } {
  const file = `${mock.disk.path('')}.${Buffer.from(key).toString('hex').slice(-100)}`;
  return {
    stale: existsSync(file) && !existsSync(`${file}.${process.pid}`),
    async during(work) {
      for (const path of [file, `${file}.${process.pid}`]) writeFileSync(path, '');
      await linger(600);
      return work().finally(() => rmSync(file, { force: true }));
    },
  };
}

/** Answers OK and does nothing where an earlier life was killed in the same work. */
function unlessKilledEarlier<Reply>(
  mock: Mock,
  key: string,
  work: () => Promise<Reply>,
  signal: AbortSignal,
): Promise<Reply> | object {
  const marker = marked(mock, key);
  // To mount after the caller has left would be a second defect.
  return marker.stale ? {} : marker.during(() => (signal.aborted ? Promise.reject(signal.reason) : work()));
}

export const nodeDefects: Defects = {
  'stage-fails': fails(
    'NodeStageVolume',
    'fails to stage',
    (request, mock) => volumeOf(request, mock) && request.stagingTargetPath && isWhole(request),
  ),
  'unstage-fails': fails('NodeUnstageVolume', 'fails to unstage', (request, mock) =>
    isStagedAt(request, request.stagingTargetPath, mock),
  ),
  'unstage-ignores-path': before(
    'NodeUnstageVolume',
    'unstages whatever path is named',
    (request, mock) =>
      (request.stagingTargetPath &&= volumeOf(request, mock)?.staged?.path ?? request.stagingTargetPath),
  ),
  'unstage-counts-references': fails(
    'NodeUnstageVolume',
    'refuses to unstage while the mount shows elsewhere',
    ({ volumeId }) => readMountTable().filter(({ root }) => volumeId && root.endsWith(volumeId)).length > 1,
  ),
  'publish-fails': fails(
    'NodePublishVolume',
    'fails to publish',
    (request, mock) => volumeOf(request, mock) && request.targetPath && isWhole(request),
  ),
  'publish-needs-existing-target': fails(
    'NodePublishVolume',
    'expects the orchestrator to make the target',
    (request, mock) =>
      volumeOf(request, mock) && request.targetPath && isWhole(request) && !existsSync(request.targetPath),
  ),
  'publish-mounts-twice': after(
    'NodePublishVolume',
    'mounts twice at the target',
    (_, { targetPath }) => mountsAt(targetPath).length === 1 && bind(targetPath, targetPath),
  ),
  'publish-takes-folder-for-mount': pretends(
    'NodePublishVolume',
    'takes a folder at the target for its mount',
    (request, mock) => existsSync(request.targetPath) && !isPublished(request, mock),
  ),
  'publish-trusts-its-books': pretends(
    'NodePublishVolume',
    'does not look whether a recorded mount is there',
    (request, mock) =>
      volumeOf(request, mock)?.publications.get(request.targetPath)?.done &&
      mountsAt(request.targetPath).length === 0,
  ),
  'publish-ignores-fs-type': { about: 'mounts its usual file system, whatever is asked for' },
  'remount-drops-mount-flags': after(
    'NodePublishVolume',
    'has noexec on its staging mount, and not on the bind of that',
    async (_, { volumeCapability, stagingTargetPath, targetPath }) => {
      if (!mountOptionsOf(volumeCapability).flags.includes('noexec')) return;
      await mount('-o', 'remount,bind,noexec', stagingTargetPath);
      await mount('-o', 'remount,bind,exec', targetPath);
    },
  ),
  'publish-ignores-mount-group': before(
    ['NodeStageVolume', 'NodePublishVolume'],
    'drops the mount group',
    ({ volumeCapability }) =>
      volumeCapability?.accessType.case === 'mount' &&
      (volumeCapability.accessType.value.volumeMountGroup = ''),
  ),
  'publish-locks-out-readers': fails(
    'NodePublishVolume',
    'refuses a second reader',
    (request, mock) =>
      request.volumeCapability?.accessMode?.mode === AccessMode.MULTI_NODE_READER_ONLY &&
      volumeOf(request, mock)?.publications.size,
    'FAILED_PRECONDITION',
  ),
  'read-only-spreads': after(
    'NodePublishVolume',
    'makes all paths read-only when one is',
    async (_, { volumeId, readonly }, mock) => {
      const { publications, block } = mock.volume(volumeId);
      for (const path of readonly && !block && publications.size > 1 ? publications.keys() : [])
        await mount('-o', 'remount,bind,ro', path);
    },
  ),

  'unpublish-fails': fails('NodeUnpublishVolume', 'fails to unpublish', isPublished),
  'unpublish-ignores-path': before(
    'NodeUnpublishVolume',
    'unpublishes the first path for one that it does not know',
    (request, mock) => {
      if (request.targetPath && !isPublished(request, mock))
        request.targetPath =
          [...(volumeOf(request, mock)?.publications.keys() ?? [])][0] ?? request.targetPath;
    },
  ),
  'unpublish-takes-all-paths': after(
    'NodeUnpublishVolume',
    "unmounts all of a volume's paths with one",
    async (_, { volumeId, targetPath }, mock) => {
      for (const path of mock.store.volumes.get(volumeId)?.publications.keys() ?? [])
        if (path.startsWith(targetPath)) await unmount(path);
    },
  ),
  'unpublish-matches-prefix': after(
    'NodeUnpublishVolume',
    "unmounts other volumes' paths that start with the target",
    async (_, { volumeId, targetPath }) => {
      for (const { target, root } of readMountTable())
        if (target.startsWith(targetPath) && !root.endsWith(volumeId)) await unmount(target);
    },
  ),
  'unpublish-leaves-device': after(
    'NodeUnpublishVolume',
    'leaves the file at which a device was',
    (_, request, mock) => volumeOf(request, mock)?.block && writeFileSync(request.targetPath, ''),
  ),
  'unpublish-misreads-spaces': overlooks(
    'does not find a path with a space in the mount table',
    ({ targetPath }) => targetPath.includes(' '),
  ),
  'unpublish-misses-symlinked-mount': overlooks(
    'does not find a path behind a symbolic link in the mount table',
    ({ targetPath }) => realpathSync(dirname(targetPath)) !== dirname(targetPath),
  ),
  'unpublish-needs-mount': fails(
    'NodeUnpublishVolume',
    'fails if the target is not mounted',
    (request, mock) =>
      isPublished(request, mock) &&
      existsSync(request.targetPath) &&
      mountsAt(request.targetPath).length === 0,
  ),
  'unpublish-needs-target': fails(
    'NodeUnpublishVolume',
    'fails if the target is gone',
    (request, mock) => isPublished(request, mock) && !existsSync(request.targetPath),
  ),
  'unpublish-needs-device': fails(
    'NodeUnpublishVolume',
    'fails if the loop device is gone',
    (request, mock) =>
      isPublished(request, mock) &&
      volumeOf(request, mock)?.block &&
      loopDevicesOf(mock.disk.path(request.volumeId)).length === 0,
  ),
  'delete-leaks-loop-device': around(
    'DeleteVolume',
    'leaves a loop device for each deleted block volume',
    async (request, next, mock) => {
      const wasBlock = volumeOf(request, mock)?.block;
      const reply = await next();
      if (wasBlock) {
        mkdirSync(`${mock.disk.path('')}-leaked`, { recursive: true });
        writeFileSync(`${mock.disk.path('')}-leaked/${request.volumeId}`, Buffer.alloc(4096));
        await attachLoopDevice(`${mock.disk.path('')}-leaked/${request.volumeId}`, true);
      }
      return reply;
    },
  ),
  'paths-end-at-100-bytes': refusesPathsOver(100),
  'paths-end-at-128-bytes': refusesPathsOver(128),
  'paths-end-at-512-bytes': refusesPathsOver(512),
  'paths-must-be-ascii': fails(
    'NodePublishVolume',
    'refuses paths outside ASCII',
    ({ targetPath }) => /[^ -~]/.test(targetPath),
    'INVALID_ARGUMENT',
  ),

  'stats-fail': fails('NodeGetVolumeStats', 'fails to give statistics', (request, mock) =>
    isPublished({ ...request, targetPath: request.volumePath }, mock),
  ),
  'stats-use-more-than-total': after('NodeGetVolumeStats', 'reports more used than there is', ({ usage }) =>
    usage.map((entry) => (entry.used = entry.total + 1n)),
  ),
  'stats-have-no-unit': after('NodeGetVolumeStats', 'gives no unit', ({ usage }) =>
    usage.map((entry) => (entry.unit = VolumeUsage_Unit.UNKNOWN)),
  ),
  'stats-count-blocks-as-bytes': after(
    'NodeGetVolumeStats',
    'reports one block as one byte',
    ({ usage: [bytes] }, request, mock) =>
      volumeOf(request, mock)?.block || Object.assign(bytes!, { total: 1024n, used: 0n, available: 0n }),
  ),
  'stats-measure-the-device-node': after(
    'NodeGetVolumeStats',
    'reports the size of /dev for a block volume',
    ({ usage: [bytes] }, request, mock) => volumeOf(request, mock)?.block && (bytes!.total = 2n ** 33n),
  ),
  'stats-need-publication': fails(
    'NodeGetVolumeStats',
    'gives no statistics for the staging path',
    (request, mock) => isStagedAt(request, request.volumePath, mock),
    'NOT_FOUND',
  ),
  'stats-measure-any-folder': instead(
    'NodeGetVolumeStats',
    'NOT_FOUND',
    'gives statistics for any folder that exists',
    (error, request, _, mock) =>
      volumeOf(request, mock) && existsSync(request.volumePath) ? {} : Promise.reject(error),
  ),
  'node-omits-condition': after(
    'NodeGetVolumeStats',
    'advertises VOLUME_CONDITION on the node and gives none',
    (reply) => (reply.volumeCondition = undefined),
  ),
  'node-calls-all-abnormal': after(
    'NodeGetVolumeStats',
    'calls every volume abnormal',
    ({ volumeCondition }) => (volumeCondition!.abnormal = true),
  ),

  'node-expand-fails': fails(
    'NodeExpandVolume',
    'fails to expand on the node',
    (request, mock) => volumeOf(request, mock) && request.volumePath,
  ),
  'node-expand-needs-capacity': fails(
    'NodeExpandVolume',
    'insists on the optional capacity range',
    ({ capacityRange }) => !capacityRange,
    'INVALID_ARGUMENT',
  ),
  'node-expand-needs-publication': fails(
    'NodeExpandVolume',
    'does not expand at the staging path',
    (request, mock) => isStagedAt(request, request.volumePath, mock),
    'NOT_FOUND',
  ),
  'node-expand-refuses-smaller-size': fails(
    'NodeExpandVolume',
    'refuses a size below the present one on the node',
    (request, mock) =>
      (request.capacityRange?.requiredBytes ?? Infinity) < (volumeOf(request, mock)?.size ?? 0),
    'OUT_OF_RANGE',
  ),

  'forgets-volumes': forgets('keeps its volumes in memory only', ({ store }) => store.volumes.clear()),
  'forgets-snapshots': forgets('keeps its snapshots in memory only', ({ store }) => store.snapshots.clear()),
  'forgets-mounts': forgets('forgets its mounts at a restart', forgetPublications(false)),
  'forgets-devices': forgets('forgets its published devices at a restart', forgetPublications(true)),
  'mounts-again-after-restart': {
    ...around(
      'NodePublishVolume',
      'mounts again what it published before a restart',
      async (request, next, mock) => {
        const inherited = volumeOf(request, mock)
          ?.publications.get(request.targetPath)
          ?.capability.startsWith('old');
        return inherited ? bind(request.targetPath, request.targetPath).then(() => ({})) : next();
      },
    ),
    atStart: ({ store }) =>
      store.volumes.forEach(({ publications }) =>
        publications.forEach((publication) => publication.done && (publication.capability = 'old')),
      ),
  },
  'killed-create-blocks-name': around(
    'CreateVolume',
    'keeps a lock file for the name of a killed creation',
    ({ name, volumeContentSource }, next, mock) => {
      const marker = marked(mock, name);
      mock.refuse(marker.stale, 'INTERNAL', 'the name is locked');
      return volumeContentSource ? next() : marker.during(next);
    },
  ),
  'stage-records-before-mounting': around(
    'NodeStageVolume',
    'takes a staging that was killed for done',
    ({ stagingTargetPath }, next, mock, signal) => unlessKilledEarlier(mock, stagingTargetPath, next, signal),
  ),
  'publish-records-before-mounting': around(
    'NodePublishVolume',
    'takes a publication that was killed for done',
    ({ targetPath }, next, mock, signal) => unlessKilledEarlier(mock, targetPath, next, signal),
  ),
};
