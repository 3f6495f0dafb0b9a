// A CSI driver that does no I/O: it keeps its books in memory, and mounts nothing.
import { serveGrpc } from '../dist/harness/grpc/server.js';
import {
  ControllerCapability,
  CSI_METHODS,
  NodeCapability,
  PluginService,
} from '../dist/harness/protocol/csi.js';

const offering = (kind, values, names) => () => ({
  capabilities: names.map((name) => ({ type: { case: kind, value: { type: values[name] } } })),
});
const nothing = () => ({});

export function serveIdleDriver(path) {
  const [volumes, snapshots] = [new Map(), new Map()];
  const keep = (table, id, item) => table.get(id) ?? table.set(id, item).get(id);
  const handlers = {
    GetPluginInfo: () => ({ name: 'idle.kubeproof.test', vendorVersion: '1' }),
    GetPluginCapabilities: offering('service', PluginService, ['CONTROLLER_SERVICE']),
    Probe: nothing,
    ControllerGetCapabilities: offering('rpc', ControllerCapability, [
      'CREATE_DELETE_VOLUME',
      'PUBLISH_UNPUBLISH_VOLUME',
      'LIST_VOLUMES',
      'CLONE_VOLUME',
      'CREATE_DELETE_SNAPSHOT',
      'LIST_SNAPSHOTS',
      'EXPAND_VOLUME',
    ]),
    NodeGetCapabilities: offering('rpc', NodeCapability, ['STAGE_UNSTAGE_VOLUME']),
    NodeGetInfo: () => ({ nodeId: 'node' }),
    CreateVolume: ({ name, capacityRange, volumeContentSource: contentSource }) => ({
      volume: keep(volumes, name, {
        volumeId: name,
        capacityBytes: capacityRange.requiredBytes,
        contentSource,
      }),
    }),
    DeleteVolume: ({ volumeId }) => (volumes.delete(volumeId), {}),
    ControllerExpandVolume: ({ volumeId, capacityRange }) => ({
      capacityBytes: (volumes.get(volumeId).capacityBytes = capacityRange.requiredBytes),
    }),
    ValidateVolumeCapabilities: ({ volumeCapabilities }) => ({ confirmed: { volumeCapabilities } }),
    ListVolumes: () => ({ entries: [...volumes.values()].map((volume) => ({ volume })) }),
    CreateSnapshot: ({ name, sourceVolumeId }) => ({
      snapshot: keep(snapshots, name, {
        snapshotId: name,
        sourceVolumeId,
        creationTime: {},
        readyToUse: true,
      }),
    }),
    DeleteSnapshot: ({ snapshotId }) => (snapshots.delete(snapshotId), {}),
    ListSnapshots: ({ sourceVolumeId }) => ({
      entries: [...snapshots.values()]
        .filter((snapshot) => !sourceVolumeId || snapshot.sourceVolumeId === sourceVolumeId)
        .map((snapshot) => ({ snapshot })),
    }),
    ControllerPublishVolume: nothing,
    ControllerUnpublishVolume: nothing,
    NodeStageVolume: nothing,
    NodeUnstageVolume: nothing,
    NodePublishVolume: nothing,
    NodeUnpublishVolume: nothing,
  };
  return serveGrpc(
    { path },
    Object.entries(handlers).map(([rpc, handle]) => ({ method: CSI_METHODS[rpc], handle })),
    { profile: 'go' },
  );
}
