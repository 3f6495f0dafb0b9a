// The three checks of the matrix, for volumes with a file system.
import { chmodSync, mkdirSync, statSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import type { FolderKind } from '../../../fakes/disks/local-volumes.js';
import { check } from '../../../harness/model/outcomes.js';
import type { Context } from '../context.js';
import { textOf, wrongStorage } from '../workload.js';
import { idOf, type Aspect, type Cell } from './cell.js';
import { groupsFor, ownershipOf } from './ownership.js';
import { LocalStorage, type Folder } from './storage.js';

type FolderCell = Cell & { kind: FolderKind };

/** Adds a folder with a file in it, which only their owner may use. Returns their paths within the volume. */
function addPrivateFiles({ files }: Folder, name: string): string[] {
  const file = join(name, 'file');
  mkdirSync(join(files, name));
  writeFileSync(join(files, file), '');
  chmodSync(join(files, name), 0o700);
  chmodSync(join(files, file), 0o600);
  return [name, file];
}

function checkGivenTo(group: number, folder: Folder, names: string[], what: string): void {
  for (const name of ['.', ...names]) {
    const stats = statSync(join(folder.files, name));
    const [bits, rights] = stats.isDirectory() ? [0o2060, 'with rw and the setgid bit'] : [0o060, 'with rw'];
    const holds = stats.gid === group && (stats.mode & bits) === bits;
    check(
      holds,
      `'${name}' in ${what} to belong to group ${group}, ${rights}`,
      ownershipOf(join(folder.files, name)),
    );
  }
}

async function path(context: Context, { kind, place }: FolderCell): Promise<void> {
  const storage = await LocalStorage.create(context, place);
  const folder = await storage.addFolder(kind);
  const mount = await (await storage.addPod(folder.volume)).mountOf(folder.marker);
  check(!mount.readonly, 'a writable volume', 'a read-only mount');
  // A copy would have the marker too.
  writeFileSync(join(folder.files, 'later'), context.tag);
  const text = textOf(join(mount.folder, 'later'));
  if (text !== context.tag)
    throw wrongStorage('the container to see a file that is added to the volume', text);
}

async function fsGroup(context: Context, cell: FolderCell): Promise<void> {
  const storage = await LocalStorage.create(context, cell.place);
  const folder = await storage.addFolder(cell.kind);
  const names = addPrivateFiles(folder, 'private');
  const [group] = groupsFor(context);
  const workload = await storage.addPod(folder.volume, { fsGroup: group });
  await context.given(idOf({ ...cell, aspect: 'path' }), () => workload.mountOf(folder.marker));
  checkGivenTo(group, folder, names, 'the volume');
}

async function references(context: Context, cell: FolderCell): Promise<void> {
  const storage = await LocalStorage.create(context, cell.place);
  const [used, twin] = [await storage.addFolder(cell.kind), await storage.addFolder(cell.kind, 'twin')];
  const [firstGroup, secondGroup] = groupsFor(context);
  const pathWorks = idOf({ ...cell, aspect: 'path' });
  const first = await storage.addPod(used.volume, { name: 'first', fsGroup: firstGroup });
  await context.given(pathWorks, () => first.mountOf(used.marker));
  await context.given(idOf({ ...cell, aspect: 'fs-group' }), async () =>
    checkGivenTo(firstGroup, used, [], 'the volume'),
  );

  const watched = ['.', ...addPrivateFiles(used, 'first-pods')].map((name) => join(used.files, name));
  const before = watched.map(ownershipOf);
  const twinNames = addPrivateFiles(twin, 'private');
  const others = { alias: await storage.claim('alias', used.home), twin: twin.volume };
  const second = await storage.addPod(used.volume, { name: 'second', fsGroup: secondGroup, others });
  await context.given(pathWorks, () => second.mountOf(used.marker));
  for (const [index, file] of watched.entries()) {
    const now = ownershipOf(file);
    check(now === before[index], `the files of a volume that another pod uses to keep ${before[index]}`, now);
  }
  checkGivenTo(secondGroup, twin, twinNames, 'a volume of the same kind that no other pod uses');
}

export const folderChecks: Record<Aspect, (context: Context, cell: FolderCell) => Promise<void>> = {
  path,
  'fs-group': fsGroup,
  references,
};
