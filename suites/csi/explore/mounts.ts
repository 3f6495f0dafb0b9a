// The node's mounts against the model's.
import { basename, dirname, join } from 'node:path/posix';
import { isWithin, type MountEntry } from '../../../harness/sandbox/mount-table.js';
import type { Volume } from './model.js';
import type { SequenceContext } from './sequence-context.js';
import { under } from './violation.js';

/** The mounts at or below a path of ours. The path itself is not resolved, since a mount on it may be dead. */
async function mountsBelow(seq: SequenceContext, table: MountEntry[], path: string): Promise<MountEntry[]> {
  const real = join(await seq.folders.real(dirname(path)), basename(path));
  return table.filter(({ target }) => isWithin(real, target));
}

async function checkVolume(seq: SequenceContext, table: MountEntry[], volume: Volume): Promise<void> {
  const { name, targets, formerTargets, stagingPaths, usage } = volume;
  const kindAt = (path: string): Promise<string> =>
    under('mounts-match', 'unreadable', () => seq.t.node.kind(path));
  for (const [number, path] of formerTargets) {
    const { length } = await mountsBelow(seq, table, path);
    if (targets.has(number)) {
      const [wanted, seen] =
        usage.type === 'block'
          ? ['a block device', await kindAt(path)]
          : ['a mount', length > 0 ? 'a mount' : 'no mount'];
      seq.check(
        seen === wanted,
        'mounts-match',
        'not published',
        `${wanted} at ${path}, where ${name} is published`,
        seen,
      );
      seq.clearedPaths.delete(path);
      continue;
    }
    seq.check(
      length === 0,
      'mounts-match',
      'still published',
      `no mount at ${path}, from which ${name} is unpublished`,
      `${length} still there`,
    );
    if (seq.clearedPaths.has(path)) continue;
    seq.clearedPaths.add(path);
    const kind = await kindAt(path);
    await seq.aside(() =>
      seq.check(
        kind === 'nothing',
        'mounts-match',
        'target stays',
        `nothing at ${path}, from which ${name} is unpublished`,
        kind,
      ),
    );
  }
  for (const path of stagingPaths.values()) {
    const { length } = path === volume.stagedAt ? [] : await mountsBelow(seq, table, path);
    seq.check(
      length === 0,
      'mounts-match',
      'still staged',
      `no mount at or below ${path}, from which ${name} is unstaged`,
      `${length} still there`,
    );
  }
}

/** Checks all paths that any volume has had, or those of one volume, while others may be on the move. */
export async function checkMounts(seq: SequenceContext, only?: Volume): Promise<void> {
  const volumes = only ? [only] : [...seq.model.volumes.values(), ...seq.model.deletedVolumes];
  if (
    seq.abilities.noData ||
    volumes.every(({ formerTargets, stagingPaths }) => formerTargets.size + stagingPaths.size === 0)
  )
    return;
  const table = await seq.t.node.files.mounts();
  for (const volume of volumes) await checkVolume(seq, table, volume);
}

/** The volumes whose file system is served by a process, which a kill may take along with the driver. */
export async function servedByProcess(seq: SequenceContext): Promise<Volume[]> {
  const table = seq.abilities.noNode ? [] : await seq.t.node.files.mounts();
  const found: Volume[] = [];
  for (const volume of seq.model.volumes.values()) {
    const paths = [...volume.formerTargets.values(), ...volume.stagingPaths.values()];
    const mounts = await Promise.all(paths.map((path) => mountsBelow(seq, table, path)));
    if (mounts.flat().some(({ fsType }) => fsType.startsWith('fuse'))) found.push(volume);
  }
  return found;
}
