// The fields of API objects that the mock reads.
import type { ApiObject } from '../../api-server/objects.js';
import type { NodeAddress } from '../logic/node-ips.js';

export interface Node extends ApiObject {
  spec?: { podCIDRs?: string[] };
  status?: { addresses?: NodeAddress[] };
}

export interface Service extends ApiObject {
  spec: {
    clusterIPs: string[];
    ports: { name: string; protocol: string; port: number; nodePort?: number }[];
    externalIPs?: string[];
    loadBalancerSourceRanges?: string[];
    healthCheckNodePort?: number;
  };
  status?: { loadBalancer?: { ingress?: { ip: string }[] } };
}

export interface EndpointSlice extends ApiObject {
  addressType: string;
  ports: { name: string; port: number }[];
  endpoints: { addresses: [string]; conditions?: { ready?: boolean }; nodeName?: string }[];
}
