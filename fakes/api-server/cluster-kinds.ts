// The kinds that a driver's deployment uses on a real API server, beyond those of a node's programs.
import type * as k8s from '@kubernetes/client-node/dist/gen/models/all.js';
import type { Resource } from './resources.js';

export const SNAPSHOT_GROUP = 'snapshot.storage.k8s.io';

type DeletionPolicy = 'Delete' | 'Retain';

interface SnapshotStatus {
  readyToUse?: boolean;
  error?: { message?: string; time?: string };
}

export interface ClusterModels {
  CSIStorageCapacity: k8s.V1CSIStorageCapacity;
  DaemonSet: k8s.V1DaemonSet;
  Lease: k8s.V1Lease;
  Namespace: k8s.V1Namespace;
  StorageClass: k8s.V1StorageClass;
  VolumeAttributesClass: k8s.V1VolumeAttributesClass;
  VolumeSnapshot: {
    spec: {
      source: { persistentVolumeClaimName?: string; volumeSnapshotContentName?: string };
      volumeSnapshotClassName?: string;
    };
    status?: SnapshotStatus & { boundVolumeSnapshotContentName?: string; restoreSize?: string };
  };
  VolumeSnapshotClass: {
    driver: string;
    deletionPolicy: DeletionPolicy;
    parameters?: Record<string, string>;
  };
  VolumeSnapshotContent: {
    spec: {
      driver: string;
      deletionPolicy: DeletionPolicy;
      source: { volumeHandle?: string; snapshotHandle?: string };
      sourceVolumeMode?: string;
      volumeSnapshotClassName?: string;
      volumeSnapshotRef: k8s.V1ObjectReference;
    };
    status?: SnapshotStatus & { snapshotHandle?: string; restoreSize?: number; creationTime?: number };
  };
}

const resource = (apiVersion: string, kind: string, plural: string, namespaced: boolean): Resource => ({
  apiVersion,
  kind,
  plural,
  namespaced,
  hasStatus: !kind.endsWith('Class'),
});

export const SNAPSHOT_RESOURCES: readonly Resource[] = [
  resource(`${SNAPSHOT_GROUP}/v1`, 'VolumeSnapshot', 'volumesnapshots', true),
  resource(`${SNAPSHOT_GROUP}/v1`, 'VolumeSnapshotClass', 'volumesnapshotclasses', false),
  resource(`${SNAPSHOT_GROUP}/v1`, 'VolumeSnapshotContent', 'volumesnapshotcontents', false),
];

export const CLUSTER_RESOURCES: readonly Resource[] = [
  resource('apps/v1', 'DaemonSet', 'daemonsets', true),
  ...SNAPSHOT_RESOURCES,
];
