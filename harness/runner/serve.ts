// What a worker does: it takes one job from the command, runs it, and ends all that it started.
import { setMaxListeners } from 'node:events';
import { CannotRun } from '../model/outcomes.js';
import type { OutageRequest } from '../model/suite.js';
import { killAllLaunched } from '../process/launch.js';
import { attachedLoopDevices, type LoopDevice } from '../sandbox/loop-devices.js';
import { detachSandboxDevices } from '../sandbox/sandbox-devices.js';
import { WORKER_MARK } from '../sandbox/strays.js';
import { ORPHAN_GRACE_MS } from '../sandbox/workspace.js';
import type { FromWorker, Job, ToWorker } from './job.js';
import { problemOf } from './problem.js';
import { runJob } from './run-job.js';

const interruption = new AbortController();
setMaxListeners(0, interruption.signal);
let current: Job | undefined;
/** In a sandbox as root, the loop devices that were there before. */
let earlierDevices: LoopDevice[] | undefined;
let ending = false;

function send(message: FromWorker, then: () => void = () => {}): void {
  if (process.connected) process.send?.(message, undefined, {}, then);
  else then();
}

const outagesUnderWay: ((failure?: string) => void)[] = [];

async function outage(request: OutageRequest): Promise<void> {
  // If the command has died, its guard has mended the backend.
  if (!process.connected) return;
  const done = new Promise<string | undefined>((resolve) => outagesUnderWay.push(resolve));
  send({ type: 'outage', request });
  const failure = await done;
  if (failure) throw new CannotRun(failure);
}

async function end(): Promise<void> {
  if (ending) return;
  ending = true;
  await killAllLaunched();
  const leftovers = earlierDevices && (await detachSandboxDevices(current!.workspace, earlierDevices));
  if (leftovers?.length) send({ type: 'description', description: { leftovers } });
  send({ type: 'done' }, () => process.exit(0));
}

function windUp(): void {
  interruption.abort();
  for (const resume of outagesUnderWay.splice(0)) resume();
  setTimeout(() => void end(), current ? ORPHAN_GRACE_MS : 0);
}

/** Makes this process a worker. */
export function serve(): void {
  // What it starts for the user, such as a command that mends a backend, may be meant to last.
  delete process.env[WORKER_MARK];
  process.on('message', (message: ToWorker) => {
    if (message.type === 'interrupt') return interruption.abort();
    if (message.type === 'outage-done') return outagesUnderWay.shift()?.(message.failure);
    Object.assign(process.env, message.env);
    current = message.job;
    if (current.sandbox && 'kind' in current.sandbox && current.sandbox.kind === 'root')
      earlierDevices = attachedLoopDevices();
    void runJob(current, send, interruption.signal, outage).then(end);
  });
  process.on('disconnect', windUp);
  process.on('SIGINT', () => interruption.abort());
  process.on('SIGTERM', () => void end());
  process.on('uncaughtException', (error) => {
    send({ type: 'problem', problem: problemOf(error) });
    windUp();
  });
  // Nobody reads our standard error once the command is gone.
  process.stderr.on('error', () => {});
}
