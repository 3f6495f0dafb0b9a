// The mock controller: watches Nodes and Services, and loads their ruleset with the nft on its PATH.
import { spawnSync } from 'node:child_process';
import { parseArgs } from 'node:util';
import { ApiClient } from '../api-server/client.js';
import { Informer } from '../api-server/informer.js';
import type { ApiObject } from '../api-server/objects.js';
import { behaviourFlags, behaviourOf } from '../behaviour.js';
import type { Cluster, ClusterService, ServicePort } from './cluster.js';
import { QUIRKS } from './defects.js';
import { rulesetFor, TABLE } from './rules.js';

interface Node extends ApiObject {
  status: { addresses: { type: string; address: string }[] };
}

interface Service extends ApiObject {
  spec: { ipFamilies: [ClusterService['family']]; loadBalancerIP: string; ports: ServicePort[] };
}

/** Changes that come together are loaded together. */
const BATCH_MS = 5;
const RETRY_MS = 100;

const { values } = parseArgs({ options: { ...behaviourFlags, kubeconfig: { type: 'string' } } });
const has = behaviourOf(QUIRKS, [...(values.defect ?? []), ...(values.variation ?? [])]);
const client = ApiClient.fromKubeconfig(values.kubeconfig!);

const nft = (args: string[], input = ''): boolean =>
  spawnSync('nft', args, { input, stdio: ['pipe', 'ignore', 'inherit'] }).status === 0;

let started = false;
let timer: NodeJS.Timeout | undefined;

function scheduleSync(delayMs = BATCH_MS): void {
  clearTimeout(timer);
  if (started) timer = setTimeout(sync, delayMs);
}

const onBreak = (): boolean => !has('stops-at-dropped-watch');
const nodes = new Informer<Node>(client, '/api/v1/nodes', {
  onChange: ({ type }) => (type === 'MODIFIED' && has('ignores-node-updates')) || scheduleSync(),
  onBreak,
});
const services = new Informer<Service>(client, '/api/v1/services', {
  onChange: () => scheduleSync(),
  onBreak,
});

function sync(): void {
  const cluster: Cluster = {
    nodes: [...nodes.objects].map(([name, { status }]) => ({
      name,
      addresses: status.addresses.filter(({ type }) => type === 'InternalIP').map(({ address }) => address),
    })),
    services: [...services.objects].map(([name, { spec }]) => ({
      name,
      family: spec.ipFamilies[0],
      address: spec.loadBalancerIP,
      ports: spec.ports,
    })),
  };
  if (has('deletes-before-loading'))
    for (const family of ['ip', 'ip6']) nft(['delete', 'table', family, TABLE]);
  if (!nft(['-f', '-'], rulesetFor(cluster, has)) && !has('no-retry')) scheduleSync(RETRY_MS);
}

await Promise.all([nodes.synced, services.synced]);
started = true;
if (!has('trusts-existing-rules') || !nft(['list', 'table', 'ip', TABLE])) sync();
// It stays up even if its watches have ended.
setInterval(() => {}, 2 ** 30);
