import { messageOf } from '../../harness/model/outcomes.js';
import type { ApiObject, Metadata } from '../api-server/objects.js';
import type { Kubelet } from './context.js';

export interface PodContainer {
  name: string;
  image: string;
  volumeMounts?: { name: string; mountPath: string; readOnly?: boolean }[];
  volumeDevices?: { name: string; devicePath: string }[];
}

export interface Pod extends ApiObject {
  metadata: Metadata & { namespace: string; uid: string };
  spec: {
    containers: PodContainer[];
    volumes?: { name: string; [source: string]: unknown }[];
    securityContext?: { fsGroup?: number };
  };
}

export const podPath = ({ metadata }: Pod): string =>
  `/api/v1/namespaces/${metadata.namespace}/pods/${metadata.name}`;

let eventsSent = 0;

/** Logs a failure, and posts it as a warning event of the pod. */
export async function warnAbout(kubelet: Kubelet, pod: Pod, reason: string, error: unknown): Promise<void> {
  const { name, namespace, uid } = pod.metadata;
  const message = messageOf(error);
  kubelet.log(`${reason}: pod ${namespace}/${name}: ${message}`);
  const body = {
    apiVersion: 'v1',
    kind: 'Event',
    metadata: { name: `${name}.${Date.now()}.${eventsSent++}` },
    involvedObject: { kind: 'Pod', name, namespace, uid },
    type: 'Warning',
    reason,
    message,
  };
  await kubelet.api.call('POST', `/api/v1/namespaces/${namespace}/events`, { body });
}

/** The values of a Secret, decoded. */
export async function readSecret(
  { api }: Kubelet,
  { namespace, name }: { namespace: string; name: string },
): Promise<Record<string, string>> {
  const path = `/api/v1/namespaces/${namespace}/secrets/${name}`;
  const { data = {} } = await api.call<{ data?: Record<string, string> }>('GET', path);
  return Object.fromEntries(
    Object.entries(data).map(([key, value]) => [key, Buffer.from(value, 'base64').toString()]),
  );
}
