// A kubelet or a kube-proxy treats the machine as its own. These mounts, made in its namespace, keep it off ours.
import { existsSync, mkdirSync, realpathSync, statSync, writeFileSync } from 'node:fs';
import { release } from 'node:os';
import { dirname, isAbsolute, join, relative, resolve } from 'node:path';
import { fileURLToPath } from 'node:url';
import { Skip } from '../harness/model/outcomes.js';
import type { RunTools } from '../harness/model/suite.js';
import { runTool } from '../harness/process/run-command.js';
import { Host } from '../harness/sandbox/host.js';
import { isWithin, readMountTable } from '../harness/sandbox/mount-table.js';
import { quoteCommand } from '../harness/support/shell-words.js';
import { packageRoot } from '../harness/support/version.js';

/** A kubelet writes these host-wide settings unless it finds them so, and exits if it cannot. */
const WANTED_SYSCTLS = {
  'vm/overcommit_memory': 1,
  'vm/panic_on_oom': 0,
  'kernel/panic': 10,
  'kernel/panic_on_oops': 1,
  'kernel/keys/root_maxkeys': 1_000_000,
  'kernel/keys/root_maxbytes': 25_000_000,
};

/** Where a kubelet writes whatever its flags say, and where it would find the machine's own daemons. */
const COVERED_FOLDERS = ['/run', '/var/lib', '/var/log'];

const mount = (...args: string[]): string => quoteCommand(['mount', '--no-mtab', ...args]);

/** Without `bind`, a remount would change the file system itself, for the host too. */
const readOnly = (target: string): string => mount('-o', 'remount,bind,ro', target);

const bind = (path: string): string => mount('--bind', path, path);

/**
 * Makes the kernel's settings read-only in the mount namespace of the process `pid`: sysctls, sysfs with the
 * modules' parameters, and cgroups. Only /proc/sys/net belongs to a network namespace, so only it may be spared.
 */
export function shieldKernel(pid: number, networkSysctls: 'writable' | 'read-only'): string[] {
  const mounts = readMountTable(pid)
    .filter(({ fsType, target }) => /^(sysfs|cgroup2?)$/.test(fsType) || isWithin('/sys/fs/cgroup', target))
    .map(({ target }) => target);
  return [
    bind('/proc/sys'),
    ...(networkSysctls === 'writable' ? [bind('/proc/sys/net')] : []),
    readOnly('/proc/sys'),
    ...(existsSync('/sys/module') ? [bind('/sys/module'), readOnly('/sys/module')] : []),
    // The table also lists mounts that others hide. Nothing can reach those.
    ...[...new Set(mounts)].map(
      (target) => `${readOnly(target)} || ! ${quoteCommand(['mountpoint', '-q', target])} || exit`,
    ),
  ];
}

/** Before Linux 5.12, root could change the machine's limits of conntrack from any network namespace. */
export function withConntrackShielded(command: readonly string[], kernel = release()): readonly string[] {
  const [major = 0, minor = 0] = kernel.split('.').map((part) => parseInt(part));
  if (major * 1000 + minor >= 5012) return command;
  const folder = '/proc/sys/net/netfilter';
  return ['/bin/sh', '-ec', `${bind(folder)}; ${readOnly(folder)}; exec "$@"`, 'sh', ...command];
}

/** Writes its files into `folder`, which the script finds at `seenAt`. */
export function wantedSysctls(folder: string, seenAt = folder): string[] {
  return Object.entries(WANTED_SYSCTLS)
    .filter(([name]) => existsSync(`/proc/sys/${name}`))
    .map(([name, value]) => {
      const file = name.replaceAll('/', '.');
      writeFileSync(join(folder, file), `${value}\n`);
      return mount('--bind', join(seenAt, file), `/proc/sys/${name}`);
    });
}

/** Puts an empty file system over `covered`, with only the `kept` paths showing through. */
function cover(covered: string, staging: string, kept: readonly string[]): string[] {
  const inside = kept.filter((path) => path !== covered && isWithin(covered, path));
  if (inside.length === 0) return [mount('-t', 'tmpfs', '-o', 'mode=755', 'tmpfs', covered)];
  mkdirSync(staging);
  const binds = inside.flatMap((path) => {
    const place = join(staging, relative(covered, path));
    const isFolder = statSync(path).isDirectory();
    return [
      quoteCommand(['mkdir', '-p', isFolder ? place : dirname(place)]),
      ...(isFolder ? [] : [quoteCommand(['test', '-e', place]) + ` || ${quoteCommand(['touch', place])}`]),
      mount('--rbind', path, place),
    ];
  });
  return [
    mount('-t', 'tmpfs', '-o', 'mode=755', 'tmpfs', staging),
    ...binds,
    mount('--rbind', staging, covered),
  ];
}

function shieldScript(host: Host, folder: string, command: readonly string[]): string {
  const needed = [
    dirname(folder),
    fileURLToPath(packageRoot),
    process.execPath,
    ...command.filter(isAbsolute),
  ]
    .filter((path) => existsSync(path))
    .flatMap((path) => [resolve(path), realpathSync(path)]);
  const files = join(folder, 'shield');
  mkdirSync(files);
  return [
    ...shieldKernel(host.pid, 'read-only'),
    ...wantedSysctls(files),
    ...COVERED_FOLDERS.filter((covered) => existsSync(covered)).flatMap((covered, index) =>
      cover(realpathSync(covered), join(files, `cover-${index}`), [...new Set(needed)]),
    ),
    // As on a real node. The mounts were made private first, so they are shared with nothing outside.
    mount('--make-rshared', '/'),
  ].join('\n');
}

/** A host on which `command` can change nothing of the machine's. `folder` lies directly in the workspace. */
export async function shieldedHost(folder: string, command: readonly string[]): Promise<Host> {
  // Not the user's: a kubelet deletes files by relative paths, if a peer gives it one.
  const cwd = join(folder, 'cwd');
  mkdirSync(cwd);
  const host = await Host.create({ cwd });
  try {
    await runTool(host.enter(['/bin/sh', '-e']), { input: shieldScript(host, folder, command) });
    return host;
  } catch (error) {
    await host.close();
    throw error;
  }
}

/**
 * For a target that sets up the network of many hosts. Call it before any host is made: each starts with a copy of
 * the sandbox's mounts.
 */
export async function shieldSandbox({
  sandbox,
  workspace,
}: Pick<RunTools, 'sandbox' | 'workspace'>): Promise<void> {
  // Outside the sandbox, these would be the machine's own mounts.
  if (sandbox instanceof Skip) throw sandbox;
  await runTool(['/bin/sh', '-e'], { input: shieldKernel(process.pid, 'writable').join('\n') });
  // The legacy iptables would lock a file of the machine's, which only root may open.
  process.env.XTABLES_LOCKFILE = join(workspace, 'xtables.lock');
}
