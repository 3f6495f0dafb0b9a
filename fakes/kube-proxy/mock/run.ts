import type { ApiClient } from '../../api-server/client.js';
import { Informer } from '../../api-server/informer.js';
import { keyOf, type ApiObject, type Change } from '../../api-server/objects.js';
import type { Family } from '../logic/addresses.js';
import type { Situation } from '../logic/complaints.js';
import type { EndpointSlice, Node, Service } from './api-types.js';
import { HealthCheckPorts, serveHealthz } from './health.js';
import { manageNode } from './node-manager.js';
import { has } from './process.js';
import { Proxier } from './proxier.js';
import { planRules, readyEndpoints } from './service-ports.js';

export interface RunOptions {
  client: ApiClient;
  nodeName: string;
  node?: Node;
  situation: Situation;
  families: Family[];
  syncPeriodMs: number;
}

/** Follows the API server for ever. */
export async function run({
  client,
  nodeName,
  node,
  situation,
  families,
  syncPeriodMs,
}: RunOptions): Promise<void> {
  let proxiers: Proxier[] = [];

  async function follow<T extends ApiObject>(path: string, overlooked?: Change['type']): Promise<() => T[]> {
    const objects = new Map<string, T>();
    const onChange = ({ type, object }: Change<T>): void => {
      if (type === overlooked) return;
      if (type === 'DELETED') objects.delete(keyOf(object.metadata));
      else objects.set(keyOf(object.metadata), object);
      for (const proxier of proxiers) proxier.queue();
    };
    await new Informer<T>(client, path, { onChange }).synced;
    return () => [...objects.values()];
  }

  const [services, slices] = await Promise.all([
    follow<Service>('/api/v1/services', has('keeps-deleted-services') ? 'DELETED' : undefined),
    follow<EndpointSlice>(
      '/apis/discovery.k8s.io/v1/endpointslices',
      has('keeps-stale-endpoints') ? 'MODIFIED' : undefined,
    ),
    manageNode(client, nodeName, node, situation.config),
  ]);

  proxiers = families.map((family) => {
    const healthCheckPorts = new HealthCheckPorts(family);
    const hasLocalEndpoints = (service: Service): boolean =>
      readyEndpoints(service, slices(), family).some(({ endpoints }) =>
        endpoints.some((one) => one.nodeName === nodeName),
      );
    return new Proxier({
      family,
      mode: situation.config.mode,
      syncPeriodMs,
      plan: () => planRules(family, situation, services(), slices()),
      onSynced: () => healthCheckPorts.update(services(), hasLocalEndpoints),
    });
  });
  const keepsUp = ({ behindSince = Infinity }: Proxier): boolean =>
    performance.now() - behindSince < 2 * syncPeriodMs;
  serveHealthz(() => (has('families-share-health') ? proxiers.some(keepsUp) : proxiers.every(keepsUp)));
  for (const proxier of proxiers) proxier.queue();
}
