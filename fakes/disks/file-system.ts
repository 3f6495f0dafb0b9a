import { machineLacks, type Skip } from '../../harness/model/outcomes.js';
import { findProgram, runTool } from '../../harness/process/run-command.js';
import { lacksLoopDevices } from '../../harness/sandbox/loop-devices.js';

/** Room enough for a file system with a few small files. */
export const DISK_BYTES = 2 * 2 ** 20;

/** Why this process cannot make disks, if it cannot. */
export function lacksDisks(): Skip | undefined {
  return (
    lacksLoopDevices() ??
    (findProgram('mkfs.ext4') ? undefined : machineLacks('mkfs.ext4', 'install e2fsprogs'))
  );
}

/** Writes an ext4 file system to `file`, with a copy of the folder `content` in it. */
export async function makeFileSystem(file: string, content?: string): Promise<void> {
  const copy = content === undefined ? [] : ['-d', content];
  // With no journal, it mounts read-only on several nodes at once.
  await runTool(['mkfs.ext4', '-q', '-F', '-O', '^has_journal', ...copy, file, `${DISK_BYTES / 1024}k`]);
}
