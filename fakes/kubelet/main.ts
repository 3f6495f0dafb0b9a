// The mock kubelet. It takes a real one's flags, and reads those that it needs.
import { parseArgs } from 'node:util';
import { messageOf } from '../../harness/model/outcomes.js';
import { parseDuration } from '../../harness/options/units.js';
import { behaviourFlags, behaviourOf } from '../behaviour.js';
import { behaviours } from './behaviours.js';

const text = { type: 'string' } as const;

async function main(): Promise<void> {
  const { values } = parseArgs({
    options: {
      ...behaviourFlags,
      version: { type: 'boolean' },
      'call-timeout': { ...text, default: '2m' },
      config: text,
      'container-runtime-endpoint': { ...text, default: '' },
      'hostname-override': { ...text, default: '' },
      kubeconfig: { ...text, default: '' },
      'node-ip': text,
      'root-dir': { ...text, default: '' },
      v: text,
    },
  });
  const has = behaviourOf(behaviours, [...(values.defect ?? []), ...(values.variation ?? [])]);
  if (values.version) return console.log('Kubernetes v1.34.0-mock');
  for (const flag of ['container-runtime-endpoint', 'hostname-override', 'kubeconfig', 'root-dir'] as const)
    if (!values[flag]) throw new Error(`--${flag} is required`);

  const { ApiClient } = await import('../api-server/client.js');
  const { runKubelet } = await import('./kubelet.js');
  const kubelet = {
    nodeName: values['hostname-override'],
    root: values['root-dir'],
    api: ApiClient.fromKubeconfig(values.kubeconfig),
    callTimeoutMs: parseDuration(values['call-timeout']),
    has,
    log: console.error,
  };
  await runKubelet(kubelet, values['container-runtime-endpoint']);
}

main().catch((error: unknown) => {
  console.error(`mock kubelet: ${messageOf(error)}`);
  process.exit(1);
});
