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

/** Notes every loop device that is seen on a file in `folder` from now on, while it still has that name. */
export function trackLoopDevices(t, folder) {
  const uses = new Map();
  const ours = () => attachedLoopDevices().filter(({ backingFile }) => backingFile.startsWith(`${folder}/`));
  const look = () => {
    const before = new Map(ours().map(({ device }) => [device, useOf(device)]));
    for (const { device, backingFile } of ours())
      if (before.get(device) === useOf(device)) uses.set(`${device} ${before.get(device)}`, backingFile);
  };
  const timer = setInterval(look, 200);
  t.after(() => clearInterval(timer));
  const left = () =>
    attachedLoopDevices().flatMap(({ device }) => uses.get(`${device} ${useOf(device)}`) ?? []);
  return {
    /** These two give the backing files. */
    seen: () => [...uses.values()],
    left,
    /** The kernel takes a moment to end a namespace. Gives what is left at the deadline. */
    async leftInTheEnd() {
      look();
      await pollUntil(() => left().length === 0, { timeoutMs: 30_000 });
      return left();
    },
  };
}
