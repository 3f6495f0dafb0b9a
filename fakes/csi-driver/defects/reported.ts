// Defects after those that drivers' users have reported: late effects, neighbours, metadata, awkward values, replies.
import { chmodSync, existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { GrpcError } from '../../../harness/grpc/status.js';
import { AccessMode, type ReceivedRequest, type Response, type Rpc } from '../../../harness/protocol/csi.js';
import { mountsAt } from '../../../harness/sandbox/mount-table.js';
import { pollUntil } from '../../../harness/support/wait.js';
import { tool } from '../../tool.js';
import type { Mock } from '../mock.js';
import { bind, unmount } from '../mounter.js';
import { mountOptionsOf } from '../services/capabilities.js';
import { discard } from '../services/snapshots.js';
import { findByName, type VolumeRecord } from '../store.js';
import { NODE_IDS } from '../variations.js';
import { wipe } from './data.js';
import { after, around, before, fails, linger, type Defect, type Defects } from './defect.js';

/** Long enough for a cancellation to land, and for the retry to be through before the late effect. */
const SLOW_MS = 60;
const LATE_MS = 350;

/** The call is slow, and if its caller leaves, `effect` comes a while later. */
function goesOn<Name extends Rpc>(
  rpc: Name,
  about: string,
  effect: (request: ReceivedRequest<Name>, mock: Mock) => unknown,
): Defect {
  return around(rpc, about, async (request, next, mock, signal) => {
    const reply = await next();
    await linger(SLOW_MS);
    if (signal.aborted)
      void linger(LATE_MS)
        .then(() => effect(request, mock))
        .catch(() => {});
    return reply;
  });
}

export function abandonsCopy(what: string, sources: (string | undefined)[], takesMs: number): Defect {
  const copying = new Set<string>();
  return around(
    'CreateVolume',
    `stops a ${what} when its caller has gone, and keeps the volume`,
    async ({ name, volumeContentSource }, next, mock, signal) => {
      mock.refuse(copying.has(name), 'ABORTED', 'another operation is pending');
      const isNew = !findByName(mock.store.volumes, name);
      const reply = await next();
      if (!isNew || !sources.includes(volumeContentSource?.type.case)) return reply;
      copying.add(name);
      await linger(takesMs);
      if (signal.aborted) wipe(mock, reply.volume!.volumeId);
      copying.delete(name);
      return reply;
    },
  );
}

const publishing = new Map<string, Promise<unknown>>();

const lateEffects: Defects = {
  'cancelled-create-deletes-later': goesOn(
    'CreateVolume',
    'deletes the volume of a cancelled creation a while later',
    ({ name }, { store }) => {
      store.volumes.delete(findByName(store.volumes, name)!.id);
    },
  ),
  'cancelled-repeat-deletes-volume': around(
    'CreateVolume',
    'rolls a cancelled repeat back by deleting the volume that was there',
    async ({ name }, next, { store }, signal) => {
      const existing = findByName(store.volumes, name);
      if (existing) await linger(SLOW_MS);
      if (!existing || !signal.aborted) return next();
      store.volumes.delete(existing.id);
      throw new GrpcError('CANCELLED', 'the caller has gone');
    },
  ),
  'cancelled-copy-is-half-copied': abandonsCopy('restore or a clone', ['snapshot', 'volume'], 500),
  'cancelled-snapshot-deletes-later': goesOn(
    'CreateSnapshot',
    'deletes the snapshot of a cancelled call a while later',
    ({ name }, mock) => discard(mock, [findByName(mock.store.snapshots, name)!.id]),
  ),
  'cancelled-publish-rolls-back-later': goesOn(
    'NodePublishVolume',
    'unmounts what a cancelled publish has mounted a while later',
    ({ targetPath }) => unmount(targetPath),
  ),
  'cancelled-unpublish-goes-on': goesOn(
    'NodeUnpublishVolume',
    'unmounts the target of a cancelled unpublish again a while later',
    async ({ targetPath }) => {
      // On a busy machine, the next publish may take longer than that while.
      await pollUntil(() => mountsAt(targetPath).length > 0, { timeoutMs: 10_000, slowestMs: 50 });
      await unmount(targetPath);
    },
  ),
  'cancelled-publish-mounts-later': goesOn(
    'NodePublishVolume',
    'finishes a cancelled publish that was undone meanwhile',
    ({ volumeId, targetPath }, mock) =>
      existsSync(targetPath) ||
      tool('mount', '--no-mtab', '--mkdir', '--bind', mock.disk.path(volumeId), targetPath),
  ),
  'stacked-publishes-are-wiped': around(
    ['NodePublishVolume', 'NodeUnpublishVolume'],
    'stacks overlapping publishes, and then removes the target recursively through the lower one',
    async (request, next, mock) => {
      const { volumeId, targetPath } = request;
      if (!('readonly' in request)) {
        if (mountsAt(targetPath).length > 1) wipe(mock, volumeId);
        return next();
      }
      const first = publishing.get(targetPath);
      if (first) return first.then(() => bind(targetPath, targetPath)).then(() => ({}));
      const own = linger().then(next);
      publishing.set(targetPath, own);
      return own.finally(() => publishing.delete(targetPath));
    },
  ),
};

/** Empties the volumes that go with one that is deleted. */
const deletesToo = (
  about: string,
  goesWith: (other: VolumeRecord, deleted: VolumeRecord) => unknown,
): Defect =>
  around('DeleteVolume', about, async ({ volumeId }, next, mock) => {
    const deleted = mock.store.volumes.get(volumeId);
    const reply = await next();
    for (const other of mock.store.volumes.values())
      if (deleted && goesWith(other, deleted)) wipe(mock, other.id);
    return reply;
  });

const NAMESPACE = 'csi.storage.k8s.io/pvc/namespace';

/** The volume that a copy was made from, through a snapshot or not. */
const originOf = ({ source }: VolumeRecord, { store }: Mock): string | undefined =>
  source?.kind === 'snapshot' ? store.snapshots.get(source.id)?.volumeId : source?.id;

const neighbours: Defects = {
  'delete-removes-shared-parent': deletesToo(
    "deletes the folder of a claim's namespace with the claim's own",
    (other, { parameters }) => parameters[NAMESPACE] && other.parameters[NAMESPACE] === parameters[NAMESPACE],
  ),
  'delete-matches-prefix': deletesToo(
    "deletes the data of each volume whose name starts with this one's",
    (other, { name }) => other.name.startsWith(name),
  ),
  'unstage-matches-prefix': after(
    'NodeUnstageVolume',
    "unmounts each volume whose name starts with this one's",
    async (_, { volumeId }, { store }) => {
      const own = store.volumes.get(volumeId);
      for (const { name, publications } of store.volumes.values())
        if (own && name !== own.name && name.startsWith(own.name))
          for (const path of publications.keys()) await unmount(path);
    },
  ),
  'deleted-copy-takes-source': before(
    'DeleteVolume',
    "empties a mount volume's source when it is deleted",
    ({ volumeId }, mock) => {
      const copy = mock.store.volumes.get(volumeId);
      const source = copy && !copy.block && mock.store.volumes.get(originOf(copy, mock) ?? '');
      if (source) wipe(mock, source.id);
    },
  ),
  'delete-snapshot-takes-the-others': before(
    'DeleteSnapshot',
    "empties a volume's later snapshots with an earlier one",
    ({ snapshotId }, mock) => {
      const all = [...mock.store.snapshots.values()];
      const deleted = mock.store.snapshots.get(snapshotId);
      for (const { id, volumeId } of deleted ? all.slice(all.indexOf(deleted) + 1) : [])
        if (volumeId === deleted!.volumeId) wipe(mock, id);
    },
  ),
  'copy-has-uuid-of-source': fails(
    'NodeStageVolume',
    'cannot mount a copy beside its source',
    ({ volumeId }, mock) => {
      const copy = mock.store.volumes.get(volumeId);
      return copy && !copy.block && mock.store.volumes.get(originOf(copy, mock) ?? '')?.staged;
    },
  ),
};

function needsCleanJournal(): Defect {
  const unclean = new Set<string | undefined>();
  return {
    about: 'cannot mount a file system that was copied while it was mounted',
    async layer({ rpc, request, mock }, next) {
      const { volumeId, sourceVolumeId } = request as { volumeId: string; sourceVolumeId: string };
      const isUnclean =
        rpc === 'NodeStageVolume' && unclean.has(mock.store.volumes.get(volumeId)?.source?.id);
      mock.refuse(isUnclean, 'INTERNAL', 'the file system has a journal to replay');
      const reply = await next();
      if (rpc === 'CreateSnapshot' && mock.store.volumes.get(sourceVolumeId)?.staged)
        unclean.add((reply as Response<'CreateSnapshot'>).snapshot!.snapshotId);
      return reply;
    },
  };
}

const contents: Defects = {
  'snapshot-misses-mounted-writes': after(
    'CreateSnapshot',
    "leaves out of a snapshot what is still in the node's cache",
    ({ snapshot }, { sourceVolumeId }, mock) => {
      const source = mock.store.volumes.get(sourceVolumeId);
      if (source?.staged && !source.block) wipe(mock, snapshot!.snapshotId);
    },
  ),
  'stage-needs-clean-journal': needsCleanJournal(),
  'stage-resets-modes': after(
    'NodeStageVolume',
    "makes a volume's files readable for all when it stages",
    (_, { volumeId }, mock) => {
      const program = join(mock.disk.path(volumeId), 'kubeproof-kinds/program');
      if (existsSync(program)) chmodSync(program, 0o777);
    },
  ),
  'publish-resets-root-mode': before(
    'NodePublishVolume',
    "gives a volume's root the mode 0777 at each publish",
    ({ volumeId }, mock) => {
      if (mock.store.volumes.get(volumeId)?.block === false) chmodSync(mock.disk.path(volumeId), 0o777);
    },
  ),
  'node-expand-probes-device': fails(
    'NodeExpandVolume',
    'fails to expand a block volume that has a partition table',
    ({ volumeId }, mock) =>
      mock.store.volumes.get(volumeId)?.block &&
      readFileSync(mock.disk.path(volumeId)).readUInt16BE(510) === 0x55aa,
  ),
  'stage-writes-to-read-only-copy': fails(
    'NodeStageVolume',
    'resizes the file system of each copy, which fails for readers',
    ({ volumeId, volumeCapability }, { store }) =>
      store.volumes.get(volumeId)?.source &&
      volumeCapability?.accessMode?.mode === AccessMode.MULTI_NODE_READER_ONLY,
  ),
};

/** As a shell would fail on it. No defect really starts one with a value. */
const breaksShell = (values: Record<string, string>): boolean =>
  Object.values(values).some((value) => /["'$]/.test(value));

const awkwardValues: Defects = {
  'password-goes-into-options': before(
    'NodePublishVolume',
    'puts the password into its mount options as it is',
    ({ secrets, volumeCapability }) => {
      if (volumeCapability?.accessType.case === 'mount' && secrets.password?.includes(',noexec'))
        volumeCapability.accessType.value.mountFlags.push('noexec');
    },
  ),
  'secret-goes-through-shell': fails(
    'NodeStageVolume',
    'gives its secrets to a shell unquoted',
    ({ secrets }) => breaksShell(secrets),
  ),
  'parameter-goes-through-shell': fails(
    'CreateVolume',
    'gives its parameters to a shell unquoted',
    ({ parameters }) => breaksShell(parameters),
  ),
  'mount-options-are-split': fails(
    'NodeStageVolume',
    'splits each mount option at its commas',
    ({ volumeCapability }) => mountOptionsOf(volumeCapability).flags.some((flag) => flag.includes(',')),
  ),
};

/** Changes the reply to a creation whose name is known already. */
function inRepeat<Name extends 'CreateVolume' | 'CreateSnapshot' | 'CreateVolumeGroupSnapshot'>(
  rpc: Name,
  about: string,
  change: (reply: Response<Name>) => unknown,
): Defect {
  const table = (
    { CreateVolume: 'volumes', CreateSnapshot: 'snapshots', CreateVolumeGroupSnapshot: 'groups' } as const
  )[rpc];
  return around(rpc, `${about} from the reply to a repeated ${rpc}`, async (request, next, { store }) => {
    const isRepeat = findByName<{ name: string }>(store[table], (request as { name: string }).name);
    const reply = await next();
    if (isRepeat) change(reply);
    return reply;
  });
}

const omitsSource = (kind: 'snapshot' | 'volume'): Defect =>
  inRepeat('CreateVolume', `leaves a ${kind} as content_source out`, ({ volume }) => {
    if (volume!.contentSource?.type.case === kind) volume!.contentSource = undefined;
  });

const replies: Defects = {
  'repeated-restore-omits-source': omitsSource('snapshot'),
  'repeated-clone-omits-source': omitsSource('volume'),
  'repeated-create-omits-topology': inRepeat('CreateVolume', 'leaves the topology out', ({ volume }) =>
    volume!.accessibleTopology.splice(0),
  ),
  'repeated-snapshot-omits-size': inRepeat(
    'CreateSnapshot',
    'leaves the size out',
    ({ snapshot }) => (snapshot!.sizeBytes = 0n),
  ),
  'repeated-group-omits-members': inRepeat(
    'CreateVolumeGroupSnapshot',
    'leaves a member out',
    ({ groupSnapshot }) => groupSnapshot!.snapshots.splice(1),
  ),
  'detach-misses-vanished-node': before(
    'ControllerUnpublishVolume',
    'answers NOT_FOUND to a detachment from a node that is gone',
    ({ nodeId }) => {
      if (nodeId && !NODE_IDS.some((id) => id === nodeId))
        throw new GrpcError('NOT_FOUND', `there is no node ${nodeId}`);
    },
  ),
};

export const reportedDefects: Defects = {
  ...lateEffects,
  ...neighbours,
  ...contents,
  ...awkwardValues,
  ...replies,
};
