import type { Settings } from '../../harness/model/suite.js';
import { duration, flag, path, repeatable, text } from '../../harness/options/spec.js';

export const options = {
  bin: path('PATH', 'the kube-proxy to test'),
  patience: duration('how long kube-proxy may take to act on a change, such as by exiting (default: 5s)'),
  check: path('FILE', 'check a KubeProxyConfiguration, bare or in a ConfigMap, with no binary'),
  nodeIp: {
    ...repeatable(text('IP', "with --check: the node's addresses, in the Node's order")),
    aliases: ['node-ips'],
  },
  podCidr: { ...repeatable(text('CIDR', "with --check: the Node's pod CIDRs")), aliases: ['pod-cidrs'] },
  node: path('FILE', 'with --check: take addresses and pod CIDRs from this Node object'),
  singleStack: flag('with --check: the host can hold rules for its primary family only'),
};

export type ProxySettings = Settings<typeof options>;
