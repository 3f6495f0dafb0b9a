import { basename, join, relative } from 'node:path';
import { findProgram, runCommand } from '../../harness/process/run-command.js';
import { loopDevicesOn } from '../../harness/sandbox/loop-devices.js';
import { isWithin, readMountTable, type MountEntry } from '../../harness/sandbox/mount-table.js';
import { releaseWorkspace } from '../../harness/sandbox/workspace.js';
import { vacate } from './places.js';

/** Where a fake's volumes are mounted at its callers' paths: its files, its own file systems, its loop devices. */
async function mountsFrom(folder: string): Promise<string[]> {
  const loops = (await loopDevicesOn(folder)).map(({ device }) => `/${basename(device)}`);
  const table = readMountTable();
  const holderOf = (path: string): MountEntry | undefined =>
    table
      .filter(({ target }) => target === '/' || isWithin(target, path))
      .toSorted((a, b) => a.target.length - b.target.length)
      .at(-1);
  const holder = holderOf(folder);
  if (!holder) return [];
  const files = join(holder.root, relative(holder.target, folder));
  const own = table.filter(({ target, source }) => isWithin(folder, target) && source === 'mock');
  return table
    .filter(
      ({ device, root, target }) =>
        (device === holder.device && isWithin(files, root)) ||
        (own.some((mount) => mount.device === device) && !isWithin(folder, target)) ||
        (device === holderOf('/dev')?.device && loops.includes(root)),
    )
    .map(({ target }) => target);
}

/** Takes away all that a fake made, whether it stopped or crashed. Returns what had to stay. */
export async function releaseFake(folder: string, made: readonly string[]): Promise<string[]> {
  await vacate(made);
  let mounts = await mountsFrom(folder);
  const umount = findProgram('umount');
  if (umount && mounts.length > 0) {
    await runCommand([umount, '--lazy', '--no-canonicalize', '--', ...mounts.toReversed()]);
    mounts = await mountsFrom(folder);
  }
  if (mounts.length > 0) return [...mounts.map((target) => `the mount at ${target}`), `the folder ${folder}`];
  return releaseWorkspace(folder);
}
