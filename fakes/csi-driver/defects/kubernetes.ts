// Defects that the specification passes over, or that hide behind an answer which looks legal.
import { subscribe } from 'node:diagnostics_channel';
import { mkdirSync } from 'node:fs';
import { Socket } from 'node:net';
import { AccessMode, NodeCapability } from '../../../harness/protocol/csi.js';
import type { Mock } from '../mock.js';
import { bind, isMounted, unmount } from '../mounter.js';
import { dig } from '../required-fields.js';
import { mountOptionsOf } from '../services/capabilities.js';
import { ZONE_KEY, ZONES } from '../variations.js';
import { wipe } from './data.js';
import {
  after,
  around,
  before,
  fails,
  instead,
  pretends,
  recoded,
  under,
  type Defect,
  type Defects,
} from './defect.js';
import { defectPrefix } from './names.js';

const IDLE_MS = 150;

const isUnknown = ({ volumeId }: { volumeId: string }, { store }: Mock): boolean =>
  /^(vol|csi)-/.test(volumeId) && !store.volumes.has(volumeId);

const vanished = (['ControllerUnpublishVolume', 'NodeUnstageVolume', 'NodeUnpublishVolume'] as const).map(
  (rpc): [string, Defect] => [
    `${defectPrefix(rpc)}-misses-vanished-volume`,
    fails(rpc, `answers NOT_FOUND to ${rpc} for a volume that is gone`, isUnknown, 'NOT_FOUND'),
  ],
);

const inline: Defects = {
  'inline-needs-known-volume': fails(
    'NodePublishVolume',
    'publishes no inline volume',
    isUnknown,
    'NOT_FOUND',
  ),
  'inline-stays-mounted': pretends(
    'NodeUnpublishVolume',
    'leaves an inline volume mounted',
    ({ volumeId, targetPath }, { store }) => targetPath && store.volumes.has(volumeId),
  ),
  'inline-is-made-anew': before(
    'NodePublishVolume',
    'empties an inline volume at each publish',
    ({ volumeId }, mock) => mock.store.volumes.has(volumeId) && wipe(mock, volumeId),
  ),
  'inline-is-unknown-once-gone': fails(
    'NodeUnpublishVolume',
    'answers NOT_FOUND once an inline volume is gone',
    isUnknown,
    'NOT_FOUND',
  ),
  'inline-ignores-readonly': before(
    'NodePublishVolume',
    'mounts each inline volume for writing',
    (request) => (request.readonly = false),
  ),
  'inline-is-forgotten': {
    about: 'keeps its inline volumes in memory only',
    atStart: ({ store }) => store.volumes.clear(),
  },
};

let probes = 0;

export const kubernetesDefects: Defects = {
  ...Object.fromEntries(vanished),
  ...Object.fromEntries(Object.entries(inline).map(([name, defect]) => [name, under('inline-only', defect)])),
  'container-mounts-nothing': under(
    'private-mounts',
    after('NodePublishVolume', 'has a mount namespace of its own, and mounts nothing', (_, { targetPath }) =>
      unmount(targetPath),
    ),
  ),
  'reader-beside-writer-fails': fails(
    'NodePublishVolume',
    'answers INTERNAL to a reader beside a writer',
    ({ volumeId, readonly, targetPath }, { store }) =>
      readonly &&
      [...(store.volumes.get(volumeId)?.publications ?? [])].some(
        ([path, other]) => path !== targetPath && !other.readonly,
      ),
  ),
  'publish-fails-after-mounting': around(
    'NodePublishVolume',
    'mounts, and only then refuses an unknown mount option',
    (request, next, mock) =>
      next().catch(async (error: unknown) => {
        if (mountOptionsOf(request.volumeCapability).flags.length === 0) throw error;
        mkdirSync(request.targetPath, { recursive: true });
        await bind(mock.disk.path(request.volumeId), request.targetPath);
        throw error;
      }),
  ),
  'publish-records-a-path-twice': before(
    'NodePublishVolume',
    'records a path a second time if its mount has vanished',
    ({ volumeId, targetPath }, { store }) => {
      const publications = store.volumes.get(volumeId)?.publications;
      const earlier = publications?.get(targetPath);
      if (earlier?.done && !isMounted(targetPath)) publications!.set(`${targetPath} again`, earlier);
    },
  ),
  'expand-asks-for-absent-node-step': {
    ...after(
      'ControllerExpandVolume',
      'asks for an expansion on the node that it lacks',
      (reply) => (reply.nodeExpansionRequired = true),
    ),
    atStart: ({ features }) =>
      (features.node = features.node.filter((one) => one !== NodeCapability.EXPAND_VOLUME)),
  },
  'probe-fails-while-starting': fails(
    'Probe',
    'answers Probe with an error while it starts',
    () => probes++ < 2,
    'FAILED_PRECONDITION',
  ),
  'topology-is-empty': after('CreateVolume', 'gives a topology with no segments', ({ volume }) =>
    volume!.accessibleTopology.push({ $typeName: 'csi.v1.Topology', segments: {} }),
  ),
  'closes-idle-connections': {
    about: `closes a connection that is idle for ${IDLE_MS} ms`,
    atStart() {
      subscribe('net.server.socket', (message) => {
        const socket = dig(message, 'socket');
        // Only one that has had a single call, so that no slow call is cut off.
        if (socket instanceof Socket)
          socket.setTimeout(IDLE_MS, () => socket.bytesRead < 400 && socket.end());
      });
    },
  },
  'unannounced-controller-fails': {
    with: ['split-endpoints'],
    about: 'has a broken controller, of which its node half says nothing',
    atStart: ({ features }) => features.services.splice(0),
  },
  'create-echoes-source': under(
    'minimal',
    around('CreateVolume', 'names a source that it has not copied', async (request, next) => {
      const contentSource = request.volumeContentSource;
      if (contentSource?.type.case === 'volume') request.volumeContentSource = undefined;
      const { volume } = await next();
      return { volume: { ...volume, contentSource } };
    }),
  ),
  'create-reads-first-requisite-only': fails(
    'CreateVolume',
    'refuses a requisite list that starts with another node',
    ({ accessibilityRequirements: wanted }) =>
      (wanted?.requisite.length ?? 0) > 1 && wanted!.requisite[0]!.segments[ZONE_KEY] !== ZONES[0],
    'RESOURCE_EXHAUSTED',
  ),
  'snapshot-of-nothing-is-pending': instead(
    'CreateSnapshot',
    'NOT_FOUND',
    'answers ABORTED for good to a snapshot of no volume',
    recoded('ABORTED'),
  ),
  'validate-confirms-known-subset': before(
    'ValidateVolumeCapabilities',
    'confirms those capabilities that it knows',
    (request) => {
      const known = request.volumeCapabilities.filter(
        ({ accessMode }) => (accessMode?.mode ?? 0) in AccessMode,
      );
      if (known.length > 0) request.volumeCapabilities = known;
    },
  ),
};
