import { readFileSync } from 'node:fs';
import { machineLacks, type Skip } from '../model/outcomes.js';
import type { SandboxRequest } from '../model/suite.js';
import { spawnGroup } from '../process/launch.js';
import { describeOutcome, findProgram } from '../process/run-command.js';
import { within } from '../support/wait.js';

const TRIAL_MS = 30_000;

export interface Sandbox {
  kind: 'root' | 'user';
  /** Put it before a command to run that command inside. */
  prefix: string[];
}

/** The shell stays as process 1, because it reaps orphans and Node does not. */
const INIT = ['/bin/sh', '-c', '"$@"; exit $?', 'kubeproof-init'];

function remedy(): string {
  try {
    if (readFileSync('/proc/sys/kernel/apparmor_restrict_unprivileged_userns', 'utf8').startsWith('1')) {
      return 'run as root, or run `sysctl kernel.apparmor_restrict_unprivileged_userns=0`';
    }
  } catch {
    // Only Ubuntu's kernels have that switch.
  }
  return 'allow user namespaces, or run as root (in Docker, with --privileged)';
}

/** Finds the namespaces that this user can have, by trying them. */
export async function findSandbox(network: SandboxRequest['network']): Promise<Sandbox | Skip> {
  if (process.platform !== 'linux') return machineLacks('Linux namespaces', 'run on Linux, or in a Linux VM');
  const unshare = findProgram('unshare');
  if (!unshare) return machineLacks('unshare', 'install util-linux');
  const flags = ['--mount', '--pid', '--ipc', '--fork', '--kill-child', '--mount-proc'];
  if (network === 'private') flags.push('--net', '--uts');
  let refusal = '';
  for (const kind of process.getuid?.() === 0 ? (['root', 'user'] as const) : (['user'] as const)) {
    const prefix = [
      unshare,
      ...(kind === 'user' ? ['--user', '--map-root-user'] : []),
      ...flags,
      '--',
      ...INIT,
    ];
    // It is started as the worker will be. For most runs, the command then never loads execa.
    const trial = await spawnGroup([...prefix, 'true'], ['ignore', 'ignore', 'pipe']);
    trial.log.follow(trial.child.stderr!);
    await within(trial.exited, { timeoutMs: TRIAL_MS });
    const exit = await trial.kill();
    if (exit.code === 0) return { kind, prefix };
    refusal = describeOutcome({ ...exit, stdout: '', stderr: trial.log.tail().join('\n') });
  }
  return machineLacks(`namespaces (unshare ${refusal})`, remedy());
}
