import type { Kubelet } from '../context.js';
import type { Drivers } from '../registration/drivers.js';
import { csiPlugin } from './csi/plugin.js';
import { localPlugin } from './local/plugin.js';
import type { VolumePlugin } from './plugin.js';
import { rbdPlugin } from './rbd/plugin.js';

export function volumePlugins(kubelet: Kubelet, drivers: Drivers): VolumePlugin[] {
  const rbd = kubelet.has('no-rbd-plugin') ? [] : [rbdPlugin(kubelet)];
  return [csiPlugin(kubelet, drivers), localPlugin(kubelet), ...rbd];
}
