import { join } from 'node:path';
import { runTool } from '../../../harness/process/run-command.js';

/**
 * Only /proc/sys/net belongs to a network namespace. The rest of /proc/sys, and conntrack's size under
 * /sys/module, are the machine's. Without `bind`, a remount would reach the machine too.
 */
const READ_ONLY_KERNEL_SETTINGS = `
mount -n --bind /proc/sys /proc/sys
mount -n --bind /proc/sys/net /proc/sys/net
mount -n -o remount,bind,ro /proc/sys
[ -d /sys/module ] || exit 0
mount -n --bind /sys/module /sys/module
mount -n -o remount,bind,ro /sys/module`;

/** Call it in the sandbox, before any host is made: each starts with a copy of these mounts. */
export async function shieldMachine(workspace: string): Promise<void> {
  await runTool(['/bin/sh', '-ec', READ_ONLY_KERNEL_SETTINGS]);
  // The legacy iptables would lock a file of the machine's, which only root may open.
  process.env.XTABLES_LOCKFILE = join(workspace, 'xtables.lock');
}
