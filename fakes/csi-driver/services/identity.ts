import { GroupCapability, PluginService } from '../../../harness/protocol/csi.js';
import type { Handlers, Mock } from '../mock.js';
import { NODE_IDS, ZONE_KEY, ZONES } from '../variations.js';

export const ATTACH_LIMIT = 16;
const WARM_UP_SECONDS = 0.6;
const FUTURE_CAPABILITY = 77;

export const hasTopology = (mock: Mock): boolean =>
  mock.features.services.includes(PluginService.VOLUME_ACCESSIBILITY_CONSTRAINTS);
export const isReady = (mock: Mock): boolean =>
  !mock.is('slow-backend') || process.uptime() > WARM_UP_SECONDS;

function rpcCapabilities(types: number[], mock: Mock): { type: { case: 'rpc'; value: { type: number } } }[] {
  const all = mock.is('from-the-future') ? [...types, FUTURE_CAPABILITY] : types;
  return all.map((type) => ({ type: { case: 'rpc', value: { type } } }));
}

export const identityHandlers: Handlers = {
  GetPluginInfo: (_, mock) => ({
    name: mock.is('from-the-future') ? '9p.Mock.kubeproof.test2' : 'mock.kubeproof.test',
    vendorVersion: '1.0.0',
  }),
  GetPluginCapabilities: (_, { features }) => ({
    capabilities: [
      ...features.services.map((type) => ({ type: { case: 'service' as const, value: { type } } })),
      ...features.expansion.map((type) => ({ type: { case: 'volumeExpansion' as const, value: { type } } })),
    ],
  }),
  Probe: (_, mock) => (mock.is('minimal') ? {} : { ready: isReady(mock) }),
  ControllerGetCapabilities: (_, mock) => ({ capabilities: rpcCapabilities(mock.features.controller, mock) }),
  NodeGetCapabilities: (_, mock) => ({ capabilities: rpcCapabilities(mock.features.node, mock) }),
  GroupControllerGetCapabilities: (_, mock) => ({
    capabilities: rpcCapabilities([GroupCapability.CREATE_DELETE_GET_VOLUME_GROUP_SNAPSHOT], mock),
  }),
  NodeGetInfo: (_, mock) => ({
    nodeId: NODE_IDS[0],
    maxVolumesPerNode: BigInt(ATTACH_LIMIT),
    accessibleTopology: hasTopology(mock) ? { segments: { [ZONE_KEY]: ZONES[0] } } : undefined,
  }),
};
