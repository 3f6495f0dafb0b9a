import { readFileSync } from 'node:fs';
import { machineLacks, type Skip } from '../model/outcomes.js';
import type { SandboxRequest } from '../model/suite.js';
import { describeOutcome, findProgram, runCommand } from '../process/run-command.js';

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
    const trial = await runCommand([...prefix, 'true']);
    if (trial.code === 0) return { kind, prefix };
    refusal = describeOutcome(trial);
  }
  return machineLacks(`namespaces (unshare ${refusal})`, remedy());
}
