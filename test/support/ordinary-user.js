import { chmodSync, cpSync } from 'node:fs';
import { join } from 'node:path';
import { installedPackages } from '../../scripts/installed-packages.js';
import { built, scratch } from './cli.js';

const inPackage = (path) => built(`../${path}`);

/**
 * The options of `kubeproof` and `reportOf` for a run as the user nobody. That user may not be allowed to read
 * this checkout or this Node, so it gets copies. Only root can do this.
 */
export function asOrdinaryUser(t) {
  const cwd = scratch(t);
  chmodSync(cwd, 0o755);
  for (const part of ['dist', 'examples', 'known-failures', 'package.json', ...installedPackages])
    cpSync(inPackage(part), join(cwd, part), { recursive: true, dereference: true });
  cpSync(process.execPath, join(cwd, 'node'));
  return {
    cwd,
    env: { TMPDIR: '/tmp' },
    prefix: ['setpriv', '--reuid=65534', '--regid=65534', '--clear-groups'],
    program: [join(cwd, 'node'), join(cwd, 'dist/cli/main.js')],
  };
}
