import { readFileSync } from 'node:fs';
import { basename } from 'node:path';
import { attachedLoopDevices, lacksLoopDevices } from '../../dist/harness/sandbox/loop-devices.js';
import { pollUntil } from '../../dist/harness/support/wait.js';
import { withoutRoot } from './cli.js';

export const withoutLoopDevices = withoutRoot || (lacksLoopDevices()?.message ?? false);

/** It changes with each use of a device, so it tells our use from the next one of another test. */
const useOf = (device) => readFileSync(`/sys/block/${basename(device)}/diskseq`, 'utf8');

/** Notes the present use of the devices. The function that it returns waits until all of them have ended. */
export function allReleased(devices) {
  const uses = new Map(devices.map((device) => [device, useOf(device)]));
  const goesOn = ({ device }) => uses.has(device) && uses.get(device) === useOf(device);
  return () => pollUntil(() => !attachedLoopDevices().some(goesOn), { timeoutMs: 30_000 });
}
