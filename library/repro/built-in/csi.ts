import type { Reproduction } from '../reproduction.js';

export default [
  {
    url: 'https://github.com/kubernetes/kubernetes/issues/63193',
    suite: 'csi',
    title: 'A volume is provisioned outside the allowed topologies',
    cause:
      'The provisioner is not held to the selected node and the allowed topologies. In CSI these are the requisite ones.',
    scenarios: ['csi/topology/requisite'],
    defect: 'create-misplaces-volume',
  },
  {
    url: 'https://github.com/fluid-cloudnative/fluid/issues/4002',
    suite: 'csi',
    title: 'A pod stays Terminating once its FUSE mount has died',
    cause: 'NodeUnpublishVolume looks at the path first, and gives up on ENOTCONN.',
    scenarios: ['csi/dead-mount/unpublishes'],
    defect: 'unpublish-stats-dead-mount',
  },
  {
    url: 'https://github.com/longhorn/longhorn/issues/14042',
    suite: 'csi',
    title: 'Staging formats a volume that it cannot read',
    cause:
      'While reads fail, the probe finds no file system, so staging makes one. It needs --break-backend and --mend-backend.',
    scenarios: ['csi/outage/keeps-data'],
    defect: 'outage-formats-files',
  },
  {
    url: 'https://github.com/truenas/truenas-csi/issues/55',
    suite: 'csi',
    title: 'After a restart, unstaging answers OK and does nothing',
    cause: 'NodeUnstageVolume needs a file that staging wrote inside the container.',
    scenarios: ['csi/restart/undoes-mounts'],
    defect: 'unstage-needs-container-file',
    settings: { freshRoot: true },
  },
  {
    url: 'https://github.com/kubernetes-csi/csi-driver-nfs/issues/855',
    suite: 'csi',
    title: 'Deleting one claim deletes all claims of its namespace',
    cause:
      "The clean-up of empty parent folders removes the first part of the volume's path with all that is in it. It needs the class's subDir as a --parameter.",
    scenarios: ['csi/delete-volume/leaves-its-neighbour'],
    defect: 'delete-removes-shared-parent',
    settings: { extraCreateMetadata: true },
  },
  {
    url: 'https://github.com/kubernetes-sigs/aws-ebs-csi-driver/issues/918',
    suite: 'csi',
    title: 'A volume is deleted under its claim',
    cause: 'A CreateVolume that was cancelled goes on, and deletes the volume that its retry has returned.',
    scenarios: ['csi/timeouts/cancelled-create'],
    defect: 'cancelled-create-deletes-later',
  },
  {
    url: 'https://github.com/kubernetes-sigs/aws-ebs-csi-driver/issues/754',
    suite: 'csi',
    title: 'A creation that times out leaves a volume that nobody owns',
    cause:
      "The first call's volume is not the one that the retry gives. Its fix, which deleted that volume, led to aws-ebs-csi-driver#918.",
    scenarios: ['csi/create-volume/repeated', 'csi/timeouts/cancelled-create'],
    defect: 'create-makes-second-volume',
  },
  {
    url: 'https://github.com/kubernetes-sigs/azuredisk-csi-driver/issues/954',
    suite: 'csi',
    title: 'An XFS copy cannot be mounted beside its source',
    cause: "The copy has its source's UUID, and XFS mounts each UUID once. It needs --fs-type xfs.",
    scenarios: ['csi/data/restore-is-independent', 'csi/data/clone-is-independent'],
    defect: 'copy-has-uuid-of-source',
  },
  {
    url: 'https://github.com/truenas/truenas-csi/issues/58',
    suite: 'csi',
    title: 'The provisioner deletes a restore whose request it had to repeat',
    cause: 'The reply for a volume that exists already has no content_source.',
    scenarios: ['csi/restore/repeated'],
    defect: 'repeated-restore-omits-source',
  },
  {
    url: 'https://github.com/huaweicloud/huaweicloud-csi-driver/issues/171',
    suite: 'csi',
    title: 'A volume is never detached from a machine that was deleted',
    cause: 'ControllerUnpublishVolume answers NOT_FOUND for the node, and the attacher retries every error.',
    scenarios: ['csi/detach/vanished-node'],
    defect: 'detach-misses-vanished-node',
  },
  {
    url: 'https://github.com/ceph/ceph-csi/issues/4966',
    suite: 'csi',
    title: 'Unpublishing deletes all files of a volume',
    cause:
      'Overlapping publishes stack their mounts. Unpublishing takes one away, and removes the target recursively through the other.',
    scenarios: ['csi/publish/raced'],
    defect: 'stacked-publishes-are-wiped',
  },
  {
    name: 'k8s-csi-s3-cache',
    url: 'https://github.com/yandex-cloud/k8s-csi-s3',
    suite: 'csi',
    title: "A synced file is only in the node's cache after unstaging",
    cause:
      'The rclone mounter uploads some seconds after a file is closed, and NodeUnstageVolume does not wait for that.',
    scenarios: ['csi/restart/data-is-on-the-backend'],
    defect: 'data-stays-in-node-cache',
    settings: { freshRoot: true },
  },
  {
    name: 'lvp-loop-number',
    url: 'https://github.com/Protryon/lvp',
    suite: 'csi',
    title: "After a reboot, a pod gets another claim's volume",
    cause: 'The driver remembers /dev/loopN, and after a reboot that number may belong to another volume.',
    scenarios: ['csi/reboot/block-volumes-come-back', 'csi/reboot/volumes-come-back'],
    defect: 'publish-remembers-loop-device',
  },
] satisfies Reproduction[];
