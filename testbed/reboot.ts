// What a reboot does to the mounts and loop devices of a sandbox. Its processes have to be gone already.
import { mkdtempSync, truncateSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { machineLacks } from '../harness/model/outcomes.js';
import { runCommand } from '../harness/process/run-command.js';
import {
  attachedLoopDevices,
  detachLoopDevicesOn,
  hasMisleadingName,
  type LoopDevice,
} from '../harness/sandbox/loop-devices.js';
import { readMountTable, type MountEntry } from '../harness/sandbox/mount-table.js';
import { pollUntil } from '../harness/support/wait.js';

const DECOY_BYTES = 2 ** 24;

const isSame = (one: MountEntry, other: MountEntry): boolean =>
  one.target === other.target && one.device === other.device && one.root === other.root;

/** Takes away all mounts but those of `atBoot`, and those that `stays` picks. */
export async function dropMounts(atBoot: MountEntry[], stays: (mount: MountEntry) => boolean): Promise<void> {
  const added = (): string[] =>
    readMountTable()
      .filter((mount) => !atBoot.some((old) => isSame(old, mount)) && !stays(mount))
      .map(({ target }) => target);
  // A mount can hide another, which only the next round reaches.
  for (let [before, targets] = [Infinity, added()]; targets.length > 0 && targets.length < before;) {
    await runCommand(['umount', '--lazy', '--no-canonicalize', '--', ...targets.toReversed()]);
    [before, targets] = [targets.length, added()];
  }
}

/** Loop devices that have the numbers which others had before a reboot. */
export interface Decoys {
  /** Those that are no longer attached. */
  missing(): string[];
  remove(): Promise<unknown>;
}

/**
 * Detaches devices of ours, and gives each number to a copy of what the next device held. So a program that remembers
 * a number finds another volume there, as after a real reboot, and never a device that is not ours.
 */
export async function renumberLoopDevices(
  devices: LoopDevice[],
  workspace: string,
  timeoutMs: number,
): Promise<Decoys> {
  const folder = mkdtempSync(join(workspace, 'decoys-'));
  const isAttached = ({ device, backingFile }: LoopDevice): boolean =>
    attachedLoopDevices().some((other) => other.device === device && other.backingFile === backingFile);
  const decoys = devices.map(({ device }, index) => ({ device, backingFile: join(folder, String(index)) }));
  for (const [index, { backingFile }] of decoys.entries()) {
    const other = devices[(index + 1) % devices.length]!;
    writeFileSync(backingFile, '');
    // A file's holes are skipped, while a device has to be read to its end.
    const source = hasMisleadingName(other) ? other.device : other.backingFile;
    const isCopied =
      devices.length > 1 && (await runCommand(['cp', '--sparse=always', source, backingFile])).code === 0;
    if (!isCopied) truncateSync(backingFile, DECOY_BYTES);
  }
  for (const [index, decoy] of decoys.entries()) {
    if (!isAttached(devices[index]!)) continue;
    await runCommand([
      'sh',
      '-c',
      'losetup --detach "$1"; losetup "$1" "$2"',
      'sh',
      decoy.device,
      decoy.backingFile,
    ]);
    // The old device may take a moment to go, and someone else may have the number for a while.
    const take = async (): Promise<boolean> =>
      isAttached(decoy) || (await runCommand(['losetup', decoy.device, decoy.backingFile])).code === 0;
    if (await pollUntil(take, { timeoutMs })) continue;
    await detachLoopDevicesOn(folder);
    throw machineLacks(`${decoy.device} for itself`, 'run it while nothing else attaches loop devices');
  }
  return {
    missing: () => decoys.filter((decoy) => !isAttached(decoy)).map(({ device }) => device),
    remove: () => detachLoopDevicesOn(folder),
  };
}
