// node bench/run.js: the help, and every suite on its mock.
import { kubeproof, measure, print } from './measure.js';

print('kubeproof --help', await measure(() => kubeproof(['--help']), 21));
print('kubeproof run', await measure(() => kubeproof(['run']), 3));
