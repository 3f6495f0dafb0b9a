import type { ApiClient } from '../../api-server/client.js';
import type { Pod } from '../pod.js';
import type { VolumeSpec } from './plugin.js';

type PodEntry = NonNullable<Pod['spec']['volumes']>[number];
type WithSpec = { spec: Record<string, unknown> };

export async function resolveSpec(api: ApiClient, pod: Pod, entry: PodEntry): Promise<VolumeSpec> {
  const claimed = entry.persistentVolumeClaim as { claimName: string; readOnly?: boolean } | undefined;
  if (!claimed) return { name: entry.name, source: entry, inline: true, readOnly: false, block: false };
  const claims = `/api/v1/namespaces/${pod.metadata.namespace}/persistentvolumeclaims`;
  const claim = await api.call<WithSpec>('GET', `${claims}/${claimed.claimName}`);
  const name = String(claim.spec.volumeName);
  const { spec } = await api.call<WithSpec>('GET', `/api/v1/persistentvolumes/${name}`);
  const readOnly = claimed.readOnly ?? false;
  return { name, source: spec, inline: false, readOnly, block: spec.volumeMode === 'Block' };
}
