// The mock driver's deployment, as a chart would have it, and the mistakes that charts make.
import type { SpecOf } from '../api-server/kinds.js';
import type { ApiObject } from '../api-server/objects.js';
import { NODE_FOLDER } from '../csi-driver/defects/cluster.js';
import { MOCK_TOKEN } from '../csi-driver/variations.js';

export const manifestDefects = {
  'manifest-has-a-crashing-pod': 'starts a pod with a flag that its program refuses',
  'manifest-has-wrong-socket-path': "tells the kubelet a path at which the driver's socket is not",
  'manifest-misnames-the-driver': "has a StorageClass with a slip in the driver's name",
  'manifest-skips-attach': 'has attachRequired: false for a driver that attaches',
  'manifest-lacks-the-resizer': 'allows expansion, and deploys no resizer',
  'manifest-lacks-mount-propagation': "mounts the kubelet's folder with no propagation",
  'manifest-lacks-a-permission': 'does not let the health monitor list pods',
};

/** The storage that both nodes reach. */
export const BACKEND = '/srv/mock-backend';

const [NAME, NAMESPACE] = ['mock.kubeproof.test', 'mock-csi'];
const [READ, K] = [['get', 'list', 'watch'], 'csi.storage.k8s.io/'];

type Container = SpecOf<'Pod'>['containers'][number];
type Has = (defect: keyof typeof manifestDefects) => boolean;

export const mockTestDriver = {
  DriverInfo: {
    Name: NAME,
    Capabilities: { block: true, RWX: true, multiplePVsSameID: true },
    SupportedMountOption: { noatime: {} },
  },
  InlineVolumes: [{ Attributes: {} }],
};

const object = (apiVersion: string, kind: string, name: string, fields: object = {}): ApiObject => ({
  apiVersion,
  kind,
  metadata: { name, namespace: NAMESPACE },
  ...fields,
});

/** The rights that the real sidecars' own roles give. */
function roles(has: Has): ApiObject[] {
  const rule = (group: string, resources: string[], verbs: string[]): object => ({
    apiGroups: [group],
    resources,
    verbs,
  });
  const [storage, snapshots, rbac] = [
    'storage.k8s.io',
    'snapshot.storage.k8s.io',
    'rbac.authorization.k8s.io',
  ];
  const rules = [
    rule('', ['persistentvolumes'], [...READ, 'create', 'patch', 'delete']),
    rule('', ['persistentvolumeclaims'], [...READ, 'update']),
    rule('', ['persistentvolumeclaims/status'], ['patch']),
    rule('', ['events'], ['create', 'patch']),
    rule('', ['nodes'], READ),
    rule('', ['pods'], has('manifest-lacks-a-permission') ? ['get'] : READ),
    rule('', ['secrets'], ['get']),
    rule('apps', ['replicasets'], ['get']),
    rule('coordination.k8s.io', ['leases'], ['get', 'create', 'update']),
    rule(storage, ['storageclasses', 'csinodes', 'volumeattributesclasses'], READ),
    rule(storage, ['volumeattachments'], [...READ, 'patch']),
    rule(storage, ['volumeattachments/status'], ['patch']),
    rule(storage, ['csistoragecapacities'], [...READ, 'create', 'update', 'delete']),
    rule(snapshots, ['volumesnapshots', 'volumesnapshotclasses'], READ),
    rule(snapshots, ['volumesnapshotcontents'], [...READ, 'update', 'patch']),
    rule(snapshots, ['volumesnapshotcontents/status'], ['update', 'patch']),
  ];
  return [
    object('v1', 'ServiceAccount', 'controller'),
    object(`${rbac}/v1`, 'ClusterRole', 'mock-controller', { rules }),
    object(`${rbac}/v1`, 'ClusterRoleBinding', 'mock-controller', {
      roleRef: { apiGroup: rbac, kind: 'ClusterRole', name: 'mock-controller' },
      subjects: [{ kind: 'ServiceAccount', name: 'controller', namespace: NAMESPACE }],
    }),
  ];
}

const SOCKET = { name: 'socket', mountPath: '/csi' };
const fromField = (name: string, fieldPath: string): object => ({
  name,
  valueFrom: { fieldRef: { fieldPath } },
});
const hostPath = (name: string, path: string, type = 'Directory'): object => ({
  name,
  hostPath: { path, type },
});

const sidecar = (name: string, args: string[] = [], more: object = {}): Container => ({
  name,
  image: `kubeproof.invalid/${name}`,
  args: ['--csi-address=/csi/csi.sock', ...args],
  volumeMounts: [SOCKET],
  ...more,
});

const driver = (args: string[], mounts: object[] = [], more: object = {}): object => ({
  name: 'driver',
  image: 'kubeproof.invalid/mock-driver:1',
  args: ['--endpoint=unix:///csi/csi.sock', '--backend=/backend', ...args],
  env: [fromField('NODE_NAME', 'spec.nodeName')],
  securityContext: { privileged: true },
  volumeMounts: [
    SOCKET,
    { name: 'backend', mountPath: '/backend', mountPropagation: 'Bidirectional' },
    ...mounts,
  ],
  ...more,
});

function workload(kind: string, name: string, spec: object): ApiObject {
  const labels = { app: name };
  return object('apps/v1', kind, name, {
    spec: { selector: { matchLabels: labels }, template: { metadata: { labels }, spec } },
  });
}

function workloads(has: Has): ApiObject[] {
  const common = ['--timeout=60s', '--retry-interval-max=4s'];
  const env = [fromField('NAMESPACE', 'metadata.namespace'), fromField('POD_NAME', 'metadata.name')];
  const livenessProbe = {
    httpGet: { path: '/healthz', port: 9808 },
    timeoutSeconds: 30,
    failureThreshold: 6,
  };
  const controller = {
    serviceAccountName: 'controller',
    volumes: [{ name: 'socket', emptyDir: {} }, hostPath('backend', BACKEND)],
    containers: [
      driver([], [], { livenessProbe }),
      sidecar(
        'csi-provisioner',
        [
          ...common,
          '--leader-election',
          '--extra-create-metadata',
          '--enable-capacity',
          '--capacity-ownerref-level=2',
        ],
        { env },
      ),
      sidecar('csi-attacher', common, { securityContext: { readOnlyRootFilesystem: true } }),
      ...(has('manifest-lacks-the-resizer')
        ? []
        : [sidecar('csi-resizer', [...common, '--handle-volume-inuse-error=false'])]),
      sidecar('csi-snapshotter', common),
      sidecar('csi-external-health-monitor-controller'),
      sidecar('livenessprobe'),
    ],
  };
  const mountPropagation = has('manifest-lacks-mount-propagation') ? undefined : 'Bidirectional';
  const socket = `${NODE_FOLDER}${has('manifest-has-wrong-socket-path') ? '-csi' : ''}/csi.sock`;
  const node = {
    hostNetwork: true,
    volumes: [
      hostPath('socket', NODE_FOLDER, 'DirectoryOrCreate'),
      hostPath('backend', BACKEND),
      hostPath('kubelet', '/var/lib/kubelet'),
      hostPath('registration', '/var/lib/kubelet/plugins_registry'),
    ],
    containers: [
      driver(['--node=$(NODE_NAME)'], [{ name: 'kubelet', mountPath: '/var/lib/kubelet', mountPropagation }]),
      sidecar('csi-node-driver-registrar', ['--timeout=60s', `--kubelet-registration-path=${socket}`], {
        volumeMounts: [SOCKET, { name: 'registration', mountPath: '/registration' }],
      }),
    ],
  };
  const crashing = {
    containers: [
      { name: 'metrics', image: 'kubeproof.invalid/mock-driver:1', args: ['--metrics-port=9090'] },
    ],
  };
  return [
    workload('Deployment', 'controller', controller),
    workload('DaemonSet', 'node', node),
    ...(has('manifest-has-a-crashing-pod') ? [workload('Deployment', 'metrics', crashing)] : []),
  ];
}

export function mockManifests(defects: readonly string[] = []): ApiObject[] {
  const has: Has = (defect) => defects.includes(defect);
  const storage = (kind: string, name: string, fields: object): ApiObject =>
    object('storage.k8s.io/v1', kind, name, fields);
  const spec = {
    attachRequired: !has('manifest-skips-attach'),
    podInfoOnMount: true,
    storageCapacity: true,
    fsGroupPolicy: 'File',
    volumeLifecycleModes: ['Persistent', 'Ephemeral'],
  };
  const parameters = { [`${K}secret-name`]: 'backend', [`${K}secret-namespace`]: NAMESPACE };
  return [
    ...roles(has),
    ...workloads(has),
    object('v1', 'Secret', 'backend', { stringData: { token: MOCK_TOKEN } }),
    storage('CSIDriver', NAME, { spec }),
    storage('StorageClass', 'mock', { provisioner: NAME, allowVolumeExpansion: true, parameters }),
    storage('VolumeAttributesClass', 'fast', { driverName: NAME, parameters: { iops: '500' } }),
    ...(has('manifest-misnames-the-driver')
      ? [storage('StorageClass', 'slow', { provisioner: `${NAME}s` })]
      : []),
  ];
}
