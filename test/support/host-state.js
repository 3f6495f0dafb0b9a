import { spawnSync } from 'node:child_process';
import { existsSync, readdirSync, readFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { findProgram } from '../../dist/harness/process/run-command.js';
import { isWithin, readMountTable } from '../../dist/harness/sandbox/mount-table.js';

const SETTINGS = [
  ...[
    'vm/overcommit_memory',
    'vm/panic_on_oom',
    'kernel/panic',
    'kernel/panic_on_oops',
    'kernel/keys/root_maxkeys',
    'kernel/keys/root_maxbytes',
    'net/ipv4/ip_forward',
    'net/ipv4/conf/all/route_localnet',
    'net/ipv6/conf/all/forwarding',
    'net/ipv6/conf/all/disable_ipv6',
    'net/netfilter/nf_conntrack_max',
    'net/netfilter/nf_conntrack_tcp_timeout_established',
    'net/netfilter/nf_conntrack_tcp_timeout_close_wait',
  ].map((name) => `/proc/sys/${name}`),
  '/sys/module/nf_conntrack/parameters/hashsize',
];

/** Without counters. An ordinary user can neither read nor change the rules, and gets nothing. */
function rules(name, ...args) {
  const program = findProgram(name);
  const { stdout } = program ? spawnSync(program, args, { encoding: 'utf8' }) : { stdout: '' };
  return stdout;
}

function readIfAllowed(file) {
  try {
    return readFileSync(file, 'utf8');
  } catch (error) {
    return error.code;
  }
}

/**
 * What a kubelet or a kube-proxy would change on this machine. Other tests run meanwhile, so mounts in temporary
 * folders are left out: one in a run's own workspace would keep that from being removed, and show so.
 */
export function hostState() {
  const mounts = readMountTable().filter(
    ({ target }) => !['/tmp', tmpdir()].some((folder) => isWithin(folder, target)),
  );
  const hierarchies = mounts.filter(
    ({ fsType, target }) => fsType.startsWith('cgroup') && existsSync(target),
  );
  return {
    settings: SETTINGS.map((file) => `${file} ${readIfAllowed(file)}`),
    rules: [
      rules('nft', '--stateless', 'list', 'ruleset'),
      rules('iptables', '-S'),
      rules('iptables', '-t', 'nat', '-S'),
    ],
    cgroups: hierarchies.flatMap(({ target }) => readdirSync(target).filter((name) => /kube|pod/.test(name))),
    mounts: mounts.map(({ target, options }) => `${target} ${options.join()}`),
    folders: ['/var/lib/kubelet', '/var/lib/dockershim', '/var/log/pods', '/var/log/containers'].filter(
      existsSync,
    ),
  };
}
