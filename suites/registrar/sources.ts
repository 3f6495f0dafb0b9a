import type { Source } from '../../harness/model/result.js';

const KUBERNETES = 'https://github.com/kubernetes/kubernetes/blob/v1.34.0';
const SIDECAR = 'https://github.com/kubernetes-csi/node-driver-registrar/blob/master';

const anchorOf = (heading: string): string => heading.toLowerCase().replaceAll(' ', '-');

export function pluginWatcher(heading: string): Source {
  return {
    title: `Plugin Registration Service, ${heading}`,
    url: `${KUBERNETES}/pkg/kubelet/pluginmanager/pluginwatcher/README.md#${anchorOf(heading)}`,
  };
}

export function sidecarManual(heading: string): Source {
  return { title: `node-driver-registrar, ${heading}`, url: `${SIDECAR}/README.md#${anchorOf(heading)}` };
}

/** For what the standard sidecar does, and no document says. */
export function sidecarCode(file: 'main.go' | 'node_register.go'): Source {
  return { title: `node-driver-registrar, ${file}`, url: `${SIDECAR}/cmd/csi-node-driver-registrar/${file}` };
}

export const REGISTRATION_API: Source = {
  title: 'Plugin registration API, PluginInfo',
  url: `${KUBERNETES}/staging/src/k8s.io/kubelet/pkg/apis/pluginregistration/v1/api.proto`,
};

export const KUBELET_CLIENT: Source = {
  title: "The kubelet's registration client",
  url: `${KUBERNETES}/pkg/kubelet/pluginmanager/operationexecutor/operation_generator.go`,
};

export const HTTP2_REQUESTS: Source = {
  title: 'RFC 9113, section 8',
  url: 'https://www.rfc-editor.org/rfc/rfc9113#section-8',
};
