import type { Source } from '../../harness/model/result.js';

const KUBERNETES = 'https://github.com/kubernetes/kubernetes';

/** A section of the kubelet's description of plugin registration, by its heading. */
export function pluginWatcher(heading: string): Source {
  const anchor = heading.toLowerCase().replaceAll(' ', '-');
  return {
    title: `Plugin Registration Service, ${heading}`,
    url: `${KUBERNETES}/blob/v1.34.3/pkg/kubelet/pluginmanager/pluginwatcher/README.md#${anchor}`,
  };
}

export function registrationApi(field: string): Source {
  return {
    title: `Plugin registration API, ${field}`,
    url: `${KUBERNETES}/blob/v1.34.3/staging/src/k8s.io/kubelet/pkg/apis/pluginregistration/v1/api.proto`,
  };
}

export function rfc9113(section: string): Source {
  return {
    title: `RFC 9113, section ${section}`,
    url: `https://www.rfc-editor.org/rfc/rfc9113#section-${section}`,
  };
}

export const csiNodeObject: Source = {
  title: 'Kubernetes API reference, CSINode',
  url: 'https://kubernetes.io/docs/reference/kubernetes-api/config-and-storage-resources/csi-node-v1/',
};

export const authorityBug: Source = { title: 'kubernetes#108254', url: `${KUBERNETES}/issues/108254` };
