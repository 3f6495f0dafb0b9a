// A volume's way onto a node and off it. Each function first does what an orchestrator must do before its call.
import { join } from 'node:path/posix';
import { make } from './calls.js';
import type { Target, Volume } from './model.js';
import type { SequenceContext } from './sequence-context.js';
import type { Fault, Step } from './steps.js';

type Wish = Pick<Step, 'path' | 'readonly' | 'otherNode' | 'fault'>;

/** Each starts with the one before, which trips a driver that compares prefixes. */
const targetName = (number: number): string => `mount-1${'0'.repeat(number - 1)}`;

const described = ({ name, usage }: Volume): { about: string; variant: string[] } => ({
  about: name,
  variant: [usage.type],
});

export const isAttachedHere = (seq: SequenceContext, { attachment }: Volume): boolean =>
  !seq.t.profile.serves('ControllerPublishVolume') ||
  (attachment !== undefined && attachment.nodeId === seq.t.profile.nodeId);

/** Returns whether the volume is attached as wished. */
export async function attach(
  seq: SequenceContext,
  volume: Volume,
  { fault, ...wish }: Wish = {},
): Promise<boolean> {
  const base = await volume.handle.attachRequest();
  const nodeId = wish.otherNode ? seq.t.settings.otherNodeId! : base.nodeId!;
  const readonly = wish.readonly === true && volume.formatted;
  const { attachment } = volume;
  const repeated = attachment?.nodeId === nodeId && attachment.readonly === readonly;
  if (attachment && !repeated) await detach(seq, volume);
  const reply = await make(seq, {
    rpc: 'ControllerPublishVolume',
    request: { ...base, nodeId, readonly },
    ...described(volume),
    fault: repeated ? retried(fault) : fault,
    repeated,
    mayRefuse: repeated ? [] : ['RESOURCE_EXHAUSTED'],
  });
  volume.attachment = { nodeId, readonly };
  volume.lastNodeId = nodeId;
  if (reply) volume.handle.publishContext = reply.publishContext;
  else await detach(seq, volume);
  return reply !== undefined;
}

/** What is already in place is not taken back for a repeat that went wrong. */
const retried = (fault?: Fault): Fault | undefined => fault && { ...fault, undo: false };

export async function detach(seq: SequenceContext, volume: Volume, fault?: Fault): Promise<void> {
  if (volume.lastNodeId === undefined) return;
  await leaveNode(seq, volume);
  const request = { volumeId: volume.id, nodeId: volume.lastNodeId };
  await make(seq, {
    rpc: 'ControllerUnpublishVolume',
    request,
    ...described(volume),
    fault,
    repeated: !volume.attachment,
  });
  volume.attachment = volume.handle.publishContext = volume.lastStagingPath = undefined;
}

export async function stage(
  seq: SequenceContext,
  volume: Volume,
  { path: number, fault }: Wish = {},
): Promise<boolean> {
  if (!isAttachedHere(seq, volume) && !(await attach(seq, volume))) return false;
  const { stagingPaths, handle } = volume;
  if (!stagingPaths.has(number ?? 1)) stagingPaths.set(number ?? 1, await seq.folders.staging());
  const path = (number === undefined ? volume.stagedAt : undefined) ?? stagingPaths.get(number ?? 1)!;
  const repeated = volume.stagedAt === path;
  if (volume.stagedAt !== undefined && !repeated) await unstage(seq, volume);
  handle.stagingPath = path;
  const request = await handle.stageRequest();
  const reply = await make(seq, {
    rpc: 'NodeStageVolume',
    request,
    ...described(volume),
    fault: repeated ? retried(fault) : fault,
    repeated,
    buildsOn: volume,
  });
  volume.stagedAt = volume.lastStagingPath = path;
  if (!reply) await unstage(seq, volume);
  return reply !== undefined;
}

export async function unstage(seq: SequenceContext, volume: Volume, fault?: Fault): Promise<void> {
  if (volume.lastStagingPath === undefined) return;
  await unpublishAll(seq, volume);
  const request = { volumeId: volume.id, stagingTargetPath: volume.lastStagingPath };
  await make(seq, {
    rpc: 'NodeUnstageVolume',
    request,
    ...described(volume),
    fault,
    repeated: volume.stagedAt === undefined,
  });
  volume.stagedAt = undefined;
}

/** Whether all that comes before NodePublishVolume is done. */
const isPrepared = (seq: SequenceContext, volume: Volume): boolean =>
  seq.t.profile.serves('NodeStageVolume') ? volume.stagedAt !== undefined : isAttachedHere(seq, volume);

export async function publish(
  seq: SequenceContext,
  volume: Volume,
  { path: number = 1, fault, ...wish }: Wish = {},
): Promise<Target | undefined> {
  const { targets, handle } = volume;
  const stages = seq.t.profile.serves('NodeStageVolume');
  const readerOnly = handle.isReadOnly;
  // Nobody can make a file system on a volume that is read-only.
  if (wish.readonly && !volume.formatted && !stages && !readerOnly)
    await publish(seq, volume, { path: number });
  if (!isPrepared(seq, volume) && !(await (stages ? stage : attach)(seq, volume))) return undefined;
  const readonly = wish.readonly === true || readerOnly || volume.attachment?.readonly === true;
  for (const [other, target] of targets)
    if (other === number ? target.readonly !== readonly : !volume.shared)
      await unpublish(seq, volume, { path: other });
  const repeated = targets.has(number);
  const { restarts } = seq;
  const path =
    volume.formerTargets.get(number) ??
    join(await seq.folders.targets(), `${volume.serial}-${targetName(number)}`);
  const reply = await make(seq, {
    rpc: 'NodePublishVolume',
    request: {
      volumeId: volume.id,
      volumeContext: handle.info.volumeContext,
      volumeCapability: handle.capability,
      publishContext: handle.publishContext,
      stagingTargetPath: volume.stagedAt,
      targetPath: path,
      readonly,
    },
    ...described(volume),
    fault: repeated ? retried(fault) : fault,
    repeated,
    buildsOn: volume,
    // That a second path is granted is only recommended.
    mayRefuse: targets.size > 0 && !repeated ? ['FAILED_PRECONDITION'] : [],
  });
  volume.formerTargets.set(number, path);
  if (!repeated)
    targets.set(number, {
      path,
      readonly,
      restarts,
      size: volume.fillsSize && (targets.size === 0 || !volume.grown) ? volume.size : undefined,
    });
  if (reply) volume.formatted ||= !readonly;
  else await unpublish(seq, volume, { path: number });
  return targets.get(number);
}

export async function unpublish(
  seq: SequenceContext,
  volume: Volume,
  { path: number = 1, fault }: Wish,
): Promise<void> {
  const targetPath = volume.formerTargets.get(number);
  if (targetPath === undefined || !isPrepared(seq, volume)) return;
  const request = { volumeId: volume.id, targetPath };
  await make(seq, {
    rpc: 'NodeUnpublishVolume',
    request,
    ...described(volume),
    fault,
    repeated: !volume.targets.has(number),
  });
  volume.targets.delete(number);
}

async function unpublishAll(seq: SequenceContext, volume: Volume): Promise<void> {
  for (const path of volume.targets.keys()) await unpublish(seq, volume, { path });
}

export async function leaveNode(seq: SequenceContext, volume: Volume): Promise<void> {
  await unpublishAll(seq, volume);
  if (volume.stagedAt !== undefined) await unstage(seq, volume);
}

/** The specification does not say that mounts outlive the driver. */
export async function clearDeadMounts(seq: SequenceContext): Promise<void> {
  for (const volume of seq.mayBeDead.splice(0)) await leaveNode(seq, volume);
}

export async function release(seq: SequenceContext, volume: Volume): Promise<void> {
  await leaveNode(seq, volume);
  if (volume.attachment) await detach(seq, volume);
}

/** A publication that can be written, made if there is none. */
export async function writableTarget(seq: SequenceContext, volume: Volume): Promise<Target | undefined> {
  if (volume.attachment?.readonly) await release(seq, volume);
  const known = [...volume.targets.values()].findLast(({ readonly }) => !readonly);
  const free = [1, 2].find((number) => !volume.targets.has(number));
  return known ?? publish(seq, volume, { path: volume.shared ? free : [...volume.targets.keys()][0] });
}
