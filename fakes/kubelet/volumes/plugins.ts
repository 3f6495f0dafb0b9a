import type { Kubelet } from '../context.js';
import type { Drivers } from '../registration/drivers.js';
import { csiPlugin } from './csi/plugin.js';
import type { VolumePlugin } from './plugin.js';

export function volumePlugins(kubelet: Kubelet, drivers: Drivers): VolumePlugin[] {
  return [csiPlugin(kubelet, drivers)];
}
