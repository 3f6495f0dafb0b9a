// Usage: node bench/registrar.js [PATH of csi-node-driver-registrar]
import { kubeproof, measure, print } from './measure.js';

const [real] = process.argv.slice(2);
print('the registrar suite on the mock', await measure(() => kubeproof(['run', 'registrar'])));
if (real) print(`the registrar suite on ${real}`, await measure(() => kubeproof(['registrar', '--', real])));
