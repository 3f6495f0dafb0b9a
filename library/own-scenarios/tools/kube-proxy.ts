import { FAMILIES, type Family } from '../../../harness/address.js';
import { zod } from '../../../harness/input/schema.js';
import { inMode, type Context } from '../../../suites/kube-proxy/context.js';
import { Connections, sourceOf } from '../../../suites/kube-proxy/proxy/connections.js';
import { PROXY_MODES } from '../../../suites/kube-proxy/proxy/kernel-rules.js';
import { startProxyNetwork, type ProxyNetwork } from '../../../suites/kube-proxy/proxy/network.js';
import { SERVICE_PORT } from '../../../suites/kube-proxy/proxy/objects.js';
import { CLIENT_IP, GATEWAY_IP } from '../../../testbed/gateway.js';
import type { KubeProxy, KubeProxyTools, Service, ServiceOptions } from '../../tools/kube-proxy.js';
import type { ToolFactory, ToolInputs } from './common.js';
import { anyFields, checkFields, clusterOf, connect, destinationOf, machineOf } from './machine.js';

/** The test network has addresses for so many in one Service. */
const MOST_PODS = 20;

const familyOf = (family: unknown, { guard }: ToolInputs): Family =>
  guard.checked('the family', zod().enum(FAMILIES).default('IPv4'), family);

async function addService(
  network: ProxyNetwork,
  options: ServiceOptions,
  inputs: ToolInputs,
): Promise<Service> {
  const [z, { proxy }, { guard, tools }] = [zod(), network, inputs];
  const flag = z.boolean().optional();
  const schema = z.strictObject({
    type: z.enum(['ClusterIP', 'NodePort', 'LoadBalancer']).optional(),
    protocol: z.enum(['TCP', 'UDP']).optional(),
    families: z.array(z.enum(FAMILIES)).min(1).max(2).optional(),
    pods: z
      .array(z.strictObject({ ready: flag, serving: flag, terminating: flag, remote: flag }).nullable())
      .max(MOST_PODS)
      .optional(),
    hasExternalIPs: flag,
    spec: anyFields(),
  });
  const service = proxy.service();
  const update = async (name: string, changes: unknown): Promise<void> => {
    Object.assign(service.options, guard.checked(name, schema, changes));
    checkFields(guard, name, 'ServiceSpec', service.options.spec, 'spec');
    tools.step({ action: `publish the Service ${service.name}`, input: JSON.stringify(changes) });
    await proxy.publish(service);
    // It clears the tracked flows of a UDP Service after it has loaded the rules.
    await Promise.all([proxy.settle(), new Connections(network, service, tools).serve()]);
  };
  await update('addService', options);
  return guard.wrap<Service>('the Service', {
    name: service.name,
    port: SERVICE_PORT,
    nodePort: service.nodePort,
    clusterIP: (family) => service.clusterIP(familyOf(family, inputs)),
    balancerIP: (family) => service.balancerIP(familyOf(family, inputs)),
    externalIP: (family) => service.externalIP(familyOf(family, inputs)),
    podIP: (pod, family) =>
      service.podIP(familyOf(family, inputs), guard.checked('podIP', z.int().min(0).optional(), pod)),
    update: (changes) => update('update', changes),
  });
}

export const kubeProxyTools: ToolFactory<Context, KubeProxyTools> = (context, inputs) => ({
  async startProxy(options = {}) {
    const [z, { guard }] = [zod(), inputs];
    const schema = z.strictObject({
      mode: z.enum(PROXY_MODES).default(context.usualMode),
      configuration: anyFields().refine(
        (fields) => !fields?.mode,
        "must not have a mode: give 'mode' beside it",
      ),
    });
    const { mode, configuration: config } = guard.checked('startProxy', schema, options);
    await inMode(mode)(context);
    const network = await startProxyNetwork(context.launcher, { mode, config }, context);
    const { proxy } = network;
    return guard.wrap<KubeProxy>('the proxy', {
      ...machineOf(proxy.host, inputs),
      cluster: clusterOf(proxy.cluster, inputs),
      nodeIP: (family) => GATEWAY_IP[familyOf(family, inputs)],
      clientIP: (family) => CLIENT_IP[familyOf(family, inputs)],
      addService: (given = {}) => addService(network, given, inputs),
      sync: () => proxy.settle(),
      async connect({ from, ...to }) {
        guard.checked("connect: 'from'", z.enum(['client', 'pod', 'node']).optional(), from);
        const destination = destinationOf('connect', to, inputs);
        if (from === 'node') return connect(await network.node(), destination, inputs);
        const source = sourceOf({ ...destination, origin: from === 'pod' ? 'a pod' : 'outside' });
        return connect(network.client, destination, inputs, source);
      },
      rules: (family) => proxy.rules(familyOf(family, inputs)),
      log: () => proxy.process.log.since(0),
    });
  },
});
