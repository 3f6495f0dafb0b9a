// A cluster as the objects that a controller watches.
import { isIP } from 'node:net';
import { fieldOf, type ApiObject } from '../../../fakes/api-server/objects.js';
import { keyOf, type Store } from '../../../fakes/api-server/store.js';
import type { Cluster, ClusterNode, ClusterService } from '../../../fakes/load-balancer/cluster.js';

function nodeObject({ name, addresses }: ClusterNode): ApiObject {
  return {
    kind: 'Node',
    metadata: { name, labels: { 'kubernetes.io/hostname': name, 'kubernetes.io/os': 'linux' } },
    spec: {},
    status: {
      addresses: [
        ...addresses.map((address) => ({ type: 'InternalIP', address })),
        { type: 'Hostname', address: name },
      ],
      conditions: [{ type: 'Ready', status: 'True' }],
    },
  };
}

function serviceObject({ name, family, address, ports }: ClusterService): ApiObject {
  const clusterIP = address.replace(/.*[.:]/, family === 'IPv4' ? '10.96.0.' : 'fd00:96::');
  return {
    kind: 'Service',
    metadata: { name, namespace: 'default' },
    spec: {
      type: 'LoadBalancer',
      ipFamilies: [family],
      ipFamilyPolicy: 'SingleStack',
      clusterIP,
      clusterIPs: [clusterIP],
      loadBalancerIP: address,
      externalTrafficPolicy: 'Cluster',
      sessionAffinity: 'None',
      ports: ports.map((port) => ({
        ...port,
        name: `${port.protocol.toLowerCase()}-${port.port}`,
        targetPort: port.port,
      })),
    },
    status: { loadBalancer: { ingress: [{ ip: address }] } },
  };
}

function removeOthers(store: Store, plural: string, kept: { name: string }[]): void {
  const names = new Set(kept.map(({ name }) => name));
  for (const { metadata } of store.list(plural))
    if (!names.has(metadata.name)) store.remove(plural, keyOf(metadata));
}

/** A Service that exists is left as it is, with whatever the controller has written to it. */
export function publish(store: Store, { nodes, services }: Cluster): void {
  for (const node of nodes) store.put(nodeObject(node));
  removeOthers(store, 'nodes', nodes);
  for (const service of services)
    if (!store.get('services', `default/${service.name}`)) store.put(serviceObject(service));
  removeOthers(store, 'services', services);
}

/** A controller may give a Service an address of its own choice. */
export function ingressOf(store: Store, { name }: ClusterService): string | undefined {
  const ingress = fieldOf(store.get('services', `default/${name}`), 'status.loadBalancer.ingress');
  const address: unknown = Array.isArray(ingress) && fieldOf(ingress[0], 'ip');
  return typeof address === 'string' && isIP(address) ? address : undefined;
}
