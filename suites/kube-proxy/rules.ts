// The rules load, whatever the mix of families, and after a failure too.
import { FAMILIES } from '../../harness/address.js';
import { check } from '../../harness/model/outcomes.js';
import { scenario, type Scenario } from '../../harness/model/scenario.js';
import { dualStack, reported } from '../../testbed/sources.js';
import { inMode, type Context } from './context.js';
import { Connections } from './proxy/connections.js';
import { failLoading } from './proxy/failed-load.js';
import { mentions, type ProxyMode } from './proxy/kernel-rules.js';
import { startProxyNetwork } from './proxy/network.js';
import { loadsId, requireMode } from './proxy/proxy-modes.js';
import { serviceProxies } from './sources.js';

const DUAL_STACK_NODE = { ips: ['192.168.1.1', 'fd00:1234::1'] };
const TOOL = { nftables: 'nft', iptables: 'iptables-restore' };

export const loadingScenarios = (mode: ProxyMode): Scenario<Context>[] => [
  scenario({
    id: loadsId(mode),
    title: `In ${mode} mode, the kernel gets the rules of a Service`,
    source: serviceProxies,
    impact: 'outage',
    consequence: `In ${mode} mode, no Service works on the node.`,
    advice: `Correct the rule that ${TOOL[mode]} refuses, or find why it is never called.`,
    phase: 'first',
    catches: [`${mode}-syntax-error`],
    run: ({ launcher }) => requireMode(launcher, mode),
  }),
  scenario({
    id: `kube-proxy/${mode}/keeps-families-apart`,
    title: "No address of a Service lands in the other family's table",
    source: dualStack,
    impact: 'outage',
    consequence: 'One Service with addresses of both families stops all Services on the node from updating.',
    advice: 'Filter external IPs, load balancer IPs and source ranges by the family of the table.',
    about:
      'Single-stack and dual-stack Services get external IPs, load balancer addresses and source ranges of both ' +
      'families. One stray address makes the tool refuse the whole sync.',
    needs: [inMode(mode)],
    catches: ['mixes-families'],
    async run(context) {
      const config = { nodePortAddresses: ['192.168.0.0/16', 'fd00:1234::/64'] };
      const proxy = await context.startProxy({ mode, config, nodes: [DUAL_STACK_NODE], watchTools: true });
      const services = [FAMILIES, ...FAMILIES.map((family) => [family])].map((families) => {
        const service = proxy.service({ families, type: 'LoadBalancer' });
        service.options.spec = {
          externalIPs: FAMILIES.map(service.externalIP),
          loadBalancerSourceRanges: ['203.0.113.0/24', '2001:db8::/32'],
        };
        return service;
      });
      for (const service of services) await proxy.publish(service);
      await proxy.sync();
      for (const family of FAMILIES) {
        const rules = await proxy.rules(family);
        const missing = services
          .filter(({ options }) => options.families.includes(family))
          .flatMap((service) => [
            service.clusterIP(family),
            service.externalIP(family),
            service.balancerIP(family),
          ])
          .filter((address) => !mentions(rules, address));
        check(
          missing.length === 0,
          `each ${family} address in the rules`,
          `no rule for ${missing.join(', ')}`,
        );
      }
    },
  }),
  scenario({
    id: `kube-proxy/${mode}/dual-stack-cluster-cidr`,
    title: "With a dual-stack clusterCIDR, each family's rules get its own half",
    source: reported(88780),
    impact: 'outage',
    consequence: 'On a dual-stack cluster the rules do not load, or pod traffic is masqueraded wrongly.',
    advice: 'Split clusterCIDR at the comma, and give each family only its own range.',
    needs: [inMode(mode)],
    catches: ['both-cluster-cidrs-in-one-rule'],
    async run(context) {
      const halves = { IPv4: '172.20.0.0/16', IPv6: 'fc00::/112' };
      const config = { clusterCIDR: Object.values(halves).join() };
      const proxy = await context.startProxy({ mode, config, nodes: [DUAL_STACK_NODE], watchTools: true });
      for (const family of FAMILIES) {
        await proxy.sync({ families: [family] });
        check(
          mentions(await proxy.rules(family), halves[family]),
          `${halves[family]} in the ${family} rules`,
          'no rule with it',
        );
      }
    },
  }),
  scenario({
    id: `kube-proxy/${mode}/recovers-after-failed-call`,
    title: `After a failed call of ${TOOL[mode]}, kube-proxy tries again by itself and the change takes effect`,
    source: serviceProxies,
    impact: 'outage',
    consequence: 'After one failed sync, a Service stays unreachable until something else changes.',
    advice: 'Keep the changes of a failed sync, and schedule a full sync to follow it.',
    needs: [inMode(mode)],
    catches: ['forgets-failed-change'],
    async run(context) {
      const network = await startProxyNetwork(context.launcher, { mode, watchTools: true }, context);
      const { proxy } = network;
      const { tools, timing } = proxy.parts;
      const service = proxy.service({ families: ['IPv4'] });
      const client = new Connections(network, service, context);
      await Promise.all([proxy.sync(), client.serve()]);
      const loads = await failLoading(context, proxy, service, 'once');
      const retried = await proxy.process.whileRunning(() => tools!.loads().length > loads, timing);
      check(
        retried ?? proxy.process.ending,
        `another call of ${TOOL[mode]}`,
        `none in ${timing.timeoutMs / 1000} s`,
      );
      await proxy.sync();
      await client.expectPods(client.clusterIP('IPv4'), [0]);
    },
  }),
];

export const kernelWithoutIPv6: Scenario<Context> = scenario({
  id: 'kube-proxy/nftables/kernel-without-ipv6',
  title: 'On a kernel without IPv6, kube-proxy serves IPv4 and writes no IPv6 rules',
  source: reported(131265),
  impact: 'outage',
  consequence: 'On a node without IPv6, syncs keep failing and kube-proxy may never become healthy.',
  advice: 'Check at start-up that the kernel has IPv6, and run for IPv4 alone if it does not.',
  about: 'It runs without /proc/net/if_inet6, and with disable_ipv6 set.',
  needs: [inMode('nftables')],
  catches: ['assumes-ipv6'],
  async run(context) {
    const nodes = [{ ips: ['192.168.1.1'] }];
    const proxy = await context.startProxy({
      mode: 'nftables',
      nodes,
      families: ['IPv4'],
      host: 'without-ipv6',
    });
    await proxy.settle();
    const [table] = /^table ip6 \S+/m.exec(await proxy.rules('IPv6')) ?? [];
    check(table === undefined, 'no IPv6 table', `the ${table}`);
  },
});
