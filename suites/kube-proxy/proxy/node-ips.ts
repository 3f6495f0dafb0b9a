// How a running kube-proxy gives away what it takes for its node's addresses.
import { familyOf, hostPrefix, LOOPBACK, UNSPECIFIED, type Family } from '../../../harness/address.js';
import { matchesSource } from './kernel-rules.js';
import type { Proxy } from './proxy.js';

const FALLBACK_IPS = [LOOPBACK, UNSPECIFIED].flatMap(Object.values<string>);

/**
 * A load balancer whose source ranges hold the node IP also admits its own address as a source.
 * So each candidate gets a load balancer with just that address for its range.
 */
export async function nodeIPsInRules(
  proxy: Proxy,
  candidates: readonly string[],
  extraMs = 0,
): Promise<Record<Family, string>> {
  const { families } = proxy.parts;
  const probes = [...new Set([...candidates, ...FALLBACK_IPS])].map((address) => {
    const family = familyOf(address)!;
    const spec = { loadBalancerSourceRanges: [hostPrefix(address)] };
    return { address, family, service: proxy.service({ families: [family], type: 'LoadBalancer', spec }) };
  });
  for (const { service } of probes) await proxy.publish(service);
  await proxy.sync({ extraMs });
  const seen = { IPv4: 'none', IPv6: 'none' };
  for (const family of families) {
    const rules = await proxy.rules(family);
    const admitted = probes.filter(
      (probe) => probe.family === family && matchesSource(rules, probe.service.balancerIP(family)),
    );
    seen[family] = admitted.map(({ address }) => address).join(' and ') || 'none';
  }
  return seen;
}

export function primaryFamilyInLog({ process }: Proxy): string | undefined {
  const line = process.log.since(0).find((text) => /running in (dual|single)-stack mode/.test(text));
  return /ipFamily\W+(IPv[46])/.exec(line ?? '')?.[1];
}
