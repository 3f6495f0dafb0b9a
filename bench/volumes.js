// Usage: node bench/volumes.js [PATH of a kubelet]…
// Run it as root, or the scenarios with disks are skipped.
import { kubeproof, measure, print } from './measure.js';

print('the volumes suite on the mock', await measure(() => kubeproof(['run', 'volumes', '--require-all'])));
for (const real of process.argv.slice(2)) {
  const times = await measure(() => kubeproof(['volumes', '--bin', real, '--require-all']), 3);
  print(`the volumes suite on ${real}`, times);
}
