import { has } from './process.js';
import type { RulePlan, ServicePort } from './service-ports.js';

const MASQUERADE_MARK = '0x4000';

const to = (address: string, { protocol, port }: ServicePort): string =>
  `-d ${address} -p ${protocol} --dport ${port}`;

function dispatch(port: ServicePort, chain: string, { localCIDRs }: RulePlan): string[] {
  const reach = (address: string): string[] => {
    const sources = port.firewalls.find((firewall) => firewall.address === address)?.sources;
    return (sources?.map((source) => `-s ${source} `) ?? ['']).map(
      (source) => `-A SERVICES ${source}${to(address, port)} -j ${chain}`,
    );
  };
  return [
    ...localCIDRs.map(
      (cidr) => `-A SERVICES ! -s ${cidr} ${to(port.clusterIP, port)} -j MARK --set-mark ${MASQUERADE_MARK}`,
    ),
    ...port.addresses.flatMap(reach),
    ...(port.nodePort ? [`-A NODEPORTS -p ${port.protocol} --dport ${port.nodePort} -j ${chain}`] : []),
    ...port.endpoints.map((endpoint, index, { length }) => {
      const share = `-m statistic --mode random --probability ${1 / (length - index)}`;
      return `-A ${chain} -p ${port.protocol} ${share} -j DNAT --to-destination ${endpoint}`;
    }),
  ];
}

/** The input of iptables-restore that replaces one family's filter and nat tables. */
export function iptablesRules(plan: RulePlan): string {
  const { ports, nodePortRanges, loopback } = plan;
  const served = ports.filter(({ endpoints }) => endpoints.length > 0);
  const refused = has('no-reject-without-endpoints') ? [] : ports.filter((port) => !served.includes(port));
  const onNode = nodePortRanges.length > 0 ? nodePortRanges.map((range) => `-d ${range} `) : [''];
  return [
    '*filter',
    ':CHECKS - [0:0]',
    ...['INPUT', 'FORWARD', 'OUTPUT'].map((hook) => `-A ${hook} -j CHECKS`),
    ...refused.flatMap((port) => port.addresses.map((address) => `-A CHECKS ${to(address, port)} -j REJECT`)),
    // What a source range admits has been translated by now.
    ...ports.flatMap((port) => port.firewalls.map(({ address }) => `-A CHECKS ${to(address, port)} -j DROP`)),
    'COMMIT',
    '*nat',
    ...['SERVICES', 'NODEPORTS', ...served.map((_, index) => `SERVICE${index}`)].map(
      (chain) => `:${chain} - [0:0]`,
    ),
    ...['PREROUTING', 'OUTPUT'].map((hook) => `-A ${hook} -j SERVICES`),
    `-A POSTROUTING -m mark --mark ${MASQUERADE_MARK} -j MASQUERADE`,
    ...served.flatMap((port, index) => dispatch(port, `SERVICE${index}`, plan)),
    ...(loopback ? [`-A SERVICES -d ${loopback} -j RETURN`] : []),
    ...onNode.map((range) => `-A SERVICES ${range}-m addrtype --dst-type LOCAL -j NODEPORTS`),
    has('iptables-syntax-error') ? 'COMIT\n' : 'COMMIT\n',
  ].join('\n');
}
