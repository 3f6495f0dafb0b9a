import { groupOf, type Resource } from './resources.js';

const VERSION = { major: '1', minor: '34', gitVersion: 'v1.34.0-kubeproof', platform: 'linux/amd64' };

function describeResource({ plural, kind, namespaced, hasStatus }: Resource): unknown[] {
  const verbs = ['create', 'delete', 'get', 'list', 'patch', 'update', 'watch'];
  const main = { name: plural, singularName: kind.toLowerCase(), namespaced, kind, verbs };
  const status = { ...main, name: `${plural}/status`, singularName: '', verbs: ['get', 'patch', 'update'] };
  return hasStatus ? [main, status] : [main];
}

function describeGroup(name: string, resources: readonly Resource[]): Record<string, unknown> {
  const apiVersions = new Set(resources.filter((one) => groupOf(one) === name).map((one) => one.apiVersion));
  const versions = [...apiVersions].map((groupVersion) => ({
    groupVersion,
    version: groupVersion.split('/')[1],
  }));
  return { name, versions, preferredVersion: versions[0] };
}

/** The document at a path that names no resource, if there is one. A string is plain text. */
export function discover(path: string, resources: readonly Resource[]): unknown {
  if (['/healthz', '/livez', '/readyz'].includes(path)) return 'ok';
  if (path === '/version') return VERSION;
  if (path === '/api') return { kind: 'APIVersions', versions: ['v1'], serverAddressByClientCIDRs: [] };
  const groups = [...new Set(resources.map(groupOf))].filter(Boolean);
  if (path === '/apis') {
    return {
      kind: 'APIGroupList',
      apiVersion: 'v1',
      groups: groups.map((name) => describeGroup(name, resources)),
    };
  }
  const group = groups.find((name) => path === `/apis/${name}`);
  if (group) return { kind: 'APIGroup', apiVersion: 'v1', ...describeGroup(group, resources) };
  const served = resources.filter((one) => path === `/${groupOf(one) ? 'apis' : 'api'}/${one.apiVersion}`);
  if (!served[0]) return undefined;
  const groupVersion = served[0].apiVersion;
  return {
    kind: 'APIResourceList',
    apiVersion: 'v1',
    groupVersion,
    resources: served.flatMap(describeResource),
  };
}
