import { existsSync, readdirSync, readFileSync } from 'node:fs';
import { readMountTable } from '../../dist/harness/sandbox/mount-table.js';

const SYSCTLS = [
  'vm/overcommit_memory',
  'vm/panic_on_oom',
  'kernel/panic',
  'kernel/panic_on_oops',
  'kernel/keys/root_maxkeys',
  'kernel/keys/root_maxbytes',
].map((name) => `/proc/sys/${name}`);

/** What a kubelet would change on this machine. Mounts in the folders of other tests are left out. */
export function hostState() {
  const mounts = readMountTable();
  const hierarchies = mounts.filter(
    ({ fsType, target }) => fsType.startsWith('cgroup') && existsSync(target),
  );
  return {
    sysctls: SYSCTLS.filter(existsSync).map((file) => `${file} ${readFileSync(file, 'utf8')}`),
    cgroups: hierarchies.map(({ target }) => `${target}: ${readdirSync(target).join(' ')}`),
    mounts: mounts
      .filter(({ target }) => target.includes('/kubelet') || !/\/(kubeproof|kp-test)-/.test(target))
      .map(({ target, options }) => `${target} ${options.join()}`),
    folders: ['/var/lib/kubelet', '/var/lib/dockershim', '/var/log/pods', '/var/log/containers'].filter(
      existsSync,
    ),
  };
}
