// Defects that lose, mix up or leak data, while every reply looks right.
import { execFileSync } from 'node:child_process';
import {
  chmodSync,
  existsSync,
  lchownSync,
  lstatSync,
  lutimesSync,
  type Stats,
  mkdirSync,
  readdirSync,
  renameSync,
  rmSync,
  statSync,
  symlinkSync,
  truncateSync,
} from 'node:fs';
import { join } from 'node:path';
import type { Mock } from '../mock.js';
import { bind, unmount } from '../mounter.js';
import { findByName, type VolumeRecord } from '../store.js';
import { after, around, before, fails, linger, type Defect, type Defects } from './defect.js';

export function wipe(mock: Mock, id: string): void {
  const path = mock.disk.path(id);
  const stats = statSync(path);
  if (stats.isDirectory())
    return readdirSync(path).forEach((name) => rmSync(join(path, name), { recursive: true }));
  truncateSync(path, 0);
  truncateSync(path, stats.size);
}

/** Makes one ID's data another name for that of a second. */
function alias(mock: Mock, id: string, ofId: string): void {
  rmSync(mock.disk.path(id), { recursive: true });
  symlinkSync(mock.disk.path(ofId), mock.disk.path(id));
}

const copyOver = (
  mock: Mock,
  fromId: string,
  { id, block, size }: Pick<VolumeRecord, 'id' | 'block' | 'size'>,
): void => mock.disk.copy(fromId, id, block, size);

/** Runs `spoil` on a volume that the call has just made. */
export function onNewVolume(about: string, spoil: (volume: VolumeRecord, mock: Mock) => unknown): Defect {
  return around('CreateVolume', about, async ({ name }, next, mock) => {
    const isNew = !findByName(mock.store.volumes, name);
    const reply = await next();
    if (isNew) await spoil(mock.volume(reply.volume!.volumeId), mock);
    return reply;
  });
}

function byType(block: boolean, what: string): Defects {
  const wipeIf = (mock: Mock, id: string, when: (volume: VolumeRecord) => unknown = () => true): void => {
    const volume = mock.store.volumes.get(id);
    if (volume?.block === block && when(volume)) wipe(mock, id);
  };
  const unpublished = new Set<string>();
  const ways = (
    [
      ['restore', 'snapshot'],
      ['clone', 'volume'],
    ] as const
  ).flatMap(([way, kind]): [string, Defect][] => [
    [
      `${way}-copies-no-${what}`,
      onNewVolume(`makes an empty volume from a ${kind} (${what})`, ({ id }, mock) =>
        wipeIf(mock, id, ({ source }) => source?.kind === kind),
      ),
    ],
    [
      `${way}-shares-${what}`,
      after(
        'NodeUnpublishVolume',
        `lets writes to a copy of a ${kind} reach the original (${what})`,
        (_, { volumeId }, mock) => {
          const { source, block: isBlock } = mock.store.volumes.get(volumeId) ?? {};
          const origin =
            source?.kind === kind &&
            isBlock === block &&
            (mock.store.snapshots.get(source.id) ?? mock.store.volumes.get(source.id));
          if (origin) copyOver(mock, volumeId, origin);
        },
      ),
    ],
  ]);
  return {
    ...Object.fromEntries(ways),
    [`unstage-wipes-${what}`]: after(
      'NodeUnstageVolume',
      `loses the ${what} when it unstages`,
      (_, { volumeId }, mock) => wipeIf(mock, volumeId),
    ),
    [`expand-wipes-${what}`]: after(
      'NodeExpandVolume',
      `formats anew when it expands (${what})`,
      (_, { volumeId }, mock) => wipeIf(mock, volumeId),
    ),
    [`repeat-wipes-${what}`]: before(
      'NodeStageVolume',
      `formats anew when staging is repeated (${what})`,
      ({ volumeId }, mock) => wipeIf(mock, volumeId, ({ staged }) => staged),
    ),
    [`republish-wipes-${what}`]: before(
      ['NodePublishVolume', 'NodeUnpublishVolume', 'NodeUnstageVolume'],
      `loses the ${what} between two publications of one staging`,
      (request, mock) => {
        if (request.$typeName.includes('Unpublish')) unpublished.add(request.volumeId);
        else if (unpublished.delete(request.volumeId) && 'readonly' in request)
          wipeIf(mock, request.volumeId, ({ publications }) => publications.size === 0);
      },
    ),
    [`volumes-share-${what}`]: before(
      'NodeStageVolume',
      `stages every volume from the ${what} of one that is in use`,
      ({ volumeId }, mock) => {
        const other = [...mock.store.volumes.values()].find(
          (volume) => volume.block === block && volume.publications.size > 0 && volume.id !== volumeId,
        );
        const volume = mock.store.volumes.get(volumeId);
        if (other && volume?.block === block && !volume.staged) alias(mock, volumeId, other.id);
      },
    ),
    [`new-volume-inherits-${what}`]: around(
      ['CreateVolume', 'DeleteVolume'],
      `keeps the ${what} of a deleted volume for the next of its name`,
      async (request, next, mock) => {
        const known = 'name' in request ? undefined : mock.store.volumes.get(request.volumeId);
        const keptAs = ({ name }: VolumeRecord): string =>
          `kept-${Buffer.from(name).toString('hex').slice(0, 60)}`;
        if (known?.block === block) mock.disk.copy(known.id, keptAs(known), block, known.size);
        const reply = await next();
        const made = 'name' in request ? findByName(mock.store.volumes, request.name) : undefined;
        if (made?.block === block && existsSync(mock.disk.path(keptAs(made))))
          copyOver(mock, keptAs(made), made);
        return reply;
      },
    ),
    [`snapshot-follows-${what}`]: before(
      'CreateSnapshot',
      `cuts a snapshot anew when the request is repeated (${what})`,
      ({ name }, mock) => {
        const snapshot = findByName(mock.store.snapshots, name);
        if (snapshot?.block === block && mock.store.volumes.has(snapshot.volumeId))
          copyOver(mock, snapshot.volumeId, snapshot);
      },
    ),
  };
}

function wipeCopies(mock: Mock, sourceId: string): void {
  for (const { id, source } of mock.store.volumes.values()) if (source?.id === sourceId) wipe(mock, id);
}

/** Spoils each entry of a mount volume that was made from a source. */
function onCopiedFiles(about: string, spoil: (path: string, stats: Stats) => unknown): Defect {
  return onNewVolume(about, ({ id, source, block }, mock) => {
    const folder = mock.disk.path(id);
    for (const name of source && !block ? readdirSync(folder, { recursive: true, encoding: 'utf8' }) : [])
      spoil(join(folder, name), lstatSync(join(folder, name)));
  });
}

export const dataDefects: Defects = {
  ...byType(false, 'files'),
  ...byType(true, 'device'),
  'copy-cuts-large-files': onCopiedFiles(
    'copies only the first MiB of each file',
    (path, stats) => stats.isFile() && truncateSync(path, Math.min(stats.size, 2 ** 20)),
  ),
  'copy-drops-links': onCopiedFiles(
    'leaves symbolic links out of a copy',
    (path, stats) => stats.isSymbolicLink() && rmSync(path),
  ),
  'copy-splits-hard-links': onCopiedFiles(
    'copies each name of a file as a file of its own',
    (path, stats) => {
      if (!stats.isFile() || stats.nlink === 1) return;
      execFileSync('cp', ['-a', path, `${path}.new`]);
      renameSync(`${path}.new`, path);
    },
  ),
  'repeated-copy-trips-on-link': fails(
    'CreateVolume',
    'copies again for a repeated request, and fails on a symbolic link that is there already',
    ({ name }, { store, disk }) => {
      const copy = findByName(store.volumes, name);
      const entries =
        copy?.source && !copy.block
          ? readdirSync(disk.path(copy.id), { recursive: true, withFileTypes: true })
          : [];
      return entries.some((entry) => entry.isSymbolicLink());
    },
  ),
  'copy-drops-modes': onCopiedFiles(
    'gives each copied file the default mode',
    (path, stats) => stats.isFile() && chmodSync(path, 0o644),
  ),
  'copy-drops-owners': onCopiedFiles('makes root the owner of each copied file', (path) =>
    lchownSync(path, 0, 0),
  ),
  'copy-drops-times': onCopiedFiles('dates each copied file to the time of the copy', (path) =>
    lutimesSync(path, new Date(), new Date()),
  ),
  'data-lies-under-lower-case-name': onNewVolume(
    'keeps the data of names that differ only in case in one place',
    ({ id, name, block }, mock) => {
      const twin = [...mock.store.volumes.values()].find(
        (other) =>
          other.id !== id && other.block === block && other.name.toLowerCase() === name.toLowerCase(),
      );
      if (twin) alias(mock, id, twin.id);
    },
  ),
  'delete-takes-clones': after(
    'DeleteVolume',
    "empties a volume's clones when it is deleted",
    (_, { volumeId }, mock) => wipeCopies(mock, volumeId),
  ),
  'delete-snapshot-takes-volumes': after(
    'DeleteSnapshot',
    'empties the volumes of a deleted snapshot',
    (_, { snapshotId }, mock) => wipeCopies(mock, snapshotId),
  ),
  'delete-group-takes-volumes': after(
    'DeleteVolumeGroupSnapshot',
    "empties the volumes of a deleted group's members",
    (_, { snapshotIds }, mock) => snapshotIds.forEach((id) => wipeCopies(mock, id)),
  ),
  'second-publication-is-a-copy': after(
    'NodePublishVolume',
    'publishes a private copy at a second path',
    async (_, { volumeId, targetPath, readonly }, mock) => {
      const { block, publications } = mock.volume(volumeId);
      if (block || readonly || publications.size < 2) return;
      mkdirSync(mock.disk.path(`copy-${volumeId}`), { recursive: true });
      await unmount(targetPath);
      await bind(mock.disk.path(`copy-${volumeId}`), targetPath);
    },
  ),
  'snapshot-records-before-copying': around(
    'CreateSnapshot',
    'records a snapshot before its data is there',
    async ({ name }, next, mock) => {
      const isNew = !findByName(mock.store.snapshots, name);
      const reply = await next();
      if (!isNew) return reply;
      const path = mock.disk.path(reply.snapshot!.snapshotId);
      const { block, size } = mock.snapshot(reply.snapshot!.snapshotId);
      renameSync(path, `${path}.whole`);
      await mock.disk.allocate(reply.snapshot!.snapshotId, block, size);
      await linger(1500);
      rmSync(path, { recursive: true, force: true });
      renameSync(`${path}.whole`, path);
      return reply;
    },
  ),
  'restore-records-before-copying': onNewVolume(
    'records a restored volume before its data is there',
    async (volume, mock) => {
      if (volume.source?.kind !== 'snapshot') return;
      wipe(mock, volume.id);
      await linger(1500);
      copyOver(mock, volume.source.id, volume);
    },
  ),
};
