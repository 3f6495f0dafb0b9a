// The mock CSI driver as a process. It listens on CSI_ENDPOINT, and keeps its data in --state.
import { parseArgs } from 'node:util';
import { parseEndpoint } from '../../harness/grpc/endpoint.js';
import { behaviourFlags } from '../behaviour.js';
import { startCsiDriver } from './driver.js';

const { values } = parseArgs({
  options: { ...behaviourFlags, state: { type: 'string' }, 'controller-endpoint': { type: 'string' } },
});
if (!process.env.CSI_ENDPOINT || !values.state) {
  console.error('The mock driver needs CSI_ENDPOINT and --state FOLDER.');
  process.exit(2);
}
await startCsiDriver({
  endpoint: parseEndpoint(process.env.CSI_ENDPOINT),
  controllerEndpoint: values['controller-endpoint']
    ? parseEndpoint(values['controller-endpoint'])
    : undefined,
  stateFolder: values.state,
  defects: values.defect,
  variations: values.variation,
  onEvent: ({ rpc, code, message }) => code === 'OK' || console.error(`${rpc}: ${code}: ${message}`),
});
console.log(`listening on ${process.env.CSI_ENDPOINT}`);
