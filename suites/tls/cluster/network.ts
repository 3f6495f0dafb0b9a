// A network namespace for each machine of the cluster, around one router.
import { isIP } from 'node:net';
import { kernelHasIPv6 } from '../../../fakes/traffic/network.js';
import { setNetworkSwitches, wire } from '../../../fakes/traffic/wire.js';
import { machineLacks, UsageError } from '../../../harness/model/outcomes.js';
import type { RunTools } from '../../../harness/model/suite.js';
import { Host } from '../../../harness/sandbox/host.js';
import { formatAddress, isWildcardIp } from '../../../harness/x509/address.js';
import { shareMachine, type Layout, type PlacedMember } from './layout.js';

const single = (ip: string): string => `${ip}/${isIP(ip) === 6 ? 128 : 32}`;

function machinesOf({ members }: Layout): PlacedMember[][] {
  return members.reduce<PlacedMember[][]>((machines, member) => {
    const shared = machines.filter((machine) => machine.some((other) => shareMachine(member, other)));
    return [...machines.filter((machine) => !shared.includes(machine)), [...shared.flat(), member]];
  }, []);
}

export function refuseSharedPorts(layout: Layout): void {
  for (const machine of machinesOf(layout)) {
    const sockets = machine.flatMap(({ name, listen }) => listen.map((endpoint) => ({ name, ...endpoint })));
    for (const a of sockets) {
      const b = sockets.find(
        ({ name, host, port }) =>
          name !== a.name && port === a.port && (host === a.host || isWildcardIp(a.host)),
      );
      if (b)
        throw new UsageError(
          `${a.name} and ${b.name} are on one machine, and both listen on ${formatAddress(b)}`,
        );
    }
  }
}

/** Each member's host. Works only inside a sandbox. */
export async function buildNetwork(
  layout: Layout,
  { defer }: Pick<RunTools, 'defer'>,
): Promise<Map<PlacedMember, Host>> {
  const all = [...new Set(layout.members.flatMap(({ addresses }) => addresses))];
  const usesIPv6 = layout.members.some(({ addresses, reachedAt }) =>
    [...addresses, reachedAt].some((ip) => isIP(ip) === 6),
  );
  if (usesIPv6 && !kernelHasIPv6()) throw machineLacks('IPv6', 'use a kernel that has it');
  const create = async (): Promise<Host> => {
    const host = await Host.create();
    defer(() => host.close());
    return host;
  };
  const router = await create();
  await setNetworkSwitches(router, { 'ipv4/ip_forward': 1, 'ipv6/conf/all/forwarding': 1 });

  const hosts = new Map<PlacedMember, Host>();
  const attach = async (machine: PlacedMember[], index: number): Promise<void> => {
    const host = await create();
    const own = [...new Set(machine.flatMap(({ addresses }) => addresses))];
    const link = (end: number): string[] => [
      `169.254.${index + 1}.${end}/30`,
      ...(usesIPv6 ? [`2001:2:1:${index + 1}::${end}/64`] : []),
    ];
    await wire(
      { host, device: 'eth0', addresses: [...link(2), ...own.map(single)] },
      { host: router, device: `member${index}`, addresses: link(1), routes: own.map(single) },
    );
    const routes = all
      .filter((ip) => !own.includes(ip))
      .flatMap((ip) => {
        const source = own.find((candidate) => isIP(candidate) === isIP(ip));
        const hop = link(1)[isIP(ip) === 6 ? 1 : 0]!.replace(/\/.*/, '');
        return source ? [`route add ${single(ip)} via ${hop} src ${source}`] : [];
      });
    if (routes.length > 0) await host.ip(routes);
    for (const member of machine) hosts.set(member, host);
  };
  await Promise.all(machinesOf(layout).map(attach));
  return hosts;
}
