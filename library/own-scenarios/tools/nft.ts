import { isIP } from 'node:net';
import type { ZodType } from 'zod';
import { loadRuleset } from '../../../fakes/nft/dry-run.js';
import { startNftExecutor } from '../../../fakes/nft/executor.js';
import { FAMILIES, prefixContains, writtenFamily } from '../../../harness/address.js';
import { zod } from '../../../harness/input/schema.js';
import { NODE_PREFIXES, SERVICE_PREFIXES } from '../../../suites/nft/balancer/clusters.js';
import type { Controller } from '../../../suites/nft/balancer/controller.js';
import { openNetwork } from '../../../suites/nft/balancer/gateway.js';
import type { GeneratorContext } from '../../../suites/nft/balancer/generator-mode.js';
import type { FilesContext } from '../../../suites/nft/files/context.js';
import { refusedRuleset } from '../../../suites/nft/load-errors.js';
import type { Ruleset } from '../../../suites/nft/ruleset.js';
import type {
  BalancerCluster,
  Gateway,
  NftControllerTools,
  NftFilesTools,
  NftGeneratorTools,
} from '../../tools/nft.js';
import type { ToolFactory, ToolInputs } from './common.js';
import { clusterOf, connect, destinationOf, machineOf } from './machine.js';

const isIn = (prefixes: string[], address: string): boolean =>
  isIP(address) > 0 && prefixes.some((prefix) => prefixContains(prefix, address));

/** The test network has no other addresses, so no target could reach them. */
function checkedCluster(name: string, cluster: unknown, { guard }: ToolInputs): BalancerCluster {
  const z = zod();
  const addressOf = (prefixes: string[]): ZodType<string> =>
    z.string().refine((address) => isIn(prefixes, address), `must be an address of ${prefixes.join(' or ')}`);
  const port = z.int().min(1).max(65_535);
  const service = z.strictObject({
    name: z.string(),
    family: z.enum(FAMILIES),
    address: addressOf(SERVICE_PREFIXES),
    ports: z.array(z.strictObject({ protocol: z.enum(['TCP', 'UDP']), port, nodePort: port })).min(1),
  });
  const areUnique = (keys: string[]): boolean => new Set(keys).size === keys.length;
  const schema = z.strictObject({
    nodes: z
      .array(z.strictObject({ name: z.string(), addresses: z.array(addressOf(NODE_PREFIXES)) }))
      .refine((nodes) => areUnique(nodes.map((node) => node.name)), 'must not repeat a name'),
    services: z
      .array(
        service.refine(
          ({ family, address }) => writtenFamily(address) === family,
          'must have an address of its family',
        ),
      )
      .refine((services) => areUnique(services.map((one) => one.name)), 'must not repeat a name')
      .refine(
        (services) =>
          areUnique(
            services.flatMap(({ address, ports }) =>
              ports.map((one) => `${address} ${one.protocol} ${one.port}`),
            ),
          ),
        'must not repeat a port of an address',
      ),
  });
  return guard.checked(name, schema, cluster);
}

async function gatewayWith(ruleset: Ruleset, inputs: ToolInputs): Promise<Gateway> {
  const { guard, tools, run } = inputs;
  const { gateway: host, client, backend } = await openNetwork({ ...run, defer: tools.defer });
  const nft = await startNftExecutor({ host, signal: tools.signal });
  const errors = await loadRuleset(nft, ruleset.file);
  if (errors.length > 0) throw refusedRuleset(ruleset.locate(errors), ruleset.analysis.findings);
  return guard.wrap<Gateway>('the gateway', {
    ...machineOf(host, inputs),
    rules: async () => (await nft.run(['list', 'ruleset'])).stdout,
    async serve(given) {
      const at = destinationOf('serve', given, inputs);
      if (!isIn(NODE_PREFIXES, at.address))
        guard.mistake(`serve: the nodes have ${NODE_PREFIXES.join(' and ')}`);
      await backend.call('serve', [at]);
    },
    connect: (to) => connect(client, destinationOf('connect', to, inputs), inputs),
  });
}

function clustersOf(given: unknown[], inputs: ToolInputs): BalancerCluster[] {
  if (given.length === 0) inputs.guard.mistake('follow needs a cluster');
  return given.map((cluster) => checkedCluster('follow', cluster, inputs));
}

export const filesTools: ToolFactory<FilesContext, NftFilesTools> = ({ inspections }, inputs) => ({
  rulesets: inspections.map(({ ruleset }, index) =>
    inputs.guard.wrap('the ruleset', {
      name: [...new Set(inputs.settings.files)][index]!,
      load: () => gatewayWith(ruleset, inputs),
    }),
  ),
});

export const generatorTools: ToolFactory<GeneratorContext, NftGeneratorTools> = (context, inputs) => ({
  follow: (...clusters) => context.follow(clustersOf(clusters, inputs)),
  load: async (cluster) =>
    gatewayWith(await context.generate(checkedCluster('load', cluster, inputs)), inputs),
});

export const controllerTools: ToolFactory<Controller, NftControllerTools> = (controller, inputs) => ({
  follow: (...clusters) => controller.follow(clustersOf(clusters, inputs)),
  cluster: clusterOf(controller.cluster, inputs),
  failNextCall: () => controller.failNextCall(),
  kill: () => controller.stop(),
});
