import { has } from './process.js';
import type { RulePlan, ServicePort } from './service-ports.js';

const MASQUERADE_MARK = '0x4000';

const chain = (name: string, rules: string[]): string => `chain ${name} {\n${rules.join('\n')}\n}`;

/** A ruleset that replaces one family's table. */
export function nftablesRules({ family, ports, localCIDRs, nodePortRanges, loopback }: RulePlan): string {
  const ip = family === 'IPv4' ? 'ip' : 'ip6';
  const to = (address: string, { protocol, port }: ServicePort): string =>
    `${ip} daddr ${address} ${protocol} dport ${port}`;
  const served = ports.filter(({ endpoints }) => endpoints.length > 0);
  const refused = has('no-reject-without-endpoints') ? [] : ports.filter((port) => !served.includes(port));

  const filters = [
    ...refused.flatMap((port) => port.addresses.map((address) => `${to(address, port)} reject`)),
    ...ports.flatMap((port) =>
      port.firewalls.map(({ address, sources }) =>
        [to(address, port), ...sources.map((source) => `${ip} saddr != ${source}`), 'drop'].join(' '),
      ),
    ),
  ];
  const onNode = [
    'fib daddr type local',
    ...(loopback ? [`${ip} daddr != ${loopback}`] : []),
    ...(nodePortRanges.length > 0 ? [`${ip} daddr { ${nodePortRanges.join(', ')} }`] : []),
  ].join(' ');
  const dispatch = served.flatMap((port, index) => [
    ...localCIDRs.map(
      (cidr) => `${to(port.clusterIP, port)} ${ip} saddr != ${cidr} meta mark set ${MASQUERADE_MARK}`,
    ),
    ...port.addresses.map((address) => `${to(address, port)} goto service${index}`),
    ...(port.nodePort ? [`${onNode} ${port.protocol} dport ${port.nodePort} goto service${index}`] : []),
  ]);
  const balance = ({ protocol, endpoints }: ServicePort): string[] =>
    endpoints.map(
      (endpoint, index) =>
        `meta l4proto ${protocol} numgen random mod ${endpoints.length - index} == 0 dnat to ${endpoint}`,
    );
  const table = `table ${ip} kube-proxy`;
  return [
    `add ${table}\ndelete ${table}\n${table} {`,
    ...served.map((port, index) => chain(`service${index}`, balance(port))),
    chain('services', dispatch),
    chain('checks', filters),
    ...['prerouting', 'output'].flatMap((hook) => [
      chain(`filter_${hook}`, [`type filter hook ${hook} priority -110;`, 'jump checks']),
      chain(`nat_${hook}`, [`type nat hook ${hook} priority -100;`, 'jump services']),
    ]),
    chain('nat_postrouting', [
      'type nat hook postrouting priority 100;',
      `meta mark ${MASQUERADE_MARK} masquerade`,
    ]),
    has('nftables-syntax-error') ? '' : '}\n',
  ].join('\n');
}
