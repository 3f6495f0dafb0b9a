// Real connections through the rules.
import { FAMILIES, familyOf, hostPrefix } from '../../harness/address.js';
import { check, Violation } from '../../harness/model/outcomes.js';
import { scenario, type Scenario } from '../../harness/model/scenario.js';
import { CLIENT_IP, GATEWAY_IP } from '../../testbed/gateway.js';
import { reported } from '../../testbed/sources.js';
import { inMode, type Context } from './context.js';
import { describeAnswer } from './proxy/connections.js';
import type { ProxyMode } from './proxy/kernel-rules.js';
import { otherClientIP } from './proxy/network.js';
import { READY, TARGET_PORT, TERMINATING, UNREADY } from './proxy/objects.js';
import { publishService } from './proxy/shared-service.js';
import { nodePorts, serviceProxies } from './sources.js';

/** A pod whose readiness is not stated counts as ready. */
const MIXED_PODS = [READY, UNREADY, READY, TERMINATING, {}];
const READY_OF_MIXED = [0, 2, 4];

export const trafficScenarios = (mode: ProxyMode): Scenario<Context>[] => [
  ...FAMILIES.flatMap((family): Scenario<Context>[] => [
    scenario({
      id: `kube-proxy/${mode}/cluster-ip-${family.toLowerCase()}`,
      title: `Connections to an ${family} cluster IP reach each ready endpoint, and no other`,
      source: serviceProxies,
      impact: 'outage',
      consequence: `Connections to an ${family} Service fail, miss some pods, or reach unready ones.`,
      advice: 'Spread connections over exactly those endpoints whose ready condition is true or unset.',
      group: `misses ready endpoints or uses others in ${mode} mode`,
      needs: [inMode(mode)],
      catches: ['uses-unready-endpoints'],
      async run(context) {
        const { client } = await publishService(context, mode, { pods: MIXED_PODS });
        await client.expectPods(client.clusterIP(family), READY_OF_MIXED);
      },
    }),
    scenario({
      id: `kube-proxy/${mode}/node-port-${family.toLowerCase()}`,
      title: `Connections to a NodePort on the ${family} node IP reach each ready endpoint, and no other`,
      source: nodePorts,
      impact: 'outage',
      consequence: `Connections to an ${family} NodePort fail, miss some pods, or reach unready ones.`,
      advice: "Match the NodePort on the node's IPs, and send it to the Service's ready endpoints.",
      group: `misses ready endpoints or uses others in ${mode} mode`,
      needs: [inMode(mode)],
      catches: ['uses-unready-endpoints'],
      async run(context) {
        const { client, service } = await publishService(context, mode, {
          type: 'NodePort',
          pods: MIXED_PODS,
        });
        await client.expectPods({ address: GATEWAY_IP[family], port: service.nodePort }, READY_OF_MIXED);
      },
    }),
  ]),
  scenario({
    id: `kube-proxy/${mode}/udp`,
    title: 'Datagrams to a cluster IP reach its endpoints, in both families',
    source: serviceProxies,
    impact: 'outage',
    consequence: "UDP Services, such as the cluster's DNS, do not answer.",
    advice: "Write each rule with the protocol of the Service's port.",
    needs: [inMode(mode)],
    catches: ['udp-as-tcp'],
    async run(context) {
      const { client, proxy } = await publishService(context, mode, {
        protocol: 'UDP',
        pods: [READY, READY],
      });
      // After loading the rules it clears the tracked flows of a new UDP Service, which would lose our answers.
      await proxy.sync();
      for (const family of FAMILIES) await client.expectPods(client.clusterIP(family), [0, 1]);
    },
  }),
  scenario({
    id: `kube-proxy/${mode}/follows-endpoints`,
    title: 'New connections follow a change of the endpoints, in both families',
    source: serviceProxies,
    impact: 'outage',
    consequence: 'After a rollout, connections go to pods that are gone, and new pods get none.',
    advice: "Rewrite a Service's rules whenever one of its EndpointSlices changes.",
    needs: [inMode(mode)],
    catches: ['keeps-stale-endpoints', 'uses-unready-endpoints'],
    async run(context) {
      const { client, publish } = await publishService(context, mode, { pods: [READY, READY, READY] });
      await publish({ pods: [undefined, UNREADY, READY, READY] });
      for (const family of FAMILIES) await client.expectPods(client.clusterIP(family), [2, 3]);
    },
  }),
  scenario({
    id: `kube-proxy/${mode}/removes-deleted-service`,
    title: 'The cluster IPs of a deleted Service no longer lead anywhere',
    source: serviceProxies,
    impact: 'exposure',
    consequence: 'The pods of a deleted Service stay reachable at an address that may be given to another.',
    advice: "Delete a Service's rules when the Service goes, even if its EndpointSlices remain.",
    about: 'Its EndpointSlices stay, as they do until the garbage collector comes.',
    needs: [inMode(mode)],
    catches: ['keeps-deleted-services'],
    async run(context) {
      const { client, remove } = await publishService(context, mode);
      await remove();
      const isNoEndpoint = (end: string): boolean => !end.endsWith(`:${TARGET_PORT}`);
      for (const family of FAMILIES)
        await client.expectEnds(client.clusterIP(family), 'no endpoint to answer', isNoEndpoint);
    },
  }),
  scenario({
    id: `kube-proxy/${mode}/refuses-without-endpoints`,
    title: 'A connection to a Service without endpoints is refused',
    source: serviceProxies,
    impact: 'outage',
    consequence: 'Clients of a Service with no pods hang until their timeout, in place of failing at once.',
    advice: 'Add a reject rule for each port of a Service that has no endpoints.',
    needs: [inMode(mode)],
    catches: ['no-reject-without-endpoints'],
    async run(context) {
      const { client } = await publishService(context, mode, { pods: [] });
      const isRefused = (end: string): boolean => /^E(CONNREFUSED|HOSTUNREACH|NETUNREACH|ACCES)$/.test(end);
      for (const family of FAMILIES)
        await client.expectEnds(client.clusterIP(family), 'a refusal', isRefused);
    },
  }),
  scenario({
    id: `kube-proxy/${mode}/source-ranges`,
    title: 'Only clients in loadBalancerSourceRanges reach a load balancer, in both families',
    source: reported(122614),
    impact: 'outage',
    consequence: 'A load balancer shuts out clients that it should admit, or admits others.',
    advice: "Accept loadBalancerSourceRanges of each family in that family's rules, and drop the rest.",
    needs: [inMode(mode)],
    catches: ['ignores-source-ranges'],
    async run(context) {
      const spec = { loadBalancerSourceRanges: Object.values(CLIENT_IP).map(hostPrefix) };
      const { client } = await publishService(context, mode, { type: 'LoadBalancer', spec });
      for (const route of client.routes(['load balancer IP'])) {
        await client.expectPods(route, [0]);
        const source = otherClientIP(familyOf(route.address)!);
        const answer = await client.connect({ ...route, source });
        if (answer.port === TARGET_PORT)
          throw new Violation(`no endpoint to answer ${source}`, describeAnswer(answer), {
            cost: {
              impact: 'exposure',
              consequence: 'Any client reaches a load balancer that is meant for a few addresses.',
            },
          });
      }
    },
  }),
  scenario({
    id: `kube-proxy/${mode}/node-port-on-ipv6-loopback`,
    title: 'A connection to a NodePort on ::1 is refused or served, and does not hang',
    source: reported(90236),
    impact: 'outage',
    consequence: 'A client on the node that dials a NodePort at localhost hangs where that means ::1.',
    advice: 'Leave ::1 out of the addresses on which NodePorts are translated.',
    needs: [inMode(mode)],
    catches: ['node-port-on-ipv6-loopback'],
    async run(context) {
      const { client, proxy, service } = await publishService(context, mode, { type: 'NodePort' });
      const node = await client.network.node();
      // The kernel refuses at once, however busy the machine is.
      const { patienceMs: timeoutMs } = proxy.parts.timing;
      const port = service.nodePort;
      const [answer] = await node.call('send', { protocol: 'tcp', address: '::1', port, timeoutMs });
      check(answer?.lost !== 'timeout', `a refusal or an answer at [::1]:${port}`, 'the connection hang');
    },
  }),
];
