import { spawnSync } from 'node:child_process';
import {
  accessSync,
  closeSync,
  constants,
  existsSync,
  lstatSync,
  openSync,
  readdirSync,
  readFileSync,
} from 'node:fs';
import { basename, join } from 'node:path';
import { machineLacks, type Skip } from '../model/outcomes.js';
import { findProgram, runCommand, runTool } from '../process/run-command.js';
import { orUndefined } from '../support/or-undefined.js';
import { isWithin } from './mount-table.js';

export interface LoopDevice {
  device: string;
  backingFile: string;
}

/** Every loop device of the machine that is in use. */
export function attachedLoopDevices(): LoopDevice[] {
  if (!existsSync('/sys/block')) return [];
  return readdirSync('/sys/block').flatMap((name) => {
    const entry = `/sys/block/${name}/loop/backing_file`;
    // Most are not in use, and an error for each would take most of the time.
    const file = existsSync(entry) && orUndefined(() => readFileSync(entry, 'utf8'));
    return file ? { device: `/dev/${name}`, backingFile: file.replace(/( \(deleted\))?\n$/, '') } : [];
  });
}

const fullLosetups = new Set<string>();

/** BusyBox's takes no long flag, such as `--version`, and we need those. */
function takesLongFlags(program: string): boolean {
  if (!fullLosetups.has(program) && spawnSync(program, ['--version'], { stdio: 'ignore' }).status === 0)
    fullLosetups.add(program);
  return fullLosetups.has(program);
}

/** Why the `losetup` on the PATH is of no use, if it is not. */
export function lacksLosetup(): Skip | undefined {
  const program = findProgram('losetup');
  if (program && takesLongFlags(program)) return undefined;
  const lacked = program ? `util-linux's losetup (${program} is another, such as BusyBox's)` : 'losetup';
  return machineLacks(lacked, "install Debian's mount or Alpine's losetup package");
}

/** Why this process cannot set up loop devices, if it cannot. */
export function lacksLoopDevices(): Skip | undefined {
  const lack = lacksLosetup();
  if (lack) return lack;
  try {
    accessSync('/dev/loop-control', constants.R_OK | constants.W_OK);
    return undefined;
  } catch {
    return machineLacks('the right to use loop devices', 'run as root (in Docker, with --privileged)');
  }
}

const losetup = (): string => findProgram('losetup') ?? 'losetup';

/** For each loop device: its name, and the `major:minor` and the inode of its file. */
async function listBackings(): Promise<string[][]> {
  const columns = 'NAME,BACK-MAJ:MIN,BACK-INO';
  const { stdout } = await runCommand([losetup(), '--list', '--noheadings', '--output', columns]);
  return stdout.split('\n').map((row) => row.trim().split(/\s+/));
}

/** A device number of `stat`, as `major:minor`. */
export function deviceNumbers(device: bigint): string {
  const major = ((device >> 8n) & 0xfffn) | ((device >> 32n) & ~0xfffn);
  const minor = (device & 0xffn) | ((device >> 12n) & 0xffffff00n);
  return `${major}:${minor}`;
}

/** `major:minor inode` of each file at or below `path`. It follows no link, and enters no mount. */
function inodesWithin(path: string, fileSystem?: bigint): string[] {
  const stats = orUndefined(() => lstatSync(path, { bigint: true }));
  if (!stats) return [];
  if (!stats.isDirectory()) return [`${deviceNumbers(stats.dev)} ${stats.ino}`];
  if (stats.dev !== (fileSystem ?? stats.dev)) return [];
  const names = orUndefined(() => readdirSync(path)) ?? [];
  return names.flatMap((name) => inodesWithin(join(path, name), stats.dev));
}

/**
 * The kernel names a backing file by the mount through which it was opened. If that was in another namespace,
 * the name leads to an empty mount point; and once that namespace has ended, it is cut short, down to `/`.
 */
export function hasMisleadingName({ backingFile }: LoopDevice): boolean {
  const stats = orUndefined(() => lstatSync(backingFile));
  return !stats?.isFile() || stats.size === 0;
}

/** The loop devices that are backed by the file or device node `path`, or by one below it. */
export async function loopDevicesOn(path: string): Promise<LoopDevice[]> {
  const all = attachedLoopDevices();
  const named = all.filter(({ backingFile }) => isWithin(path, backingFile));
  const doubtful = all.filter((loop) => !named.includes(loop) && hasMisleadingName(loop));
  if (doubtful.length === 0 || lacksLoopDevices()) return named;
  const inodes = new Set(inodesWithin(path));
  if (inodes.size === 0) return named;
  const rows = await listBackings();
  const ours = rows.filter(([, numbers, inode]) => inodes.has(`${numbers} ${inode}`)).map(([name]) => name);
  return [...named, ...doubtful.filter(({ device }) => ours.includes(device))];
}

/** Returns the device. Keep `file` in the workspace, which releases the device on every way out. */
export async function attachLoopDevice(file: string, { readOnly = false } = {}): Promise<string> {
  return (await runTool([losetup(), '--find', '--show', ...(readOnly ? ['--read-only'] : []), file])).trim();
}

/** The loop devices on the files of these file systems, each given as `major:minor`. Deleted files count too. */
export async function loopDevicesOnDisks(disks: readonly string[]): Promise<LoopDevice[]> {
  if (disks.length === 0 || lacksLoopDevices()) return [];
  const rows = await listBackings();
  const ours = rows.filter(([, numbers = '']) => disks.includes(numbers)).map(([name]) => name);
  return attachedLoopDevices().filter(({ device }) => ours.includes(device));
}

/**
 * Detaches what `loopDevicesOn(path)` finds, with those on the files that they hold, or only the device `only`. One
 * that is still in use goes when its last user does. Returns those that could not be detached.
 */
export function detachLoopDevicesOn(path: string, only?: string): Promise<string[]> {
  return detachLoopDevices(async () => {
    const direct = await loopDevicesOn(path);
    if (only !== undefined) return direct.filter(({ device }) => device === only);
    const numbersOf = ({ device }: LoopDevice): string[] =>
      orUndefined(() => [readFileSync(`/sys/block/${basename(device)}/dev`, 'utf8').trim()]) ?? [];
    return [...(await loopDevicesOnDisks(direct.flatMap(numbersOf))), ...direct];
  });
}

/** Detaches those that `look` finds twice. Returns those that could not be detached. */
export async function detachLoopDevices(look: () => Promise<LoopDevice[]>): Promise<string[]> {
  const find = async (): Promise<string[]> => [...new Set((await look()).map(({ device }) => device))];
  const found = await find();
  if (found.length === 0) return [];
  // While it is open, a device cannot pass to someone else. So what is ours at the second look stays ours.
  const held = new Map(found.map((device) => [device, orUndefined(() => openSync(device, 'r'))]));
  try {
    const stuck: string[] = [];
    for (const device of await find()) {
      const canDetach = held.get(device) !== undefined && !lacksLoopDevices();
      if (!canDetach || (await runCommand([losetup(), '--detach', device])).code !== 0) stuck.push(device);
    }
    return stuck;
  } finally {
    for (const descriptor of held.values()) if (descriptor !== undefined) closeSync(descriptor);
  }
}
