// Defects that only a registration with a kubelet shows.
import { after, crash, fails, under, type Defect, type Defects } from './defect.js';

const withTopologyKey = (about: string, key: string): Defect =>
  after('NodeGetInfo', about, (reply) => (reply.accessibleTopology!.segments[key] = 'zone-a'));

export const registrationDefects: Defects = {
  'name-has-empty-label': after(
    'GetPluginInfo',
    'has two dots in a row in its name',
    (reply) => (reply.name = 'mock..kubeproof.test'),
  ),
  'node-info-left-out': under(
    'minimal',
    fails('NodeGetInfo', 'attaches nothing, and has no NodeGetInfo', undefined, 'UNIMPLEMENTED'),
  ),
  'topology-prefix-has-empty-label': withTopologyKey(
    'has two dots in a row in a topology key',
    'mock..kubeproof.test/zone',
  ),
  'topology-key-reserved': withTopologyKey('has a topology key under k8s.io', 'mock.csi.k8s.io/zone'),
  'crashes-on-path-authority': {
    about: "crashes when a socket's path comes as :authority",
    layer: ({ authority }, next) => (authority?.startsWith('/') ? crash() : next()),
  },
};
