import { accessSync, constants, existsSync, readdirSync, readFileSync } from 'node:fs';
import { machineLacks, type Skip } from '../model/outcomes.js';
import { findProgram } from '../process/run-command.js';

export interface LoopDevice {
  device: string;
  backingFile: string;
}

/** Every loop device of the machine that is in use. */
export function attachedLoopDevices(): LoopDevice[] {
  if (!existsSync('/sys/block')) return [];
  return readdirSync('/sys/block')
    .filter((name) => name.startsWith('loop'))
    .flatMap((name) => {
      try {
        const file = readFileSync(`/sys/block/${name}/loop/backing_file`, 'utf8');
        return [{ device: `/dev/${name}`, backingFile: file.replace(/( \(deleted\))?\n$/, '') }];
      } catch {
        return [];
      }
    });
}

/** Why this process cannot set up loop devices, if it cannot. */
export function lacksLoopDevices(): Skip | undefined {
  if (!findProgram('losetup')) return machineLacks('losetup', 'install util-linux');
  try {
    accessSync('/dev/loop-control', constants.R_OK | constants.W_OK);
    return undefined;
  } catch {
    return machineLacks('the right to use loop devices', 'run as root (in Docker, with --privileged)');
  }
}
