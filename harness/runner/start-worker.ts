import { CannotRun, machineLacks, messageOf, Skip } from '../model/outcomes.js';
import type { SandboxRequest } from '../model/suite.js';
import { runIfKilled } from '../process/guard.js';
import { describeExit, spawnGroup } from '../process/launch.js';
import { nodeCommand, withheldVariables } from '../process/node-script.js';
import { findProgram, pathWithSystemTools } from '../process/run-command.js';
import { findSandbox, type Sandbox } from '../sandbox/namespaces.js';
import { WORKER_MARK } from '../sandbox/strays.js';
import type { FromWorker, Job, ToWorker } from './job.js';
import { Outages } from './outage.js';
import { suiteFiles } from './suite-files.js';

/** `soft` asks for clean-up. `hard` gives up on it. */
export interface Interruption {
  soft: AbortSignal;
  hard: AbortSignal;
}

const sandboxes = new Map<string, Promise<Sandbox | Skip>>();

async function sandboxFor({ network }: SandboxRequest): Promise<Sandbox | Skip> {
  if (!sandboxes.has(network)) sandboxes.set(network, findSandbox(network));
  const sandbox = await sandboxes.get(network)!;
  const needsIp = network === 'private' && !(sandbox instanceof Skip) && !findProgram('ip');
  return needsIp ? machineLacks('the ip command', 'install iproute2') : sandbox;
}

export interface Placement {
  prefix: string[];
  sandbox: Job['sandbox'];
}

/** Where a worker will run, given what its suite asks for and what the machine allows. */
export async function placeWorker(request: SandboxRequest | undefined): Promise<Placement> {
  if (!request) return { prefix: [], sandbox: undefined };
  const found = await sandboxFor(request);
  if (found instanceof Skip)
    return { prefix: [], sandbox: { lacks: found.message, required: request.required } };
  return {
    prefix: found.prefix,
    sandbox: { kind: found.kind, privateNetwork: request.network === 'private' },
  };
}

/** The variables and the folder that a worker passes on to all that it launches. */
export interface WorkerPlace {
  env?: Record<string, string>;
  cwd?: string;
}

/** Has the workspace released if this process dies before it calls what this gives. */
export const guardWorkspace = (workspace: string): Promise<() => void> =>
  runIfKilled(nodeCommand(new URL('./reaper.js', import.meta.url), workspace));

/** Runs a job in a worker, and returns when the worker and its namespaces are gone. */
export async function runInWorker(
  job: Job,
  prefix: string[],
  { soft, hard }: Interruption,
  onMessage: (message: FromWorker) => void,
  { env, cwd }: WorkerPlace = {},
): Promise<void> {
  const { worker: program, module } = suiteFiles(job.module);
  const command = [...prefix, ...nodeCommand(program)];
  const worker = await spawnGroup(command, ['inherit', 'ignore', 'pipe', 'ipc'], {
    env: { PATH: pathWithSystemTools(), [WORKER_MARK]: job.workspace },
    cwd,
  });
  const { child } = worker;
  worker.log.follow(child.stderr!);
  const send = (message: ToWorker): void => void child.send(message, () => {});
  const interrupt = (): void => send({ type: 'interrupt' });
  const giveUp = (): void => void worker.stop();
  const outages = new Outages(job.workspace);
  let done = false;
  child.on('message', (message: FromWorker) => {
    if (message.type === 'done') done = true;
    else if (message.type !== 'outage') onMessage(message);
    else
      void outages
        .handle(message.request)
        .catch(messageOf)
        .then((failure) => send({ type: 'outage-done', failure }));
  });
  send({ type: 'job', job: { ...job, module }, env: { ...withheldVariables(), ...env } });
  if (soft.aborted) interrupt();
  soft.addEventListener('abort', interrupt);
  hard.addEventListener('abort', giveUp);
  const exit = await worker.exited;
  await worker.kill();
  soft.removeEventListener('abort', interrupt);
  hard.removeEventListener('abort', giveUp);
  const unmended = await outages.close();
  if (unmended) throw new CannotRun(unmended);
  if (!done && !soft.aborted)
    throw new CannotRun(`kubeproof's worker ${describeExit(exit)}`, worker.log.tail());
}
