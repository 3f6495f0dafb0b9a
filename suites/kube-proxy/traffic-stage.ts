// The traffic scenarios of one mode share a kube-proxy, each with a Service of its own.
import { inMode, type Context, type ProxyScenario } from './context.js';
import { serve, startCluster, type Cluster } from './rig/cluster.js';
import type { ProxyMode } from './rig/kernel-rules.js';
import type { SampleService, ServiceOptions } from './rig/objects.js';

export interface Stage extends Context {
  cluster: Cluster;
  service: SampleService;
}

export interface TrafficScenario extends Pick<ProxyScenario, 'title' | 'about' | 'source' | 'catches'> {
  name: string;
  service: Partial<ServiceOptions>;
  run(stage: Stage): Promise<void>;
}

export function staged(
  mode: ProxyMode,
  { name, service: options, run, ...info }: TrafficScenario,
): ProxyScenario {
  return {
    ...info,
    id: `kube-proxy/${mode}/${name}`,
    level: 'must',
    needs: [inMode(mode)],
    async run(context) {
      const { rig } = context;
      const cluster = await rig.share(`cluster in ${mode} mode`, () => startCluster(rig, { mode }, rig.run));
      const { proxy } = cluster;
      context.watchLog(proxy.process.log);
      const service = proxy.publish(proxy.service(options));
      context.defer(() => proxy.withdraw(service));
      await Promise.all([proxy.sync(), serve(cluster, service)]);
      await run({ ...context, cluster, service });
    },
  };
}
