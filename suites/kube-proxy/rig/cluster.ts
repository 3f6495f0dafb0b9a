// A kube-proxy between a client and its pods, for real connections.
import type { Answer } from '../../../fakes/traffic/messages.js';
import { LINKS, startNetwork, type Network } from '../../../fakes/traffic/network.js';
import { check } from '../../../harness/model/outcomes.js';
import type { ScenarioTools } from '../../../harness/model/scenario.js';
import {
  familyOf,
  SAMPLE_PREFIXES,
  SERVICE_PORT,
  TARGET_PORT,
  type Family,
  type SampleService,
} from './objects.js';
import type { Proxy } from './proxy.js';
import type { Owner, Rig, StartOptions } from './rig.js';

/** With three endpoints, the chance that this many connections miss one is below 1e-10. */
const CONNECTIONS = 64;

const byFamily = ([IPv4, IPv6]: readonly [string, string]): Record<Family, string> => ({
  IPv4: IPv4.replace(/\/.*/, ''),
  IPv6: IPv6.replace(/\/.*/, ''),
});

export const NODE_IP = byFamily(LINKS.gatewayFront);
export const CLIENT_IP = byFamily(LINKS.client);
/** Further addresses of the client's host. */
export const STRANGER_IP = { IPv4: '203.0.113.9', IPv6: '2001:db8:9::9' };

export interface Cluster {
  proxy: Proxy;
  network: Network;
}

export interface Destination {
  address: string;
  port: number;
}

export async function startCluster(
  rig: Rig,
  options: Pick<StartOptions, 'mode' | 'watchTools'>,
  owner: Owner,
): Promise<Cluster> {
  let network!: Network;
  const beforeStart: StartOptions['beforeStart'] = async (gateway) => {
    const clientPrefixes = [`${STRANGER_IP.IPv4}/32`, `${STRANGER_IP.IPv6}/128`];
    network = await startNetwork({ gateway, backendPrefixes: SAMPLE_PREFIXES, clientPrefixes });
    owner.defer(() => network.close());
  };
  const proxy = await rig.start({ ...options, nodes: [{ ips: Object.values(NODE_IP) }], beforeStart }, owner);
  return { proxy, network };
}

const protocolOf = ({ options }: SampleService): 'tcp' | 'udp' =>
  options.protocol === 'UDP' ? 'udp' : 'tcp';

/** The pods answer, and so does the Service's own address: a connection that no rule took shows at once. */
export async function serve({ network }: Cluster, service: SampleService): Promise<void> {
  const { families, pods = [{}] } = service.options;
  const destinations = families.flatMap((family) => [
    { address: service.clusterIP(family), port: SERVICE_PORT },
    ...pods.map((_, pod) => ({ address: service.podIP(family, pod), port: TARGET_PORT })),
  ]);
  await network.backend.serve(
    destinations.map((destination) => ({ ...destination, protocol: protocolOf(service) })),
  );
}

const show = ({ address, port }: Destination): string =>
  `${address.includes(':') ? `[${address}]` : address}:${port}`;

export function describeAnswer(answer: Answer): string {
  if (answer.lost !== undefined) return answer.lost;
  return show(answer) + (answer.port === SERVICE_PORT ? ' untranslated' : '');
}

/** Makes connections from the client, and tells the distinct ways in which they ended. */
export async function connect(
  { proxy, network }: Cluster,
  { step }: ScenarioTools,
  service: SampleService,
  to: Destination,
  count = CONNECTIONS,
): Promise<string[]> {
  const { timeoutMs } = proxy.parts.timing;
  const protocol = protocolOf(service);
  const from = [CLIENT_IP[familyOf(to.address)]];
  const answers = await network.client.send({ ...to, protocol, from, count, timeoutMs, stopAtLoss: true });
  const ends = [...new Set(answers.map(describeAnswer))].sort();
  step({ action: `${answers.length} ${protocol} connections to ${show(to)}`, outcome: ends.join(', ') });
  return ends;
}

/** Connections have to reach each of these pods, and nothing else. */
export async function expectPods(
  cluster: Cluster,
  tools: ScenarioTools,
  service: SampleService,
  to: Destination,
  pods: readonly number[],
): Promise<void> {
  const wanted = pods.map((pod) =>
    show({ address: service.podIP(familyOf(to.address), pod), port: TARGET_PORT }),
  );
  await cluster.proxy.eventually(async () => {
    const ends = await connect(cluster, tools, service, to);
    check(
      ends.join() === wanted.sort().join(),
      `connections to ${show(to)} to reach ${wanted.join(', ')}`,
      ends.join(', '),
    );
  });
}
