// The process behind `kubeproof fake api-server --kubernetes DIR`.
import { join } from 'node:path';
import { ignoring } from '../../fakes/api-server/client.js';
import { readManifests, type Manifest } from '../../fakes/api-server/manifests.js';
import type { ApiObject } from '../../fakes/api-server/objects.js';
import { DEFINITIONS, NODE_RESOURCES, pathOf } from '../../fakes/api-server/resources.js';
import { ApiError } from '../../fakes/api-server/status.js';
import type { apiServer } from '../../fakes/standalone/kinds/api-server.js';
import { serveFake } from '../../fakes/standalone/process.js';
import { CannotRun, Skip, UsageError } from '../../harness/model/outcomes.js';
import { pollUntil } from '../../harness/support/wait.js';
import type { Cluster } from './cluster.js';
import { API_SERVER_PROGRAMS, startControlPlane } from './control-plane.js';
import { findKubernetes } from './programs.js';

const MERGE = 'application/merge-patch+json';

/** Waits until a new definition's resources are served. */
async function established(cluster: Cluster, { spec }: ApiObject): Promise<void> {
  type Spec = { group: string; names: { plural: string }; versions: { name: string; served: boolean }[] };
  const { group, names, versions } = spec as Spec;
  for (const { name } of versions.filter(({ served }) => served)) {
    const isServed = async (): Promise<boolean> =>
      (await cluster.served(`${group}/${name}`)).some((one) => one.name === names.plural);
    if (!(await pollUntil(isServed, { timeoutMs: 30_000 })))
      throw new CannotRun(`${names.plural}.${group} was not served within 30 s of its definition`);
  }
}

/** As the fake does, it takes an object in any namespace, with its status, and over one that exists. */
async function load(cluster: Cluster, { object, where }: Manifest): Promise<void> {
  const { kind, status, metadata } = object;
  const apiVersion = object.apiVersion ?? NODE_RESOURCES.find((one) => one.kind === kind)?.apiVersion ?? 'v1';
  const served = await cluster.served(apiVersion);
  const resource = served.find((one) => one.kind === kind && !one.name.includes('/'));
  if (!resource) throw new UsageError(`${where(['kind'])}: it does not serve '${kind}' of ${apiVersion}`);
  const namespace = resource.namespaced ? metadata.namespace || 'default' : undefined;
  if (namespace)
    await cluster
      .create({ kind: 'Namespace', metadata: { name: namespace } })
      .catch(ignoring('AlreadyExists'));
  const collection = pathOf({ apiVersion, plural: resource.name }, namespace);
  const path = `${collection}/${encodeURIComponent(metadata.name)}`;
  const body = {
    ...object,
    apiVersion,
    metadata: { ...metadata, uid: undefined, resourceVersion: undefined },
  };
  const exists = await cluster.call('GET', path).catch(ignoring('NotFound'));
  await (exists
    ? cluster.call('PATCH', path, { body, contentType: MERGE })
    : cluster.call('POST', collection, { body }));
  if (kind === DEFINITIONS.kind) await established(cluster, object);
  else if (status && served.some(({ name }) => name === `${resource.name}/status`))
    await cluster.call('PATCH', `${path}/status`, { body: { status }, contentType: MERGE });
}

serveFake(() => ({
  async start(given, tools) {
    const { kubernetes, port, objects = [] } = given as Parameters<typeof apiServer.start>[0];
    const programs = findKubernetes(API_SERVER_PROGRAMS, kubernetes);
    if (programs instanceof Skip) throw programs;
    const manifests = await readManifests(objects);
    const folder = join(tools.folder, 'control-plane');
    // Before etcd 3.4.31, the cache lets a watch with no resourceVersion time out, and Python's client starts with one.
    const flags = ['--watch-cache=false'];
    const { cluster, version, processes } = await startControlPlane({ programs, folder, port, flags }, tools);
    for (const manifest of manifests) {
      await load(cluster, manifest).catch((error: unknown) => {
        if (!(error instanceof ApiError)) throw error;
        // The real server may quote what it refuses.
        const why =
          manifest.object.kind === 'Secret' ? `it refuses this Secret: ${error.reason}` : error.message;
        throw new UsageError(`${manifest.where([])}: ${why}`);
      });
    }
    for (const { current } of processes) void current!.exited.then(tools.end);
    return { url: cluster.url, kubeconfig: cluster.kubeconfig, version };
  },
}));
