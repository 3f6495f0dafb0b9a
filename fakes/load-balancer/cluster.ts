// What a generator is given, as JSON. docs/nft.md is its contract.

export type ClusterNode = {
  name: string;
  /** Of either family, in any order. */
  addresses: string[];
};

export type ServicePort = {
  protocol: 'TCP' | 'UDP';
  port: number;
  nodePort: number;
};

export type ClusterService = {
  name: string;
  family: 'IPv4' | 'IPv6';
  /** Where clients connect. */
  address: string;
  ports: ServicePort[];
};

export type Cluster = {
  nodes: ClusterNode[];
  services: ClusterService[];
};
