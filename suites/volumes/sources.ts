import type { Source } from '../../harness/model/result.js';

export const pullRequest = (number: number): Source => ({
  title: `kubernetes#${number}`,
  url: `https://github.com/kubernetes/kubernetes/pull/${number}`,
});

/** The last documentation that describes the RBD plugin. */
export const rbdVolumes: Source = {
  title: 'Kubernetes 1.30, Volumes, rbd',
  url: 'https://v1-30.docs.kubernetes.io/docs/concepts/storage/volumes/#rbd',
};

export const localVolumes: Source = {
  title: 'Kubernetes, Volumes, local',
  url: 'https://kubernetes.io/docs/concepts/storage/volumes/#local',
};

export const persistentVolumes = (heading: string): Source => ({
  title: `Kubernetes, Persistent Volumes, ${heading}`,
  url: `https://kubernetes.io/docs/concepts/storage/persistent-volumes/#${heading.toLowerCase().replaceAll(' ', '-')}`,
});

export const fsGroupField: Source = {
  title: 'Kubernetes API reference, PodSecurityContext, fsGroup',
  url: 'https://kubernetes.io/docs/reference/kubernetes-api/workload-resources/pod-v1/#security-context',
};
