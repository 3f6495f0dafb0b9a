// Builds a network of any shape from network namespaces. It works only inside a sandbox.
import { existsSync } from 'node:fs';
import { familyOf, ofFamily, withoutLength } from '../harness/address.js';
import type { RunTools } from '../harness/model/suite.js';
import { runTool } from '../harness/process/run-command.js';
import { Host } from '../harness/sandbox/host.js';

export interface HostSpec {
  /** One that exists already. Without it, the network makes its own. */
  host?: Host;
  /** Its switches below /proc/sys/net. Those that the kernel lacks are left out. */
  sysctls?: Record<string, number>;
}

export interface LinkEnd<Name extends string> {
  host: Name;
  device: string;
  /** With their prefix lengths, of either family. */
  addresses: readonly string[];
  /** Prefixes that are reached through the other end, such as `0.0.0.0/0` and `::/0`. */
  routes?: readonly string[];
  /** The first of each family is the source address of those routes. */
  sendsFrom?: readonly string[];
  /** Prefixes whose every address is this host's own. */
  owns?: readonly string[];
}

export interface NetworkSpec<Name extends string> {
  hosts: Record<Name, HostSpec>;
  /** A first end with no host is in the sandbox's own network. */
  links: [Omit<LinkEnd<Name>, 'host'> & { host?: Name }, LinkEnd<Name>][];
}

export const FORWARDING = { 'ipv4/ip_forward': 1, 'ipv6/conf/all/forwarding': 1 };

const SET_SYSCTLS =
  'cd /proc/sys/net; while [ $# -gt 0 ]; do [ ! -e "$1" ] || echo "$2" > "$1" || exit; shift 2; done';

export const kernelHasIPv6 = (): boolean => existsSync('/proc/sys/net/ipv6');

const usable = (prefixes: readonly string[] = []): readonly string[] =>
  kernelHasIPv6() ? prefixes : ofFamily('IPv4', prefixes);

/** The kernel takes up to a second to start a pair whose ends have the same index, so each end gets its own. */
let lastIndex = 1000;

const macOf = (index: number): string =>
  `02:00:${index.toString(16).padStart(8, '0').match(/../g)!.join(':')}`;

type Wiring = Omit<LinkEnd<string>, 'host'>;

export const ipInSandbox = (lines: readonly string[]): Promise<unknown> =>
  runTool(['ip', '-batch', '-'], { input: `${lines.join('\n')}\n` });

function configuration(end: Wiring, far: Wiring, farIndex: number): string[] {
  const { device, addresses, routes = [], sendsFrom, owns } = end;
  const neighbours = usable(far.addresses).map(withoutLength);
  return [
    `link set ${device} up`,
    ...usable(addresses).map(
      (address) => `address add ${address} dev ${device}${familyOf(address) === 'IPv6' ? ' nodad' : ''}`,
    ),
    // Fixed neighbours spare the first packet the wait for discovery.
    ...neighbours.map(
      (ip) => `neighbour replace ${ip} lladdr ${macOf(farIndex)} dev ${device} nud permanent`,
    ),
    ...routes.flatMap((prefix) => {
      const [hop, source] = [neighbours, sendsFrom].map((ips) => ofFamily(familyOf(prefix), ips)[0]);
      return hop ? `route replace ${prefix} via ${hop} dev ${device}${source ? ` src ${source}` : ''}` : [];
    }),
    ...usable(owns).map((prefix) => `route replace local ${prefix} dev lo`),
  ];
}

/** Each link is a veth pair that carries packets at once. On a kernel without IPv6, that family is left out. */
export async function buildNetwork<Name extends string>(
  spec: NetworkSpec<Name>,
  { defer }: Pick<RunTools, 'defer'>,
): Promise<Record<Name, Host>> {
  const hosts = {} as Record<Name, Host>;
  for (const name of Object.keys(spec.hosts) as Name[]) {
    const { host: given, sysctls } = spec.hosts[name];
    const host = (hosts[name] = given ?? (await Host.create()));
    if (!given) defer(() => host.close());
    if (sysctls)
      await host.sh([['/bin/sh', '-c', SET_SYSCTLS, 'sh', ...Object.entries(sysctls).flat().map(String)]]);
  }
  const link = async ([near, far]: NetworkSpec<Name>['links'][number]): Promise<void> => {
    const [nearIndex, farIndex] = [++lastIndex, ++lastIndex];
    const end = ({ device }: Wiring, index: number): string =>
      `name ${device} index ${index} address ${macOf(index)}`;
    const lines = [
      `link add ${end(near, nearIndex)} type veth peer ${end(far, farIndex)} netns ${hosts[far.host].pid}`,
      ...configuration(near, far, farIndex),
    ];
    await (near.host ? hosts[near.host].ip(lines) : ipInSandbox(lines));
    await hosts[far.host].ip(configuration(far, near, nearIndex));
  };
  await Promise.all(spec.links.map(link));
  return hosts;
}
