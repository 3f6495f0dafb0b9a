import { isIPv6 } from 'node:net';
import { runTool } from '../../harness/process/run-command.js';
import type { Host } from '../../harness/sandbox/host.js';

export interface LinkEnd {
  host: Host;
  device: string;
  /** With their prefix lengths, of either family. */
  addresses: readonly string[];
  /** Prefixes that are reached through the other end, such as `0.0.0.0/0` and `::/0`. */
  routes?: readonly string[];
  /** Prefixes whose every address is this host's own. */
  owns?: readonly string[];
}

/** The kernel takes up to a second to start a pair whose ends have the same index, so each end gets its own. */
let lastIndex = 1000;

const withoutLength = (prefix: string): string => prefix.split('/')[0]!;
const isV6 = (prefix: string): boolean => isIPv6(withoutLength(prefix));
const macOf = (index: number): string =>
  `02:00:${index.toString(16).padStart(8, '0').match(/../g)!.join(':')}`;

function configuration(
  { device, addresses, routes = [], owns = [] }: LinkEnd,
  far: LinkEnd,
  farMac: string,
): string[] {
  const neighbours = far.addresses.map(withoutLength);
  return [
    `link set ${device} up`,
    ...addresses.map((address) => `address add ${address} dev ${device}${isV6(address) ? ' nodad' : ''}`),
    // Fixed neighbours spare the first packet the wait for discovery.
    ...neighbours.map(
      (address) => `neighbour replace ${address} lladdr ${farMac} dev ${device} nud permanent`,
    ),
    ...routes.flatMap((prefix) => {
      const hop = neighbours.find((address) => isV6(address) === isV6(prefix));
      return hop ? `route replace ${prefix} via ${hop} dev ${device}` : [];
    }),
    ...owns.map((prefix) => `route replace local ${prefix} dev lo`),
  ];
}

/** Joins two hosts with a veth pair that carries packets at once. */
export async function wire(near: LinkEnd, far: LinkEnd): Promise<void> {
  const [nearIndex, farIndex] = [++lastIndex, ++lastIndex];
  const end = ({ device }: LinkEnd, index: number): string =>
    `name ${device} index ${index} address ${macOf(index)}`;
  await near.host.ip([
    `link add ${end(near, nearIndex)} type veth peer ${end(far, farIndex)} netns ${far.host.pid}`,
    ...configuration(near, far, macOf(farIndex)),
  ]);
  await far.host.ip(configuration(far, near, macOf(nearIndex)));
}

/** Sets switches below /proc/sys/net, which belong to the host's own network namespace. Those it lacks are left out. */
export async function setNetworkSwitches(host: Host, switches: Record<string, number>): Promise<void> {
  const script =
    'cd /proc/sys/net; while [ $# -gt 0 ]; do [ ! -e "$1" ] || echo "$2" > "$1" || exit; shift 2; done';
  await runTool(host.enter(['/bin/sh', '-c', script, 'sh', ...Object.entries(switches).flat().map(String)]));
}
