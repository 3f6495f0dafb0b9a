// scripts/executable.js writes the assets that this reads.
import { mkdirSync, renameSync, rmSync, statSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { getAsset, getRawAsset } from 'node:sea';
import { messageOf } from '../../harness/model/outcomes.js';
import { cacheFolder, cacheParents } from './cache-folder.js';

/** `help` is the few files that `--help` and `--version` load, so that they answer at once on a first start too. */
type Archive = 'help' | 'rest';

type Entry = [path: string, offset: number, size: number];

/** A file appears whole, since another start may be unpacking or running the same one. */
function writeWhole(file: string, content: Buffer): void {
  // Two starts in different namespaces can have one process ID.
  const draft = `${file}.${Math.random()}`;
  try {
    writeFileSync(draft, content, { mode: 0o644 });
    renameSync(draft, file);
  } catch (error) {
    rmSync(draft, { force: true });
    throw error;
  }
}

/** Looks at every file, because a cleaner of /tmp removes them one by one, and a power cut leaves empty ones. */
function writeMissing(archive: Archive, folder: string): void {
  const missing = (JSON.parse(getAsset(`${archive}.json`, 'utf8')) as Entry[]).filter(
    ([path, , size]) => statSync(`${folder}/${path}`, { throwIfNoEntry: false })?.size !== size,
  );
  if (missing.length === 0) return;
  const contents = process
    .getBuiltinModule('node:zlib')
    .brotliDecompressSync(getRawAsset(archive) as ArrayBuffer, { chunkSize: 2 ** 20 });
  // A container's user has to read the file that is mounted for it.
  const umask = process.umask(0o022);
  try {
    for (const parent of new Set(missing.map(([path]) => dirname(path))))
      mkdirSync(join(folder, parent), { recursive: true });
    for (const [path, offset, size] of missing)
      writeWhole(join(folder, path), contents.subarray(offset, offset + size));
  } finally {
    process.umask(umask);
  }
}

/** Gives the package's folder. It is named by a digest of all its files, so that no two builds share one. */
export function unpack(archives: Archive[]): string {
  const refusals: string[] = [];
  for (const parent of cacheParents()) {
    try {
      const folder = join(cacheFolder(parent), getAsset('digest', 'utf8'));
      for (const archive of archives) writeMissing(archive, folder);
      return folder;
    } catch (error) {
      refusals.push(`\n  ${parent}: ${messageOf(error)}`);
    }
  }
  throw new Error(
    `there is no folder to unpack its code into. Set XDG_CACHE_HOME to one that only you can write to.${refusals.join('')}`,
  );
}
