// The process in which scenarios run, inside the sandbox if there is one. It has a session of its own, so
// it outlives a killed command for just long enough to clean up.
import { setMaxListeners } from 'node:events';
import { killAllLaunched } from '../process/launch.js';
import { releaseWorkspace } from '../sandbox/workspace.js';
import type { FromWorker, Job, ToWorker } from './job.js';
import { problemOf } from './problem.js';
import { runJob } from './run-job.js';

/** How long clean-up may take once nobody waits for it. */
const ORPHAN_GRACE_MS = 3000;

const interruption = new AbortController();
setMaxListeners(0, interruption.signal);
let current: Job | undefined;
let ending = false;

function send(message: FromWorker, then: () => void = () => {}): void {
  if (process.connected) process.send?.(message, undefined, {}, then);
  else then();
}

async function end(): Promise<void> {
  if (ending) return;
  ending = true;
  await killAllLaunched();
  // The command removes the workspace when the namespaces are gone, unless it was killed.
  if (current && !process.connected) await releaseWorkspace(current.workspace);
  send({ type: 'done' }, () => process.exit(0));
}

function windUp(): void {
  interruption.abort();
  setTimeout(() => void end(), current ? ORPHAN_GRACE_MS : 0);
}

process.on('message', (message: ToWorker) => {
  if (message.type === 'interrupt') return interruption.abort();
  Object.assign(process.env, message.env);
  current = message.job;
  void runJob(current, send, interruption.signal).then(end);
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
