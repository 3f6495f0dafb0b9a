import { UsageError } from '../../harness/model/outcomes.js';
import { didYouMean } from '../../harness/support/nearest.js';
import type { StandaloneFake } from './fake.js';
import { apiServer } from './kinds/api-server.js';
import { cri } from './kinds/cri.js';
import { csiDriver } from './kinds/csi-driver.js';
import { nft } from './kinds/nft.js';
import { registrationSocket, strictPlugin } from './kinds/plugin.js';
import { rbd } from './kinds/rbd.js';
import { kubeletRegistrar, registrar } from './kinds/registration.js';
import { certificateAuthority, tlsEndpoint, tlsPeer } from './kinds/tls.js';

export const standaloneFakes = {
  'api-server': apiServer,
  'certificate-authority': certificateAuthority,
  cri,
  'csi-driver': csiDriver,
  'kubelet-registrar': kubeletRegistrar,
  nft,
  rbd,
  registrar,
  'registration-socket': registrationSocket,
  'strict-plugin': strictPlugin,
  'tls-endpoint': tlsEndpoint,
  'tls-peer': tlsPeer,
};

/** These mocks change the mounts or the rules of the machine that they run on. */
const ONLY_IN_NAMESPACES = ['kubelet', 'kube-proxy'];

export function findFake(name: string): StandaloneFake {
  if (Object.hasOwn(standaloneFakes, name)) return standaloneFakes[name as keyof typeof standaloneFakes];
  const names = Object.keys(standaloneFakes);
  const why = ONLY_IN_NAMESPACES.includes(name)
    ? `the mock ${name} runs only inside the namespaces of 'kubeproof run ${name}'.`
    : `there is no fake '${name}'.${didYouMean(name, names)}`;
  throw new UsageError(`${why} The fakes are ${names.join(', ')}`);
}
