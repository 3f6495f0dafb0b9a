export interface Resource {
  /** As in a URL: `nodes`. */
  plural: string;
  kind: string;
  /** `v1`, or `group/version`. */
  apiVersion: string;
  namespaced: boolean;
  /** Its status is written through the `status` subresource, and only there. */
  hasStatus: boolean;
}

function resource(apiVersion: string, kind: string, ...traits: ('namespaced' | 'status')[]): Resource {
  const singular = kind.toLowerCase();
  return {
    plural: kind === 'Endpoints' ? singular : singular.replace(/s$/, 'se') + 's',
    kind,
    apiVersion,
    namespaced: traits.includes('namespaced'),
    hasStatus: traits.includes('status'),
  };
}

/** What the programs on a node read and write. */
export const NODE_RESOURCES: readonly Resource[] = [
  resource('v1', 'ConfigMap', 'namespaced'),
  resource('v1', 'Endpoints', 'namespaced'),
  resource('v1', 'Event', 'namespaced'),
  resource('v1', 'Namespace', 'status'),
  resource('v1', 'Node', 'status'),
  resource('v1', 'PersistentVolume', 'status'),
  resource('v1', 'PersistentVolumeClaim', 'namespaced', 'status'),
  resource('v1', 'Pod', 'namespaced', 'status'),
  resource('v1', 'Secret', 'namespaced'),
  resource('v1', 'Service', 'namespaced', 'status'),
  resource('v1', 'ServiceAccount', 'namespaced'),
  resource('coordination.k8s.io/v1', 'Lease', 'namespaced'),
  resource('discovery.k8s.io/v1', 'EndpointSlice', 'namespaced'),
  resource('events.k8s.io/v1', 'Event', 'namespaced'),
  resource('networking.k8s.io/v1', 'ServiceCIDR', 'status'),
  resource('node.k8s.io/v1', 'RuntimeClass'),
  resource('resource.k8s.io/v1', 'ResourceClaim', 'namespaced', 'status'),
  resource('resource.k8s.io/v1', 'ResourceSlice'),
  resource('storage.k8s.io/v1', 'CSIDriver'),
  resource('storage.k8s.io/v1', 'CSINode'),
  resource('storage.k8s.io/v1', 'StorageClass'),
  resource('storage.k8s.io/v1', 'VolumeAttachment', 'status'),
];

/** Empty for the core group. */
export function groupOf({ apiVersion }: Pick<Resource, 'apiVersion'>): string {
  return apiVersion.includes('/') ? apiVersion.split('/')[0]! : '';
}

/** The path of a collection; without a namespace, of all namespaces. */
export function pathOf(resource: Pick<Resource, 'apiVersion' | 'plural'>, namespace?: string): string {
  const scope = namespace ? `/namespaces/${namespace}` : '';
  return `/${groupOf(resource) ? 'apis' : 'api'}/${resource.apiVersion}${scope}/${resource.plural}`;
}
