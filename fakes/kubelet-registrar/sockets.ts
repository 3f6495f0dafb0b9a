import { lstatSync, readdirSync } from 'node:fs';
import { join } from 'node:path';

/** Tells a socket from its successor at the same path, even one that reuses the inode. Nothing, if there is none. */
export function identityOf(path: string): string | undefined {
  const stats = lstatSync(path, { bigint: true, throwIfNoEntry: false });
  return stats?.isSocket() ? `${stats.ino} ${stats.mtimeNs}` : undefined;
}

/** The sockets in a folder and its subfolders, hidden ones too. `onFolder` is told of each before it is read. */
export function socketsIn(folder: string, onFolder?: (folder: string) => void): string[] {
  try {
    onFolder?.(folder);
    return readdirSync(folder, { withFileTypes: true }).flatMap((entry) => {
      const path = join(folder, entry.name);
      if (entry.isDirectory()) return socketsIn(path, onFolder);
      return entry.isSocket() ? [path] : [];
    });
  } catch {
    // The folder was removed as we read it, or is not ours to read.
    return [];
  }
}
