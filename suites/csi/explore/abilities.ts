// What can be asked of this driver here, found by its capabilities and by trying.
import {
  notApplicable,
  needsOption,
  notAdvertised,
  Skip,
  Violation,
} from '../../../harness/model/outcomes.js';
import { AccessMode, type Rpc } from '../../../harness/protocol/csi.js';
import { lacksDeadMounts } from '../../../testbed/dead-mount.js';
import type { CsiContext } from '../context.js';
import { otherType, type AccessType, type Usage } from '../fixtures/capability.js';
import { listVolumeIds } from '../fixtures/listing.js';
import type { TestVolume } from '../fixtures/volume.js';
import { launched, sharesMounts } from '../needs.js';
import { whyNoOutage, whyNotSandboxed } from '../node/events.js';
import { hasStateFolder } from '../options.js';
import { ACTIONS, ENDINGS, kills, type Action, type Step } from './steps.js';

const MOST_VOLUMES = 4;
/** Small pages of a longer list would take all the time. */
const SHORT_LIST = 30;

/** What the generator chooses from. */
export interface Repertoire {
  actions: Action[];
  /** The usual type first. */
  types: { type: AccessType; shareable: boolean }[];
  mostVolumes: number;
  /** The volumes are those of `--volume-id`. */
  borrows: boolean;
  otherNode: boolean;
  readonlyAttach: boolean;
  reboots: boolean;
  outages: boolean;
}

export interface Abilities extends Repertoire {
  usage: Usage;
  /** What is asked for a usual volume, and what it then has. */
  size: bigint;
  capacity: bigint;
  sharedModes: Partial<Record<AccessType, AccessMode>>;
  /** Why volumes cannot be published, or looked into, if they cannot. */
  noNode?: Skip;
  noData?: Skip;
  /** Why each action that is not in the repertoire is not. */
  lacking: Map<Action, Skip>;
  restartable: boolean;
  /** It keeps its state in a `{dir}` of ours. */
  hasFolder: boolean;
  /** Nobody else makes volumes on the backend. */
  privateBackend: boolean;
  shortLists: boolean;
}

async function obstacleTo(work: () => Promise<unknown>): Promise<Skip | undefined> {
  try {
    await work();
  } catch (error) {
    if (error instanceof Skip) return error;
    // What the driver does wrong here, a sequence will find again.
    if (!(error instanceof Violation)) throw error;
  }
  return undefined;
}

async function tryNode(t: CsiContext, volume: TestVolume): Promise<Pick<Abilities, 'noNode' | 'noData'>> {
  let noData = t.node.whyMountsAreHidden;
  if (!volume.request && volume.usage.type === 'block')
    noData ??= notApplicable('a block volume of --volume-id is never written to');
  const noNode = await obstacleTo(async () => {
    const publication = await volume.publish();
    noData ??= await obstacleTo(() => publication.mustBeInPlace());
    if (!publication.isBlock)
      noData ??= await obstacleTo(() =>
        t.node.access('read', publication.path, (files) => files.list(publication.path)),
      );
  });
  await obstacleTo(() => volume.release());
  return { noNode, noData: noNode ?? noData };
}

async function makes(t: CsiContext, usage: Partial<Usage>): Promise<boolean> {
  let made = false;
  await obstacleTo(async () => {
    const volume = await t.volumes.supporting(usage);
    made = true;
    await volume.delete();
  });
  return made;
}

async function sharedModeOf(t: CsiContext, type: AccessType): Promise<AccessMode | undefined> {
  if (
    t.profile.has('node SINGLE_NODE_MULTI_WRITER') &&
    (await makes(t, { type, mode: AccessMode.SINGLE_NODE_MULTI_WRITER }))
  )
    return AccessMode.SINGLE_NODE_MULTI_WRITER;
  return (await makes(t, { type, mode: AccessMode.MULTI_NODE_MULTI_WRITER }))
    ? AccessMode.MULTI_NODE_MULTI_WRITER
    : undefined;
}

async function reachesOtherNode(t: CsiContext, volume: TestVolume): Promise<boolean> {
  const nodeId = t.settings.otherNodeId;
  let reaches = false;
  if (nodeId === undefined || !t.profile.serves('ControllerPublishVolume')) return false;
  await obstacleTo(async () => {
    await t.csi.ok('ControllerPublishVolume', { ...(await volume.attachRequest()), nodeId });
    await t.csi.ok('ControllerUnpublishVolume', { volumeId: volume.id, nodeId });
    reaches = true;
  });
  return reaches;
}

/** Why each action cannot be taken, if it cannot. */
async function obstacles(
  t: CsiContext,
  volume: TestVolume,
  { noNode, noData }: Pick<Abilities, 'noNode' | 'noData'>,
): Promise<Record<Action, Skip | undefined>> {
  const lacks = (...subjects: Parameters<CsiContext['require']>): Promise<Skip | undefined> =>
    obstacleTo(() => t.require(...subjects));
  const foreign = volume.request
    ? undefined
    : needsOption('volumes of its own, and not those of --volume-id');
  const onOwn = async (rpc: Rpc): Promise<Skip | undefined> => (await lacks(rpc)) ?? foreign;
  const attach = (await lacks('ControllerPublishVolume')) ?? (await obstacleTo(() => volume.attachRequest()));
  const stage = (await lacks('NodeStageVolume')) ?? noNode;
  const [snapshot, group] = [await onOwn('CreateSnapshot'), await onOwn('CreateVolumeGroupSnapshot')];
  const onNode = (await onOwn('NodeExpandVolume')) ?? noNode;
  return {
    create: undefined,
    'create-again': foreign,
    delete: foreign,
    clone: (await lacks('controller CLONE_VOLUME')) ?? foreign,
    restore: snapshot,
    attach,
    detach: attach,
    stage,
    unstage: stage,
    publish: noNode,
    unpublish: noNode,
    write: noData ?? (volume.isReadOnly ? notAdvertised('a volume that can be written') : undefined),
    read: noData,
    expand: onNode && (await onOwn('ControllerExpandVolume')),
    'expand-on-node': onNode,
    modify: await onOwn('ControllerModifyVolume'),
    snapshot,
    'snapshot-group': group,
    'snapshot-again': snapshot && group,
    'delete-snapshot': snapshot && group,
    list: undefined,
    wait: undefined,
    reboot: noData ?? foreign ?? whyNotSandboxed(t.shared.run),
    'kill-mounts': noData ?? whyNotSandboxed(t.shared.run) ?? lacksDeadMounts(),
    // Mounts that do not propagate go with the driver's namespace.
    restart: (await launched(t)) ?? (t.settings.nodeExec === undefined ? await sharesMounts(t) : undefined),
  };
}

export async function survey(t: CsiContext): Promise<Abilities> {
  const { profile, settings } = t;
  let listed = Infinity;
  if (profile.serves('ListVolumes')) await obstacleTo(async () => (listed = (await listVolumeIds(t)).length));
  let volume = await t.volumes.any();
  let node = await tryNode(t, volume);
  // That volume was too small for its file system, and the run goes on with larger ones.
  if (await t.shared.learnt.neededMoreRoom) {
    volume = await t.volumes.create();
    node = await tryNode(t, volume);
  }
  const { usage } = volume;
  const borrows = !volume.request;
  const why = await obstacles(t, volume, node);
  const lacking = new Map(ACTIONS.flatMap((action) => (why[action] ? [[action, why[action]] as const] : [])));
  const types = [usage.type];
  if (!borrows && (await makes(t, { type: otherType(usage.type) }))) types.push(otherType(usage.type));
  const sharedModes: Abilities['sharedModes'] = {};
  for (const type of borrows || node.noNode ? [] : types) sharedModes[type] = await sharedModeOf(t, type);
  const hasFolder = hasStateFolder(settings);
  return {
    ...node,
    actions: ACTIONS.filter((action) => !ENDINGS.includes(action) && !lacking.has(action)),
    reboots: !lacking.has('reboot'),
    outages: !whyNoOutage(settings),
    lacking,
    usage,
    size: borrows ? 0n : (await t.volumes.defaults()).size,
    capacity: volume.size,
    types: types.map((type) => ({ type, shareable: sharedModes[type] !== undefined })),
    sharedModes,
    mostVolumes: Math.min(MOST_VOLUMES, borrows ? t.shared.ownership.lent.length : Infinity),
    borrows,
    otherNode: await reachesOtherNode(t, volume),
    readonlyAttach: profile.has('controller PUBLISH_READONLY'),
    restartable: !lacking.has('restart'),
    hasFolder,
    privateBackend: hasFolder && listed === 0,
    shortLists: listed <= SHORT_LIST || !profile.serves('ListVolumes'),
  };
}

/** Why a saved step cannot be taken here, if it cannot. */
export function obstacleToStep(abilities: Abilities, step: Step): Skip | undefined {
  const { type = abilities.usage.type } = step;
  const kind = abilities.types.find((known) => known.type === type);
  const lack = abilities.lacking.get(step.do) ?? (kills(step) ? abilities.lacking.get('restart') : undefined);
  if (lack) return lack;
  if (step.fault?.kind === 'outage' && !abilities.outages)
    return needsOption('--break-backend and --mend-backend');
  if (!kind || (step.shared && !kind.shareable))
    return notAdvertised(`${step.shared ? 'shared ' : ''}${type} volumes`);
  if (step.otherNode && !abilities.otherNode)
    return needsOption('a second node to attach to (--other-node-id)');
  return step.do === 'attach' && step.readonly && !abilities.readonlyAttach
    ? notAdvertised('controller PUBLISH_READONLY')
    : undefined;
}
