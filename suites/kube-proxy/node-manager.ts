import { familyOf } from '../../harness/address.js';
import { check } from '../../harness/model/outcomes.js';
import { scenario, type Scenario } from '../../harness/model/scenario.js';
import { reported, watches } from '../../testbed/sources.js';
import type { Context } from './context.js';
import {
  asksForNodes,
  expectExit,
  expectNodeIP,
  expectSurvival,
  NEW_POD_CIDR,
  NODE,
  putNode,
  running,
  start,
  startedEarly,
  USES_POD_CIDR,
  usesNewPodCIDR,
  watchesNodes,
} from './node-manager-steps.js';
import { mentions } from './proxy/kernel-rules.js';
import { nodeIPsInRules } from './proxy/node-ips.js';
import { NODE_NAME, nodeObject } from './proxy/objects.js';

function afterBrokenWatch(how: 'drop' | 'expire'): Scenario<Context>['run'] {
  return async (context) => {
    const proxy = await running(context, USES_POD_CIDR);
    const { records } = proxy.cluster;
    const breakWatches = (plural?: string): number => {
      context.step({ action: `${how} the watches of ${plural ?? 'all resources'}` });
      records.watches[how](plural);
      return records.requests.length;
    };
    await watchesNodes(proxy);
    await asksForNodes(proxy, breakWatches());
    await expectSurvival(proxy);

    await watchesNodes(proxy);
    const from = breakWatches('nodes');
    await records.holdRequestsUntil(putNode(context, proxy, NEW_POD_CIDR));
    await asksForNodes(proxy, from).catch((error: unknown) => proxy.process.ending ?? Promise.reject(error));
    await context.given('kube-proxy/node-manager/exits-on-pod-cidr-change', () =>
      expectExit(proxy, 'its pod CIDR changed while it had no watch', () => usesNewPodCIDR(proxy)),
    );
  };
}

export const nodeManagerScenarios: Scenario<Context>[] = [
  scenario({
    id: 'kube-proxy/node-manager/waits-for-node',
    title: 'kube-proxy waits for its Node to exist, and takes its address',
    source: reported(130837),
    impact: 'outage',
    consequence: 'On a new node, kube-proxy can start with the wrong IP, and NodePorts do not answer.',
    advice: 'Retry until the Node exists before choosing the node IPs.',
    catches: ['does-not-wait-for-node'],
    run: async (context) => expectNodeIP(await startedEarly(context, { nodes: [] })),
  }),
  scenario({
    id: 'kube-proxy/node-manager/waits-for-addresses',
    title: 'kube-proxy waits for its Node to have an address',
    source: reported(130837),
    impact: 'outage',
    consequence: 'On a node whose addresses come late, kube-proxy keeps the wrong IP for its NodePorts.',
    advice: "Retry until the Node's status has an address before choosing the node IPs.",
    catches: ['does-not-wait-for-addresses'],
    run: async (context) => expectNodeIP(await startedEarly(context, { nodes: [{ ips: [] }] })),
  }),
  scenario({
    id: 'kube-proxy/node-manager/waits-for-pod-cidr',
    title: 'In NodeCIDR mode, kube-proxy waits for its Node to have a pod CIDR',
    source: reported(130837),
    impact: 'outage',
    consequence: 'On a new node, kube-proxy fails to start or takes its pods for outside clients.',
    advice: 'In NodeCIDR mode, retry until spec.podCIDRs is set before writing any rules.',
    catches: ['does-not-wait-for-pod-cidr'],
    async run(context) {
      const proxy = await startedEarly(context, { ...USES_POD_CIDR, nodes: [{ ips: NODE.ips }] });
      await proxy.sync();
      check(
        mentions(await proxy.rules('IPv4'), NODE.podCIDRs[0]!),
        `${NODE.podCIDRs[0]} in its rules`,
        'none with it',
      );
    },
  }),
  scenario({
    id: 'kube-proxy/node-manager/ignores-other-nodes',
    title: 'kube-proxy keeps its own node IP, and goes on when other Nodes come, change and go',
    source: reported(130837),
    impact: 'outage',
    consequence: "A change to any Node restarts kube-proxy everywhere, or gives it another node's IP.",
    advice: "List and watch Nodes with a field selector on the node's own name.",
    catches: ['watches-all-nodes'],
    async run(context) {
      const other = { name: 'another-node', ips: ['192.168.1.2'], podCIDRs: ['172.20.3.0/24'] };
      const proxy = await start(context, { ...USES_POD_CIDR, nodes: [other, NODE] });
      await expectNodeIP(proxy, other.ips);
      await putNode(context, proxy, { ...NEW_POD_CIDR, name: other.name, ips: ['192.168.1.3'] });
      await putNode(context, proxy, { ...other, name: 'third-node' });
      await proxy.cluster.delete('Node', other.name);
      await expectSurvival(proxy);
    },
  }),
  scenario({
    id: 'kube-proxy/node-manager/ignores-unrelated-updates',
    title:
      'kube-proxy goes on when its Node gets labels, conditions, and addresses that are not its node IPs',
    source: reported(130837),
    impact: 'outage',
    consequence: 'Routine updates of the Node put kube-proxy in a restart loop, and Services go stale.',
    advice: 'Compare only the node IPs and the pod CIDRs when the Node changes.',
    catches: ['exits-on-any-node-update'],
    async run(context) {
      const proxy = await running(context, USES_POD_CIDR);
      const addresses = [
        { type: 'Hostname', address: NODE_NAME },
        { type: 'ExternalIP', address: '203.0.113.1' },
        { type: 'InternalIP', address: NODE.ips[0]! },
        { type: 'InternalIP', address: '192.168.7.1' },
      ];
      const metadata = { name: NODE_NAME, labels: { rack: '7' }, annotations: { note: 'moved' } };
      const status = { addresses, conditions: [{ type: 'Ready', status: 'False' }] };
      context.step({ action: `write the Node ${NODE_NAME}`, input: { metadata, status } });
      await proxy.cluster.apply({ ...nodeObject(NODE), metadata, status });
      await expectSurvival(proxy);
    },
  }),
  scenario({
    id: 'kube-proxy/node-manager/ignores-unused-pod-cidr',
    title: 'Outside NodeCIDR mode, kube-proxy goes on when its pod CIDR changes',
    source: reported(130837),
    impact: 'outage',
    consequence: 'kube-proxy restarts for a change that it does not use, and updates no Service meanwhile.',
    advice: 'Compare the pod CIDRs only when detectLocalMode is NodeCIDR.',
    catches: ['exits-on-unused-pod-cidr'],
    async run(context) {
      const proxy = await running(context);
      await putNode(context, proxy, NEW_POD_CIDR);
      await expectSurvival(proxy);
    },
  }),
  scenario({
    id: 'kube-proxy/node-manager/exits-on-ip-change',
    title: "When the node's IPs change, kube-proxy exits or its rules follow",
    level: 'interop',
    source: reported(138183),
    impact: 'outage',
    consequence: "After the node's IP changes, NodePorts can stay at the old address until a restart.",
    advice: 'Compare the node IPs of both families on each update, and exit if either differs.',
    about:
      'It changes the address of a single-stack Node, and then only the second address of a dual-stack one.',
    catches: ['survives-ip-change', 'watches-primary-ip-only'],
    async run(context) {
      const changes = [
        [['192.168.1.1'], ['192.168.1.9']],
        [
          ['192.168.1.1', 'fd00:1234::1'],
          ['192.168.1.1', 'fd00:1234::9'],
        ],
      ] as const;
      for (const [before, ips] of changes) {
        const proxy = await running(context, {
          nodes: [{ ips: before }],
          families: before.map((ip) => familyOf(ip)!),
        });
        await putNode(context, proxy, { ips });
        const hasFollowed = async (): Promise<boolean> =>
          Object.values(await nodeIPsInRules(proxy, [...before, ...ips])).includes(ips.at(-1)!);
        await expectExit(proxy, `its node IP changed from ${before.at(-1)} to ${ips.at(-1)}`, hasFollowed);
      }
    },
  }),
  scenario({
    id: 'kube-proxy/node-manager/exits-on-pod-cidr-change',
    title: 'In NodeCIDR mode, when the pod CIDR changes, kube-proxy exits or its rules follow',
    level: 'interop',
    source: reported(111344),
    impact: 'outage',
    consequence: "The rules keep the old pod CIDR, and take the node's pods for outside clients.",
    advice: 'In NodeCIDR mode, compare spec.podCIDRs on each update, and exit if they differ.',
    catches: ['survives-pod-cidr-change'],
    async run(context) {
      const proxy = await running(context, USES_POD_CIDR);
      await putNode(context, proxy, NEW_POD_CIDR);
      return expectExit(proxy, 'its pod CIDR changed', () => usesNewPodCIDR(proxy));
    },
  }),
  scenario({
    id: 'kube-proxy/node-manager/exits-on-node-deletion',
    title: 'kube-proxy exits when its Node is deleted',
    level: 'should',
    source: reported(138183),
    impact: 'outage',
    consequence: 'A node that is registered anew keeps rules for its old addresses and pod CIDR.',
    advice: 'Exit when the watch reports that the Node was deleted.',
    about:
      'It is only a warning, because kubernetes#111344 chose to go on, so as not to disturb a graceful shutdown.',
    catches: ['survives-node-deletion'],
    async run(context) {
      const proxy = await running(context);
      await watchesNodes(proxy);
      context.step({ action: `delete the Node ${NODE_NAME}` });
      await proxy.cluster.delete('Node', NODE_NAME);
      await expectExit(proxy, 'its Node was deleted');
    },
  }),
  scenario({
    id: 'kube-proxy/node-manager/resumes-dropped-watch',
    title: 'When its watches are cut, kube-proxy goes on and misses no change',
    source: watches,
    impact: 'outage',
    consequence: 'When an API server restarts, kube-proxy exits or stops seeing changes.',
    advice: 'Watch again from the last resourceVersion when a watch ends.',
    catches: ['exits-on-dropped-watch'],
    run: afterBrokenWatch('drop'),
  }),
  scenario({
    id: 'kube-proxy/node-manager/relists-after-expired-watch',
    title: 'When its watches expire with 410 Gone, kube-proxy lists again and misses no change',
    source: watches,
    impact: 'outage',
    consequence: 'After a long break from the API server, kube-proxy keeps rules that are out of date.',
    advice: 'On 410 Gone, list again and handle each difference as a change.',
    catches: ['misses-changes-after-expiry'],
    run: afterBrokenWatch('expire'),
  }),
];
