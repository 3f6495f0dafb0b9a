import { lstatSync, readlinkSync } from 'node:fs';
import { isAbsolute, join } from 'node:path';

/** As the kernel's limit. */
const MOST_LINKS = 40;

/**
 * Follows `path` as a process whose root is `root` would, such as /proc/PID/root. The kernel would take an
 * absolute link there to our own files. Gives the path below `root`, or `undefined` if it leads nowhere.
 */
export function resolveUnder(root: string, path: string): string | undefined {
  const ahead = path.split('/');
  let reached = '/';
  let links = 0;
  try {
    for (let name = ahead.shift(); name !== undefined; name = ahead.shift()) {
      const next = join(reached, name);
      if (!lstatSync(root + next).isSymbolicLink()) {
        reached = next;
        continue;
      }
      if (++links > MOST_LINKS) return undefined;
      const target = readlinkSync(root + next);
      if (isAbsolute(target)) reached = '/';
      ahead.unshift(...target.split('/'));
    }
    return root + reached;
  } catch {
    return undefined;
  }
}
