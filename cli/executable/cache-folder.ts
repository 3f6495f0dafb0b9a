// Where the executable unpacks its code. Whoever can write there can run code as this user.
import { lstatSync, mkdirSync, realpathSync, statSync } from 'node:fs';
import { homedir, tmpdir } from 'node:os';
import { basename, dirname, isAbsolute, join } from 'node:path';
import { errnoOf } from '../../harness/model/outcomes.js';
import { orUndefined } from '../../harness/support/or-undefined.js';

const WRITABLE_BY_OTHERS = 0o022;
const STICKY = 0o1000;

/** Each needs only to be writable: the files are read, and never executed. */
export function cacheParents(): string[] {
  const { XDG_CACHE_HOME = '' } = process.env;
  const home = orUndefined(homedir) ?? '';
  const own = isAbsolute(XDG_CACHE_HOME) ? XDG_CACHE_HOME : join(home, '.cache');
  return [...new Set([own, tmpdir(), '/var/tmp', '/dev/shm'])].filter(isAbsolute);
}

/** Throws if another user could swap an entry of `folder`, or of any folder above it. */
function refuseOthersFolder(folder: string): void {
  const { uid, mode } = lstatSync(folder);
  // In a user namespace, such as our sandbox, the machine's root has another number. /proc is always root's.
  if (![process.geteuid!(), 0, statSync('/proc', { throwIfNoEntry: false })?.uid].includes(uid))
    throw new Error(`${folder} belongs to another user`);
  if (mode & WRITABLE_BY_OTHERS && !(mode & STICKY)) throw new Error(`other users can write to ${folder}`);
  if (folder !== '/') refuseOthersFolder(dirname(folder));
}

function makeIfAbsent(folder: string): void {
  try {
    mkdirSync(folder, 0o700);
  } catch (error) {
    if (errnoOf(error) !== 'EEXIST') throw error;
  }
}

/** Makes `folder` if it is absent, but not its parent, and gives its real path. Under sudo, HOME may be another's. */
function safeFolder(folder: string): string {
  const real = orUndefined(() => realpathSync.native(folder));
  const path = real ?? join(realpathSync.native(dirname(folder)), basename(folder));
  if (!real) {
    refuseOthersFolder(dirname(path));
    makeIfAbsent(path);
  }
  refuseOthersFolder(path);
  return path;
}

/** A folder in `parent` that only this user can enter. In a shared parent, others may hold the first names. */
export function cacheFolder(parent: string): string {
  const safe = safeFolder(parent);
  for (let number = 0; ; number++) {
    const folder = join(safe, `kubeproof.${number}`);
    makeIfAbsent(folder);
    const stats = lstatSync(folder);
    if (stats.isDirectory() && stats.uid === process.geteuid!() && (stats.mode & 0o077) === 0) return folder;
  }
}
