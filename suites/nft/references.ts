import type { Source } from '../../harness/model/result.js';

export const nftManual = (section: string): Source => ({
  title: `nft(8), ${section}`,
  url: 'https://www.netfilter.org/projects/nftables/manpage.html',
});

export const rfc = (number: number, section: string): Source => ({
  title: `RFC ${number}, section ${section}`,
  url: `https://www.rfc-editor.org/rfc/rfc${number}#section-${section}`,
});

const kubernetes = (title: string, page: string): Source => ({
  title: `Kubernetes, ${title}`,
  url: `https://kubernetes.io/docs/${page}`,
});

export const dualStack = kubernetes(
  'IPv4/IPv6 dual-stack',
  'concepts/services-networking/dual-stack/#services',
);
export const loadBalancers = kubernetes(
  'Service: type LoadBalancer',
  'concepts/services-networking/service/#loadbalancer',
);
export const controllers = kubernetes('Controllers', 'concepts/architecture/controller/');
export const watches = kubernetes(
  'API concepts: efficient detection of changes',
  'reference/using-api/api-concepts/#efficient-detection-of-changes',
);
