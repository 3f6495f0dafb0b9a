import type { Source } from '../../harness/model/result.js';

const REPOSITORY = 'https://github.com/kubernetes/kubernetes';

export const reported = (number: number): Source => ({
  title: `kubernetes#${number}`,
  url: `${REPOSITORY}/issues/${number}`,
});

/** kube-proxy's start-up is documented by the comments on these functions, and by their unit tests. */
export const startUp = (name: string): Source => ({
  title: `kube-proxy 1.34, ${name}`,
  url: `${REPOSITORY}/blob/v1.34.3/cmd/kube-proxy/app/server.go`,
});

const docs = (title: string, page: string): Source => ({ title, url: `https://kubernetes.io/docs/${page}` });

export const serviceProxies = docs('Virtual IPs and Service Proxies', 'reference/networking/virtual-ips/');
export const nodePorts = docs(
  'Service, type: NodePort',
  'concepts/services-networking/service/#type-nodeport',
);
export const dualStack = docs('IPv4/IPv6 dual-stack', 'concepts/services-networking/dual-stack/');
export const configApi = docs(
  'kube-proxy Configuration (v1alpha1)',
  'reference/config-api/kube-proxy-config.v1alpha1/',
);
export const watching = docs(
  'Kubernetes API Concepts, Efficient detection of changes',
  'reference/using-api/api-concepts/#efficient-detection-of-changes',
);
