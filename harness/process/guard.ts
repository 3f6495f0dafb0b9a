import { spawnGroup } from './launch.js';

/** Has `command` run if this process dies before it calls what this gives. */
export async function runIfKilled(command: string[]): Promise<() => void> {
  const guard = await spawnGroup(
    ['/bin/sh', '-c', 'read -r _; exec "$@"', 'kubeproof-guard', ...command],
    ['pipe', 'ignore', 'ignore'],
  );
  return () => void guard.kill();
}
