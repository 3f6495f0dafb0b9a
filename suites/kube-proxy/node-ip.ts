import type { Family } from '../../harness/address.js';
import { check } from '../../harness/model/outcomes.js';
import { scenario, type Scenario } from '../../harness/model/scenario.js';
import type { Context } from './context.js';
import { nodeIPsInRules, primaryFamilyInLog } from './proxy/node-ips.js';
import { startUp } from './sources.js';

/** kube-proxy waits up to 37 s for a Node before it goes on without one. */
const WAIT_FOR_NODE_MS = 45_000;

const V4_FIRST = ['198.51.100.90', '2001:db8::2'];
const V6_FIRST = ['2001:db8::2', '198.51.100.90'];

type Case = [
  name: string,
  nodeIPs: string[] | 'no Node',
  bindAddress: string,
  expected: [primary: Family, ipv4: string, ipv6: string],
  catches: string[],
];

const FALLBACK = 'no-loopback-fallback';
const SECONDARY = 'drops-secondary-node-ip';
const OVERRIDE = 'ignores-bind-address';

// prettier-ignore
export const NODE_IP_CASES: Case[] = [
  ['no-node-bind-v4',        'no Node',        '10.0.0.1',      ['IPv4', '10.0.0.1', '::1'],                [OVERRIDE, FALLBACK]],
  ['no-node-bind-v6',        'no Node',        'fd00:4321::2',  ['IPv6', '127.0.0.1', 'fd00:4321::2'],      [OVERRIDE, FALLBACK]],
  ['no-node-no-bind',        'no Node',        '',              ['IPv4', '127.0.0.1', '::1'],               [FALLBACK]],
  ['no-node-bind-any',       'no Node',        '0.0.0.0',       ['IPv4', '127.0.0.1', '::1'],               [FALLBACK]],
  ['v4-node-bind-any-v4',    ['192.168.1.1'],  '0.0.0.0',       ['IPv4', '192.168.1.1', '::1'],             [FALLBACK]],
  ['v4-node-bind-any-v6',    ['192.168.1.1'],  '::',            ['IPv4', '192.168.1.1', '::1'],             [FALLBACK, 'any-address-picks-family']],
  ['v6-node-bind-any-v4',    ['fd00:1234::1'], '0.0.0.0',       ['IPv6', '127.0.0.1', 'fd00:1234::1'],      [FALLBACK]],
  ['v6-node-bind-any-v6',    ['fd00:1234::1'], '::',            ['IPv6', '127.0.0.1', 'fd00:1234::1'],      [FALLBACK]],
  ['dual-v4-first',          V4_FIRST,         '::',            ['IPv4', '198.51.100.90', '2001:db8::2'],   [SECONDARY, 'any-address-picks-family']],
  ['dual-v6-first',          V6_FIRST,         '0.0.0.0',       ['IPv6', '198.51.100.90', '2001:db8::2'],   [SECONDARY]],
  ['dual-bind-overrides-v4', V6_FIRST,         '203.0.113.80',  ['IPv4', '203.0.113.80', '2001:db8::2'],    [SECONDARY, OVERRIDE]],
  ['dual-bind-overrides-v6', V4_FIRST,         '2001:db8::555', ['IPv6', '198.51.100.90', '2001:db8::555'], [SECONDARY, OVERRIDE]],
  ['dual-bind-loopback-v4',  V6_FIRST,         '127.0.0.1',     ['IPv4', '127.0.0.1', '2001:db8::2'],       [SECONDARY, OVERRIDE, 'ignores-loopback-bind-address']],
  ['dual-bind-loopback-v6',  V4_FIRST,         '::1',           ['IPv6', '198.51.100.90', '::1'],           [SECONDARY, OVERRIDE, 'ignores-loopback-bind-address']],
];

const describe = (primary: string, ipv4: string, ipv6: string): string =>
  `primary ${primary}, node IPs ${ipv4} and ${ipv6}`;

export const nodeIPScenarios = NODE_IP_CASES.map(
  ([name, nodeIPs, bindAddress, expected, catches]): Scenario<Context> => {
    const ips = nodeIPs === 'no Node' ? undefined : nodeIPs;
    return scenario({
      id: `kube-proxy/node-ip/${name}`,
      title: `With ${ips ? `a Node at ${ips.join(', ')}` : 'no Node'} and bindAddress ${bindAddress || 'unset'}, the primary family is ${expected[0]}, and the node IPs are ${expected[1]} and ${expected[2]}`,
      source: startUp('detectNodeIPs'),
      impact: 'outage',
      consequence: 'NodePorts and health checks can be served at the wrong address, or in the wrong family.',
      advice: "For each family take a specific bindAddress, else the Node's IP, else loopback.",
      group: 'picks the wrong node IPs or primary family',
      about:
        'The primary family is read from the log. A node IP is read from the rules: a load balancer whose ' +
        'source ranges hold it also admits its own address.',
      catches,
      async run(context) {
        const proxy = await context.startProxy({ nodes: ips ? [{ ips }] : [], config: { bindAddress } });
        const candidates = [...(ips ?? []), bindAddress].filter(Boolean);
        const { IPv4, IPv6 } = await nodeIPsInRules(proxy, candidates, ips ? 0 : WAIT_FOR_NODE_MS);
        const primary = primaryFamilyInLog(proxy);
        const holds = describe(primary ?? expected[0], IPv4, IPv6) === describe(...expected);
        check(holds, describe(...expected), describe(primary ?? 'not logged', IPv4, IPv6));
        if (!primary) return 'seen in part: the node IPs, but its log does not name the primary family';
        return bindAddress
          ? ''
          : 'seen in part: the empty bindAddress is defaulted to 0.0.0.0 before the detection sees it';
      },
    });
  },
);
