import { isWithin } from '../../../harness/sandbox/mount-table.js';
import type { NodeFiles } from './files.js';

/** The mount points at or below a path, lowest first. */
export async function mountsWithin(files: NodeFiles, path: string): Promise<string[]> {
  const real = await files.realPath(path);
  return (await files.mounts()).map(({ target }) => target).filter((target) => isWithin(real, target));
}

/** Takes away what it can of the mounts at or below a path of ours. Returns whether there were any. */
export async function unmountAll(files: NodeFiles, path: string): Promise<boolean> {
  const targets = await mountsWithin(files, path);
  for (const target of targets.toReversed()) await files.run(['umount', '-l', target]).catch(() => {});
  return targets.length > 0;
}
