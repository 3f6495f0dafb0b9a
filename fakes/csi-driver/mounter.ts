import { statfsSync, statSync } from 'node:fs';
import { basename } from 'node:path';
import { errnoOf } from '../../harness/model/outcomes.js';
import { attachedLoopDevices, detachLoopDevicesOn } from '../../harness/sandbox/loop-devices.js';
import { isWithin, mayMount, mountsAt, readMountTable } from '../../harness/sandbox/mount-table.js';
import { tool } from '../tool.js';

/** In a user namespace, a remount may not drop these. */
const LOCKED_FLAGS = ['nosuid', 'nodev', 'noexec', 'noatime', 'nodiratime', 'relatime'];

/** Without the right to mount, the driver only keeps its books. */
const canMount = mayMount();

export async function mount(...args: string[]): Promise<void> {
  if (canMount) await tool('mount', '--no-mtab', ...args);
}

export function isMounted(path: string): boolean {
  return !canMount || mountsAt(path).length > 0;
}

/** Whether the mount at the path has lost its server or its disk. */
export function isDead(path: string, symptoms = /^(ENOTCONN|ESTALE|EIO)$/): boolean {
  try {
    statfsSync(path);
    return false;
  } catch (error) {
    return symptoms.test(errnoOf(error) ?? '');
  }
}

export async function bind(source: string, target: string, flags: string[] = []): Promise<void> {
  const inherited = (): string[] => {
    const holder = readMountTable().findLast(
      (entry) => entry.target === '/' || isWithin(entry.target, source),
    );
    return LOCKED_FLAGS.filter((flag) => holder?.options.includes(flag));
  };
  await mount(
    '-o',
    ['bind', ...(flags.length > 0 ? [...inherited(), ...flags] : [])].join(','),
    source,
    target,
  );
}

/** Takes away every mount that is stacked on the path. */
export async function unmount(path: string, ...flags: string[]): Promise<void> {
  while (mountsAt(path).length > 0) await tool('umount', '--no-mtab', ...flags, path);
}

/** Once the container that attached a device has gone, the kernel gives only the end of its file's path. */
export function loopDevicesOf(file: string): string[] {
  return attachedLoopDevices()
    .filter(({ backingFile }) => basename(backingFile) === basename(file))
    .map(({ device }) => device);
}

export function attachLoopDevice(file: string, readonly: boolean): Promise<string> {
  return tool('losetup', '--find', '--show', ...(readonly ? ['--read-only'] : []), file);
}

/** Detaches the file's loop devices, but for those that show at one of the paths. */
export async function detachLoopDevices(file: string, stillAt: string[] = []): Promise<void> {
  const inUse = stillAt.map((path) => statSync(path, { throwIfNoEntry: false })?.rdev);
  const spare = loopDevicesOf(file).filter((device) => !inUse.includes(statSync(device).rdev));
  for (const device of spare) await detachLoopDevicesOn(file, device);
}
