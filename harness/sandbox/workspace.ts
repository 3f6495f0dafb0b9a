// A workspace is the one folder in which a run leaves anything. Mounts and loop devices are traced back to it.
import {
  lstatSync,
  mkdtempSync,
  readdirSync,
  readFileSync,
  readlinkSync,
  realpathSync,
  writeFileSync,
} from 'node:fs';
import { chmod, lstat, readdir, rm } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { basename, join } from 'node:path';
import { describeFileError } from '../input/text-file.js';
import { CannotRun, errnoOf, messageOf } from '../model/outcomes.js';
import { findProgram, runCommand } from '../process/run-command.js';
import { orUndefined } from '../support/or-undefined.js';
import { pollUntil } from '../support/wait.js';
import { detachLoopDevicesOn } from './loop-devices.js';
import { isWithin, readMountTable } from './mount-table.js';
import { killMarked, markedProcesses, TARGET_MARK, WORKER_MARK } from './strays.js';

const PREFIX = 'kubeproof-';
const OWNER_FILE = '.kubeproof-owner';
const HUSK_MS = 1000;

/** How long a worker may clean up once nobody waits for it. */
export const ORPHAN_GRACE_MS = 3000;

/** Socket paths end at 107 bytes, and a workspace has to leave room for them. */
const LONGEST_PARENT = 30;

/** A process ID means something only within its namespace. */
const pidNamespace = (): string => orUndefined(() => readlinkSync('/proc/self/ns/pid')) ?? '';

function defaultParent(): string {
  return Buffer.byteLength(tmpdir()) > LONGEST_PARENT ? '/tmp' : tmpdir();
}

export function createWorkspace(parent = defaultParent()): string {
  try {
    const folder = realpathSync(mkdtempSync(join(parent, PREFIX)));
    writeFileSync(join(folder, OWNER_FILE), `${process.pid} ${pidNamespace()}`);
    return folder;
  } catch (error) {
    throw new CannotRun(`cannot make a working folder in ${parent}: ${describeFileError(error)}`);
  }
}

const mountsWithin = (folder: string): string[] =>
  readMountTable()
    .map(({ target }) => target)
    .filter((target) => isWithin(folder, target));

/** Detaches every mount at or below `folder`. Returns those that stay. */
export async function unmountWithin(folder: string): Promise<string[]> {
  const umount = findProgram('umount');
  let before = Infinity;
  let targets = mountsWithin(folder);
  // A mount can hide another, which only the next round reaches.
  while (umount && targets.length > 0 && targets.length < before) {
    await runCommand([umount, '--lazy', '--no-canonicalize', '--', ...targets.toReversed()]);
    before = targets.length;
    targets = mountsWithin(folder);
  }
  return targets;
}

async function makeWritable(folder: string): Promise<void> {
  if (!(await lstat(folder)).isDirectory()) return;
  await chmod(folder, 0o700);
  for (const name of await readdir(folder)) await makeWritable(join(folder, name));
}

async function removeTree(folder: string): Promise<void> {
  try {
    await rm(folder, { recursive: true, force: true, maxRetries: 3 });
  } catch (error) {
    if (errnoOf(error) !== 'EACCES') throw error;
    await makeWritable(folder);
    await rm(folder, { recursive: true, force: true });
  }
}

/** Removes a workspace, but never through a mount. Returns what had to stay. */
export async function releaseWorkspace(folder: string): Promise<string[]> {
  const left = (await unmountWithin(folder)).map((target) => `the mount at ${target}`);
  // Once the sandbox has ended, the kernel names a deleted file from its mount on. A workspace's name is unique.
  const parts = basename(folder).startsWith(PREFIX) ? folder.split('/').slice(1) : [folder.slice(1)];
  for (const ending of parts.map((_, index) => `/${parts.slice(index).join('/')}`))
    left.push(...(await detachLoopDevicesOn(ending)).map((device) => `the loop device ${device}`));

  if (left.length > 0) return [...left, `the folder ${folder}`];
  try {
    // The owner's file goes last, so that a kill meanwhile leaves a folder which can be found.
    const names = (orUndefined(() => readdirSync(folder)) ?? []).filter((name) => name !== OWNER_FILE);
    await Promise.all(names.map((name) => removeTree(join(folder, name))));
    await removeTree(folder);
    return [];
  } catch (error) {
    return [`the folder ${folder} (${messageOf(error)})`];
  }
}

/** Releases what a killed run left, once its worker has had its time to clean up. */
export async function releaseAbandoned(folder: string): Promise<string[]> {
  const isWorkerGone = (): boolean => markedProcesses([WORKER_MARK], folder).length === 0;
  await pollUntil(isWorkerGone, { timeoutMs: ORPHAN_GRACE_MS + 1000, fastestMs: 20 });
  const processes = await killMarked([WORKER_MARK, TARGET_MARK], folder);
  return [...processes.map((pid) => `the process ${pid}`), ...(await releaseWorkspace(folder))];
}

/** Whether the run that made it still goes on. One in another PID namespace is taken to. Nothing, if it has no owner. */
export function isInUse(folder: string): boolean | undefined {
  try {
    const [pid, namespace] = readFileSync(join(folder, OWNER_FILE), 'utf8').split(' ');
    return namespace !== pidNamespace() || process.kill(Number(pid), 0);
  } catch (error) {
    return errnoOf(error) === 'ESRCH' ? false : undefined;
  }
}

function isAbandoned(folder: string): boolean {
  const stats = orUndefined(() => lstatSync(folder));
  if (!stats?.isDirectory() || stats.uid !== process.getuid?.()) return false;
  // The owner's file comes a moment after the folder, and goes a moment before it.
  const isHusk =
    /^kubeproof-\w{6}$/.test(basename(folder)) &&
    Date.now() - stats.mtimeMs > HUSK_MS &&
    orUndefined(() => readdirSync(folder))?.length === 0;
  return isHusk || isInUse(folder) === false;
}

/** This user's workspaces whose run was killed before it could remove them. */
export function abandonedWorkspaces(parent = defaultParent()): string[] {
  try {
    return readdirSync(parent)
      .filter((name) => name.startsWith(PREFIX))
      .map((name) => join(realpathSync(parent), name))
      .filter(isAbandoned);
  } catch {
    return [];
  }
}
