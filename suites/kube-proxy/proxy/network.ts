// A kube-proxy between its clients and its pods: client — node — backend.
import { hostPrefix, type Family } from '../../../harness/address.js';
import type { TrafficAgent } from '../../../fakes/traffic/messages.js';
import type { Agent } from '../../../testbed/agent.js';
import {
  GATEWAY_IP,
  startGatewayNetwork,
  startTrafficAgent,
  type GatewayNetwork,
} from '../../../testbed/gateway.js';
import type { Launcher, Owner, StartOptions } from './launcher.js';
import { CLIENT_POD_IP, CLUSTER_CIDR, SAMPLE_PREFIXES } from './objects.js';
import type { Proxy } from './proxy.js';

/** Further addresses of the client's host, all outside the cluster. `number` is from 1 to 254. */
export const otherClientIP = (family: Family, number = 9): string =>
  family === 'IPv4' ? `203.0.113.${number}` : `2001:db8:9::${number}`;

const CLIENT_PREFIXES = [
  '203.0.113.0/24',
  '2001:db8:9::/64',
  ...Object.values(CLIENT_POD_IP).map(hostPrefix),
];

export interface ProxyNetwork extends GatewayNetwork {
  proxy: Proxy;
  /** Sends from kube-proxy's own host. It starts when it is first asked for. */
  node(): Promise<Agent<TrafficAgent>>;
}

export async function startProxyNetwork(
  launcher: Launcher,
  options: Pick<StartOptions, 'mode' | 'watchTools' | 'config'>,
  owner: Owner,
): Promise<ProxyNetwork> {
  let network!: GatewayNetwork;
  const beforeStart: StartOptions['beforeStart'] = async (gateway) => {
    const prefixes = { backendPrefixes: SAMPLE_PREFIXES, clientPrefixes: CLIENT_PREFIXES };
    network = await startGatewayNetwork({ gateway, ...prefixes }, owner);
  };
  const nodes = [{ ips: Object.values(GATEWAY_IP) }];
  const config = { clusterCIDR: CLUSTER_CIDR, ...options.config };
  const proxy = await launcher.start({ ...options, config, nodes, beforeStart }, owner);
  let node: Promise<Agent<TrafficAgent>> | undefined;
  return { ...network, proxy, node: () => (node ??= startTrafficAgent(proxy.host, owner)) };
}
