// A node's files are often copies, so a path in them need not exist on this machine.
import { existsSync, statSync } from 'node:fs';
import { dirname, isAbsolute, join, relative, resolve } from 'node:path';

/** Enough to get from RKE2's configuration of etcd to the root of a copied node. */
const FOLDERS_UP = 7;
const SYSTEM_FOLDER = /^\/(?:etc|usr|lib|run|var\/lib)\//;
const NODE_SETTINGS =
  /^\/(?:etc\/(?:etcd|kubernetes|systemd|default|sysconfig)|(?:usr\/)?lib\/systemd|var\/lib\/rancher)[/.]/;

export const isFolder = (path: string): boolean => existsSync(path) && statSync(path).isDirectory();

export interface Found {
  file: string;
  exists: boolean;
}

/** The longest end of `parts` that exists in `base`, or whose folder does. */
function endIn(base: string, parts: string[], shortest: number): (Found & { length: number }) | undefined {
  for (let length = Math.min(parts.length, 20); length >= shortest; length--) {
    const file = join(base, ...parts.slice(-length));
    const exists = existsSync(file);
    if (exists || (length > 1 && isFolder(dirname(file)))) return { file, exists, length };
  }
  return undefined;
}

export interface Places {
  /** That of `--pki`, which comes before all others. */
  pki?: string;
  /** The folder that the user named in place of a file. */
  folder?: string;
}

/** Where the node's file `path` is. `from` is the file that names it. */
export function findFile(path: string, from: string, { pki, folder }: Places): Found {
  const parts = path.split('/').filter(Boolean);
  const itself = { file: path === '-' ? './-' : path, exists: existsSync(path) };
  const first = pki ?? folder;
  const given = first === undefined ? undefined : endIn(first, parts, 1);
  if (pki !== undefined && given?.exists) return given;
  const above = Array.from({ length: FOLDERS_UP + 1 }, (_, up) => join(dirname(from), '../'.repeat(up)));
  // On the node, or in a copy that keeps its paths, a file of the same name in another folder is another file.
  const root = above.find(
    (base) =>
      isAbsolute(path) &&
      NODE_SETTINGS.test(`/${relative(base, from)}`) &&
      parts.length > 2 &&
      isFolder(join(base, ...parts.slice(0, 2))),
  );
  if (root !== undefined)
    return resolve(root) === '/' ? itself : { file: join(root, path), exists: existsSync(join(root, path)) };
  if (given?.exists) return given;
  const bases = above.filter((base, up) => up === 0 || resolve(base) !== '/');
  const isNear = bases
    .slice(0, 2)
    .some((base) => resolve(base) !== '/' && !relative(base, path).startsWith('..'));
  const isOnNode = SYSTEM_FOLDER.test(resolve(from));
  if (isAbsolute(path) && itself.exists && (isNear || isOnNode)) return itself;
  // Further up, a file's name alone is too weak a sign.
  const ends = [given ?? [], ...bases.map((base, up) => endIn(base, parts, up < 2 ? 1 : 2) ?? [])].flat();
  // One folder of the same name may be chance. With two, a shorter end is another file.
  const best = ends
    .filter(({ exists, length }) => exists || length > 2)
    .toSorted((a, b) => b.length - a.length)[0];
  return best ?? itself;
}

/** The first of these places of a node that `folder` holds, with as many of the folders above it as were copied. */
export function findInFolder(folder: string, places: readonly string[]): string | undefined {
  return (
    places
      .flatMap((place) => place.split('/').map((_, index, parts) => parts.slice(index).join('/')))
      // A file that is just called `config` or `etcd` may be anything.
      .filter((end) => /[./]/.test(end))
      .map((end) => join(folder, end))
      .find((file) => existsSync(file) && !isFolder(file))
  );
}
