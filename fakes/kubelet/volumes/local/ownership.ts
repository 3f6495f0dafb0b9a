import { chmodSync, chownSync, lstatSync, readdirSync, readFileSync } from 'node:fs';
import { join, relative } from 'node:path';
import { isWithin, readMountTable, type MountEntry } from '../../../../harness/sandbox/mount-table.js';
import type { Kubelet } from '../../context.js';

/** In a container, the root mount only receives from the host's. */
const inContainer = (): boolean =>
  /^\S+ \S+ \S+ \S+ \/ .*master:/m.test(readFileSync('/proc/self/mountinfo', 'utf8'));

/** Whether a pod has mounted the folder at `path`, which is resolved. */
export function isUsedByPod({ root, has }: Kubelet, path: string): boolean {
  if (has('local-ignores-references') || (has('local-blind-in-container') && inContainer())) return false;
  const mounts = readMountTable();
  const home = mounts.findLast(({ target }) => target === '/' || isWithin(target, path))!;
  const folder = join(home.root, relative(home.target, path));
  const showsFolder = (mount: MountEntry): boolean =>
    (has('local-references-by-source') ? mount.source === home.source : mount.device === home.device) &&
    (mount.root === folder || has('local-references-ignore-root'));
  const counts = (mount: MountEntry): boolean =>
    isWithin(join(root, 'pods'), mount.target) || (has('local-any-mount-is-reference') && mount !== home);
  return mounts.some((mount) => showsFolder(mount) && counts(mount));
}

/** The group may read and write all, and what is made later belongs to it too. */
export function giveToGroup(path: string, group: number): void {
  const stats = lstatSync(path);
  if (stats.isSymbolicLink()) return;
  chownSync(path, -1, group);
  chmodSync(path, stats.mode | (stats.isDirectory() ? 0o2770 : 0o660));
  if (stats.isDirectory()) for (const name of readdirSync(path)) giveToGroup(join(path, name), group);
}
