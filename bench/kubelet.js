// Usage: node bench/kubelet.js [PATH of a kubelet]…
import { kubeproof, measure, print } from './measure.js';

print('the kubelet suite on the mock', await measure(() => kubeproof(['run', 'kubelet'])));
for (const real of process.argv.slice(2))
  print(`the kubelet suite on ${real}`, await measure(() => kubeproof(['kubelet', '--bin', real]), 3));
