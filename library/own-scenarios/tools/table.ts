import type { ToolFactory } from './common.js';

/** What makes the tools of each mode, besides the common ones. A worker loads only its own. */
export const TOOL_FACTORIES: Record<string, () => Promise<ToolFactory<never>>> = {
  'cluster:cluster': async () => (await import('./cluster.js')).deploymentTools,
  'csi:driver': async () => (await import('./csi.js')).csiTools,
  'kube-proxy:binary': async () => (await import('./kube-proxy.js')).kubeProxyTools,
  'kubelet:kubelet': async () => (await import('./kubelet.js')).kubeletTools,
  'nft:controller': async () => (await import('./nft.js')).controllerTools,
  'nft:files': async () => (await import('./nft.js')).filesTools,
  'nft:generator': async () => (await import('./nft.js')).generatorTools,
  'registrar:registrar': async () => (await import('./registrar.js')).registrarTools,
  'tls:certificate': async () => (await import('./tls.js')).certificateTools,
  'tls:cluster': async () => (await import('./tls.js')).clusterTools,
  'tls:endpoint': async () => (await import('./tls.js')).endpointTools,
  'tls:generator': async () => (await import('./tls.js')).generatorTools,
  'volumes:volumes': async () => (await import('./volumes.js')).volumesTools,
};
