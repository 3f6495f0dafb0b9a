// Usage: node bench/kube-proxy.js [KUBE-PROXY…]
import { kubeproof, measure, print } from './measure.js';

print('kube-proxy, the sound mock', await measure(() => kubeproof(['run', 'kube-proxy:binary']), 3));
print('kube-proxy --check', await measure(() => kubeproof(['run', 'kube-proxy:check'])));
for (const bin of process.argv.slice(2)) {
  print(`kube-proxy --bin ${bin}`, await measure(() => kubeproof(['kube-proxy', '--bin', bin]), 3));
}
