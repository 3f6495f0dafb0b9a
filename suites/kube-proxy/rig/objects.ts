// The API objects of a scenario, as a real API server would hand them out.
import type { ApiObject } from '../../../fakes/api-server/objects.js';
import type { Family } from '../../../fakes/kube-proxy/logic/addresses.js';

export type { Family };

export const BOTH: readonly Family[] = ['IPv4', 'IPv6'];
export const NODE_NAME = 'node-1';
export const SERVICE_PORT = 80;
export const TARGET_PORT = 8080;

/** Every address that `SampleService` makes is in one of these. */
export const SAMPLE_PREFIXES = ['10.0.0.0/8', 'fd00::/16'];

export const familyOf = (address: string): Family => (address.includes(':') ? 'IPv6' : 'IPv4');

export interface NodeSpec {
  name?: string;
  ips: readonly string[];
  podCIDRs?: readonly string[];
}

export function nodeObject({ name = NODE_NAME, ips, podCIDRs }: NodeSpec): ApiObject {
  return {
    kind: 'Node',
    metadata: { name },
    spec: { podCIDR: podCIDRs?.[0], podCIDRs },
    status: { addresses: ips.map((address) => ({ type: 'InternalIP', address })) },
  };
}

export interface Conditions {
  ready?: boolean;
  serving?: boolean;
  terminating?: boolean;
}

export const READY: Conditions = { ready: true, serving: true, terminating: false };

export interface ServiceOptions {
  families: readonly Family[];
  type?: 'ClusterIP' | 'NodePort' | 'LoadBalancer';
  protocol?: 'TCP' | 'UDP';
  /** One entry for each pod, with a gap where a pod is gone. The default is one ready pod. */
  pods?: readonly (Conditions | undefined)[];
  /** More fields of the spec. */
  spec?: Record<string, unknown>;
}

/** A Service with its endpoints. Its number gives it a name, addresses and ports of its own. */
export class SampleService {
  readonly name: string;
  readonly nodePort: number;

  constructor(
    private readonly number: number,
    readonly options: ServiceOptions,
  ) {
    this.name = `service-${number}`;
    this.nodePort = 30_000 + number;
  }

  clusterIP = (family: Family): string => this.#address(family, 96);
  balancerIP = (family: Family): string => this.#address(family, 97);
  externalIP = (family: Family): string => this.#address(family, 98);
  podIP = (family: Family, pod = 0): string => this.#address(family, 200 + pod);

  objects(): ApiObject[] {
    const { families } = this.options;
    return [...families.map((family) => this.#slice(family)), this.#endpoints(families[0]!), this.#service()];
  }

  #address(family: Family, block: number): string {
    const { number } = this;
    return family === 'IPv4'
      ? `10.${block}.${1 + Math.floor(number / 200)}.${1 + (number % 200)}`
      : `fd00:${block}::${number}`;
  }

  #port(port: number): Record<string, unknown> {
    return { name: 'main', protocol: this.options.protocol ?? 'TCP', port };
  }

  #pods(family: Family): { ip: string; conditions: Conditions }[] {
    return (this.options.pods ?? [READY]).flatMap((conditions, pod) =>
      conditions ? { ip: this.podIP(family, pod), conditions } : [],
    );
  }

  #service(): ApiObject {
    const { families, type = 'ClusterIP', spec } = this.options;
    const isExternal = type !== 'ClusterIP';
    // A load balancer may have addresses of a family that its Service lacks.
    const ingress = BOTH.map((family) => ({ ip: this.balancerIP(family), ipMode: 'VIP' }));
    return {
      kind: 'Service',
      metadata: { name: this.name },
      spec: {
        type,
        clusterIP: this.clusterIP(families[0]!),
        clusterIPs: families.map(this.clusterIP),
        ipFamilies: families,
        ipFamilyPolicy: families.length > 1 ? 'RequireDualStack' : 'SingleStack',
        ports: [
          {
            ...this.#port(SERVICE_PORT),
            targetPort: TARGET_PORT,
            nodePort: isExternal ? this.nodePort : undefined,
          },
        ],
        sessionAffinity: 'None',
        internalTrafficPolicy: 'Cluster',
        externalTrafficPolicy: isExternal ? 'Cluster' : undefined,
        ...spec,
      },
      status: { loadBalancer: type === 'LoadBalancer' ? { ingress } : {} },
    };
  }

  #slice(family: Family): ApiObject {
    return {
      kind: 'EndpointSlice',
      metadata: {
        name: `${this.name}-${family.toLowerCase()}`,
        labels: { 'kubernetes.io/service-name': this.name },
      },
      addressType: family,
      ports: [this.#port(TARGET_PORT)],
      endpoints: this.#pods(family).map(({ ip, conditions }) => ({
        addresses: [ip],
        conditions,
        nodeName: NODE_NAME,
      })),
    };
  }

  /** What releases before 1.19 read in place of slices. */
  #endpoints(family: Family): ApiObject {
    const addresses = this.#pods(family)
      .filter(({ conditions }) => conditions.ready !== false)
      .map(({ ip }) => ({ ip, nodeName: NODE_NAME }));
    const subsets = addresses.length > 0 ? [{ addresses, ports: [this.#port(TARGET_PORT)] }] : [];
    return { kind: 'Endpoints', metadata: { name: this.name }, subsets };
  }
}
