// Gives a user's manifests to the API server.
import { ignoring } from '../../fakes/api-server/client.js';
import type { ApiObject } from '../../fakes/api-server/objects.js';
import { groupOf, pathOf } from '../../fakes/api-server/resources.js';
import { ApiError } from '../../fakes/api-server/status.js';
import { SNAPSHOT_DEFINITIONS } from '../../fakes/sidecars/snapshot-api.js';
import { UsageError } from '../../harness/model/outcomes.js';
import { pollUntil, type Deadline } from '../../harness/support/wait.js';
import type { Cluster, Served } from './cluster.js';
import { containersOf, podSpecOf, WORKLOADS, type Manifest } from './manifests.js';

/** Charts bring these for add-ons and distributions, on which no driver's work depends. */
const OPTIONAL = /^(monitoring\.coreos\.com|security\.openshift\.io)\/| PodSecurityPolicy$/;

const DEFINITION = 'CustomResourceDefinition';

/** A webhook comes last, since it would refuse all objects until its pod runs. */
function turnOf({ object: { kind } }: Manifest): number {
  if (kind === 'Namespace' || kind === DEFINITION) return 0;
  if (kind.endsWith('WebhookConfiguration')) return 4;
  return kind === 'Pod' ? 3 : WORKLOADS.includes(kind) ? 2 : 1;
}

/** The nodes have this machine's few cores, and no cgroups that would hold a container to its share. */
function withoutRequests(given: ApiObject): ApiObject {
  const object = structuredClone(given);
  const pod = podSpecOf(object);
  for (const { resources } of pod ? containersOf(pod) : [])
    if (resources?.requests ?? resources?.limits)
      resources.requests = { ...resources.requests, cpu: '0', memory: '0' };
  return object;
}

function refusal({ object, where, fields }: Manifest, message: string): UsageError {
  const named = message.match(/[a-z]\w*(\.[\w-]+|\[\d+\])+|(?<=unknown field ")\w+/gi) ?? [];
  const withParents = (path: string): string[] =>
    path ? [path, ...withParents(path.replace(/(^|[.[])[^.[]*$/, ''))] : [];
  // A mistake of type is named by the Go struct's field, with no indexes.
  const lineOf = (path: string): string | undefined =>
    Object.entries(fields).find(
      ([field]) => field === path || field.replace(/\[\d+\]/g, '') === path.replace(/^[A-Z]\w*\./, ''),
    )?.[1];
  const line = named.flatMap(withParents).map(lineOf).find(Boolean);
  return new UsageError(
    `${line ?? where}: the API server refuses the ${object.kind} ${object.metadata.name}: ${message}`,
  );
}

export interface Applied {
  /** As the server has stored them. */
  objects: ApiObject[];
  /** The objects of add-ons that the cluster lacks. */
  leftOut: string[];
}

/** It adds the namespaces and the snapshot CRDs that the manifests expect to find. */
export async function applyManifests(
  cluster: Cluster,
  given: readonly Manifest[],
  namespace: string,
  deadline: Deadline,
): Promise<Applied> {
  const isBrought = ({ kind, metadata }: ApiObject): boolean =>
    given.some(({ object }) => object.kind === kind && object.metadata.name === metadata.name);
  const namespaces = new Set([
    namespace,
    ...given.map(({ object }) => object.metadata.namespace || namespace),
  ]);
  const added = [
    ...[...namespaces].map((name) => ({ apiVersion: 'v1', kind: 'Namespace', metadata: { name } })),
    ...SNAPSHOT_DEFINITIONS,
  ]
    .filter((object) => !isBrought(object))
    .map((object): Manifest => ({
      object,
      fields: {},
      where:
        given.find((one) => one.object.metadata.namespace === object.metadata.name)?.where ?? '--namespace',
    }));
  const manifests = [...added, ...given].toSorted((a, b) => turnOf(a) - turnOf(b));
  const defined = manifests.flatMap(({ object: { kind, spec } }) =>
    kind === DEFINITION ? (spec as { group?: string })?.group : [],
  );
  const discovered = new Map<string, Served[]>();

  async function resourceOf({ apiVersion = '', kind }: ApiObject): Promise<Served | undefined> {
    const known = (): Served | undefined =>
      discovered.get(apiVersion)?.find((one) => one.kind === kind && !one.name.includes('/'));
    const discover = async (): Promise<Served | undefined> => {
      discovered.set(apiVersion, await cluster.served(apiVersion));
      return known();
    };
    // A new definition takes a moment to be served.
    const timeoutMs = defined.includes(groupOf({ apiVersion })) ? Math.min(deadline.timeoutMs, 20_000) : 0;
    return known() ?? pollUntil(discover, { ...deadline, timeoutMs, fastestMs: 50 });
  }

  const applied: Applied = { objects: [], leftOut: [] };
  for (const manifest of manifests) {
    const body = withoutRequests(manifest.object);
    const { apiVersion = '', kind, metadata } = body;
    const resource = await resourceOf(body);
    if (!resource && OPTIONAL.test(`${apiVersion} ${kind}`)) {
      applied.leftOut.push(`${kind} ${metadata.name}`);
      continue;
    }
    if (!resource)
      throw refusal(
        manifest,
        `it has no such kind in ${apiVersion}. If a CRD defines it, add that to --manifests`,
      );
    const place = resource.namespaced ? metadata.namespace || namespace : undefined;
    // What `kubectl get -o yaml` adds is of another cluster.
    Object.assign(metadata, { resourceVersion: undefined, uid: undefined, managedFields: undefined });
    const path = pathOf({ apiVersion, plural: resource.name }, place);
    if (kind === 'Pod')
      await pollUntil(
        () =>
          cluster
            .call('GET', `/api/v1/namespaces/${place}/serviceaccounts/default`)
            .catch(ignoring('NotFound')),
        deadline,
      );
    try {
      const contentType = 'application/merge-patch+json';
      applied.objects.push(
        (await cluster
          .call('POST', `${path}?fieldValidation=Strict`, { body })
          .catch(ignoring('AlreadyExists'))) ??
          (await cluster.call(
            'PATCH',
            `${path}/${encodeURIComponent(metadata.name)}?fieldValidation=Strict`,
            { body, contentType },
          )),
      );
    } catch (error) {
      throw error instanceof ApiError ? refusal(manifest, error.message) : error;
    }
  }
  for (const { kind, spec } of SNAPSHOT_DEFINITIONS) {
    const { group, names } = spec as { group: string; names: { kind: string } };
    await resourceOf({ apiVersion: `${group}/v1`, kind: names.kind, metadata: { name: kind } });
  }
  return applied;
}
