// What happens in a node's life: a new container, a reboot, a mount that dies, a backend that is out, an upgrade.
import { existsSync, realpathSync } from 'node:fs';
import { join } from 'node:path';
import {
  CannotRun,
  machineLacks,
  needsOption,
  notApplicable,
  UsageError,
  Violation,
  type Skip,
} from '../../../harness/model/outcomes.js';
import type { RunTools } from '../../../harness/model/suite.js';
import { nodeCommand } from '../../../harness/process/node-script.js';
import { runTool } from '../../../harness/process/run-command.js';
import { openCopyOnWriteView } from '../../../harness/sandbox/copy-on-write.js';
import {
  attachedLoopDevices,
  detachLoopDevicesOn,
  loopDevicesOn,
  type LoopDevice,
} from '../../../harness/sandbox/loop-devices.js';
import { isWithin, type MountEntry } from '../../../harness/sandbox/mount-table.js';
import { sandboxDevices } from '../../../harness/sandbox/sandbox-devices.js';
import { once } from '../../../harness/support/pool.js';
import { quoteCommand, splitCommand } from '../../../harness/support/shell-words.js';
import { deadMountCommand } from '../../../testbed/dead-mount.js';
import { SupervisedProcess } from '../../../testbed/process.js';
import { dropMounts, renumberLoopDevices, type Decoys } from '../../../testbed/reboot.js';
import type { BaseContext } from '../base-context.js';
import type { DriverProcess } from '../client/driver-process.js';
import { settleUp } from '../client/settle-up.js';
import type { CsiSettings } from '../options.js';
import { KUBELET_FOLDER } from './kubelet-folder.js';
import { mountsWithin, unmountAll } from './mounts.js';

const FAILING_MOUNT = new URL('../../../fakes/failing-mount/main.js', import.meta.url);

function existingFolder(folder: string): string {
  if (!existsSync(folder)) throw new UsageError(`with --fresh-root, ${folder} has to exist`);
  return realpathSync(folder);
}

const keptBy = ({ keep = [] }: CsiSettings): string[] => keep.map((folder) => realpathSync(folder));

/** The devices on files in these folders, but for those that were there before. */
async function newDevicesIn(folders: string[], earlier: LoopDevice[]): Promise<LoopDevice[]> {
  const found = (await Promise.all(folders.map((folder) => loopDevicesOn(folder)))).flat();
  return found.filter(({ device }) => !earlier.some((old) => old.device === device));
}

/** Only the workspace, the kubelet's folders, the paths that the user chose and each `--keep` last. */
export async function giveFreshRoots(
  settings: CsiSettings,
  run: RunTools,
  driver: DriverProcess,
  hasKubeletFolder: boolean,
): Promise<void> {
  const { sandbox, workspace } = run;
  if (typeof sandbox !== 'string') throw sandbox;
  const { mountDir, stagingDir, noDataPath, profile } = settings;
  if (!hasKubeletFolder && mountDir === undefined && !noDataPath && profile !== 'sanity')
    throw new CannotRun(
      '--fresh-root needs --mount-dir here, since the sandbox has no /var/lib/kubelet of its own',
    );
  const chosen = [...new Set([mountDir, stagingDir])].flatMap((folder) =>
    folder ? existingFolder(folder) : [],
  );
  // The driver's mounts there have to show outside its container.
  for (const folder of chosen)
    await runTool(['sh', '-ec', 'mount --rbind "$1" "$1"; mount --make-shared "$1"', 'sh', folder]);
  const kept = [...(hasKubeletFolder ? [KUBELET_FOLDER] : []), ...chosen, ...keptBy(settings)];
  const earlier = attachedLoopDevices();
  driver.freshView = () => openCopyOnWriteView(workspace, sandbox, kept);
  driver.afterViews = async () => {
    for (const folder of keptBy(settings))
      for (const { device } of await newDevicesIn([folder], earlier))
        await detachLoopDevicesOn(folder, device);
  };
}

/** We change mounts behind a driver's back only in namespaces of our own. */
export function whyNotSandboxed({ sandbox }: RunTools): Skip | undefined {
  if (typeof sandbox === 'string') return undefined;
  return sandbox.reason === 'machine'
    ? sandbox
    : needsOption('a driver that kubeproof launches in its sandbox');
}

export async function loseMounts({ step, node }: BaseContext, paths: (string | undefined)[]): Promise<void> {
  for (const path of paths.filter((one) => one !== undefined)) {
    step({ action: 'unmount', input: path });
    await unmountAll(node.files, path);
    if ((await mountsWithin(node.files, path)).length > 0) throw new CannotRun(`cannot unmount ${path}`);
  }
}

/** What FUSE answers without its process, NFS without its export, and a file system without its disk. */
export type DeadMountError = 'ENOTCONN' | 'ESTALE' | 'EIO';

/** Puts a dead mount in the place of each mount at or below these folders. Gives those places. */
export async function killMounts(
  t: BaseContext,
  folders: (string | undefined)[],
  error: DeadMountError = 'ENOTCONN',
): Promise<string[]> {
  const { files } = t.node;
  const killed: string[] = [];
  for (const folder of folders.filter((one) => one !== undefined)) {
    const [path] = await mountsWithin(files, folder);
    if (path === undefined) continue;
    await (error === 'ENOTCONN' ? disconnectMount(t, path) : breakMount(t, path, error));
    killed.push(path);
  }
  return killed;
}

async function disconnectMount(t: BaseContext, path: string): Promise<void> {
  await loseMounts(t, [path]);
  t.step({ action: 'put a mount whose server has died at', input: path });
  await t.node.files.run(deadMountCommand(path)).catch(() => {
    throw machineLacks('a mount that can make a FUSE mount', 'install util-linux, and run as root');
  });
}

/** Puts a mount that fails in this way in the place of the one at a path. Killing what this gives leaves a dead mount. */
export async function breakMount(
  t: BaseContext,
  path: string,
  symptom: 'ESTALE' | 'EIO' | 'hang',
): Promise<SupervisedProcess> {
  await loseMounts(t, [path]);
  t.step({
    action: `put a mount that ${symptom === 'hang' ? 'hangs' : `answers ${symptom}`} at`,
    input: path,
  });
  const server = new SupervisedProcess('the failing mount', t);
  await server.launch(nodeCommand(FAILING_MOUNT, path, symptom));
  await server.ready(() => server.log.tail().includes('mounted'), {
    timeoutMs: t.shared.run.timeoutMs,
    late: 'was not made in time',
  });
  return server;
}

/** Runs `work` on the release of `--upgrade-from`, with an empty `{dir}`. The driver under test then takes over. */
export async function onEarlierRelease<Outcome>(
  t: BaseContext,
  work: () => Promise<Outcome>,
): Promise<Outcome> {
  const { supervisor, audit, room, settings } = t.shared;
  const driver = supervisor.driver.process!;
  await settleUp(t.shared);
  t.step({ action: 'start the earlier release' });
  const crashes = supervisor.crashes.length;
  try {
    await supervisor.takeDown(async () => {
      audit.isPaused = true;
      driver.abandonState();
      room.forgetAttachments();
      driver.command = splitCommand(settings.upgradeFrom!);
      const failure = await supervisor.driver.restart();
      if (failure) throw new CannotRun(`--upgrade-from: ${failure.message}`, failure.log);
    });
    return await work();
  } catch (error) {
    if (!(error instanceof Violation)) throw error;
    throw needsOption(`an earlier release that works by itself (--upgrade-from): ${error.message}`);
  } finally {
    // The earlier release's faults are not the target's.
    await supervisor.takeDown(async () => {
      supervisor.crashes.length = crashes;
      audit.isPaused = false;
      driver.command = settings.command;
    });
    await t.csi.restartDriver();
  }
}

/**
 * Ends the driver's processes, its mounts and the run's loop devices, and starts it again. Folders stay.
 * The decoys that it gives have to be removed once the scenario's volumes are gone.
 */
export async function reboot(t: BaseContext, defer: BaseContext['defer']): Promise<Decoys> {
  const { supervisor, run, atBoot, settings } = t.shared;
  const driver = supervisor.driver.process!;
  await settleUp(t.shared);
  t.step({
    action: 'reboot: end all processes and mounts, and give each loop device number to another volume',
  });
  // A driver may keep its volumes in memory file systems, which then stand for its disks.
  const isDisk = ({ fsType, root, target }: MountEntry): boolean =>
    fsType === 'tmpfs' && root === '/' && isWithin(driver.stateFolder, target);
  const stays = (mount: MountEntry): boolean =>
    isDisk(mount) || isWithin(join(run.workspace, 'view'), mount.target);
  let decoys!: Decoys;
  try {
    await supervisor.takeDown(async () => {
      await driver.killStrays();
      // A device that was opened through a mount can no longer be told once that mount is gone.
      const devices =
        run.sandbox === 'root'
          ? [
              ...(await loopDevicesOn(run.workspace)),
              ...(await newDevicesIn(keptBy(settings), atBoot.devices)),
              ...(await sandboxDevices(run.workspace, atBoot.devices)),
            ]
          : [];
      await dropMounts(atBoot.mounts, stays);
      const unique = [...new Map(devices.map((loop) => [loop.device, loop])).values()];
      decoys = await renumberLoopDevices(unique, run.workspace, run.timeoutMs);
      defer(() => decoys.remove());
    });
  } finally {
    await t.csi.restartDriver();
  }
  return decoys;
}

/** Not a gap in the verdict, since many drivers have no backend that could be out. */
export const whyNoOutage = ({ breakBackend }: CsiSettings): Skip | undefined =>
  breakBackend ? undefined : notApplicable('an outage needs --break-backend and --mend-backend');

/** Runs `work` while the backend is broken. It may mend the backend early, and otherwise that is done after it. */
export async function duringOutage<Outcome>(
  t: BaseContext,
  work: (mend: () => Promise<void>) => Promise<Outcome>,
): Promise<Outcome> {
  const { run, settings, supervisor } = t.shared;
  const dir = quoteCommand([supervisor.driver.process?.stateFolder ?? '{dir}']);
  const [breaks, mends] = [settings.breakBackend!, settings.mendBackend!].map((script) =>
    script.replaceAll('{dir}', () => dir),
  ) as [string, string];
  const mend = once(() => {
    t.step({ action: 'mend the backend' });
    return run.outage({ mend: mends });
  });
  // No spare volume can be deleted to make room meanwhile.
  await settleUp(t.shared);
  t.step({ action: 'break the backend' });
  try {
    await run.outage({ breaks, mend: mends });
    return await work(mend);
  } finally {
    await mend();
  }
}
