// Making, growing and deleting volumes.
import type { Code } from '../../../harness/grpc/status.js';
import { needsOption } from '../../../harness/model/outcomes.js';
import type { Request, Response } from '../../../harness/protocol/csi.js';
import type { Usage } from '../fixtures/capability.js';
import { createRequest } from '../fixtures/defaults.js';
import { volumeFacts } from '../fixtures/replies.js';
import { TestVolume } from '../fixtures/volume.js';
import { make } from './calls.js';
import { isInUse, type Original, type Volume } from './model.js';
import { clearDeadMounts, release, writableTarget } from './node-steps.js';
import type { SequenceContext } from './sequence-context.js';
import { untilReady } from './snapshot-steps.js';
import type { Fault, Step } from './steps.js';

/** Without `--expand-size`, no volume grows past this many times the usual size. */
const MOST_GROWTH = 8n;

const idIn = ({ volume }: Response<'CreateVolume'>): string | undefined => volume?.volumeId;

/** Twice the size, so that a file system's overhead hides nothing. */
function doubled(seq: SequenceContext, size: bigint): bigint {
  const { expandSize } = seq.t.settings;
  const most = expandSize === undefined ? MOST_GROWTH * seq.abilities.capacity : BigInt(expandSize);
  return 2n * size <= most ? 2n * size : size > most ? size : most;
}

function enter(seq: SequenceContext, name: string, handle: TestVolume, traits: Partial<Volume> = {}): Volume {
  const volume: Volume = {
    name,
    handle,
    id: handle.id,
    serial: seq.model.volumes.size + seq.model.deletedVolumes.length + 1,
    usage: handle.usage,
    size: handle.size,
    sized: handle.info.capacityBytes > 0n,
    content: new Map(),
    family: {},
    fillsSize: true,
    grown: false,
    shared: Object.values(seq.abilities.sharedModes).includes(handle.usage.mode),
    formatted: false,
    awaitsNodeExpansion: false,
    targets: new Map(),
    formerTargets: new Map(),
    stagingPaths: new Map(),
    ...traits,
  };
  seq.model.volumes.set(name, volume);
  seq.model.inOrderOfMaking.push(name);
  return volume;
}

interface Origin {
  original: Original;
  name: string;
  source: Request<'CreateVolume'>['volumeContentSource'];
  inUse: boolean;
}

async function provision(seq: SequenceContext, step: Step, usage: Usage, origin?: Origin): Promise<void> {
  const name = step.volume!;
  const least = origin?.original.size ?? seq.abilities.size;
  const size = step.larger ? doubled(seq, origin ? least : seq.abilities.capacity) : least;
  const request = {
    ...createRequest(seq.t, { usage, size }, `${seq.prefix}-${name.toLowerCase()}`),
    volumeContentSource: origin?.source,
  };
  const mayRefuse: Code[] = ['RESOURCE_EXHAUSTED'];
  if (origin) mayRefuse.push('INVALID_ARGUMENT');
  if (origin?.inUse) mayRefuse.push('FAILED_PRECONDITION');
  if (size > seq.abilities.size || origin?.original.sized === false) mayRefuse.push('OUT_OF_RANGE');
  const variant = [step.do, usage.type];
  const reply = await make(seq, {
    rpc: 'CreateVolume',
    request,
    about: name,
    fault: step.fault,
    mayRefuse,
    variant,
    identity: ({ volume: made }) => JSON.stringify(volumeFacts(made)),
  });
  if (!reply) return;
  const { volumeId = '', capacityBytes = 0n } = reply.volume ?? {};
  const twin = seq.model.volumeWithId(volumeId);
  seq.check(
    volumeId !== '' && !twin,
    'same-answer',
    'ID of another volume',
    `an ID of its own for ${name}`,
    twin ? `${volumeId}, which ${twin.name} has` : 'none',
  );
  const { content, family, fillsSize } = origin?.original ?? {};
  enter(
    seq,
    name,
    new TestVolume(seq.t, reply.volume!, usage, request),
    origin && { content, family, fillsSize, unreadCopyOf: origin.name, grown: size > seq.abilities.capacity },
  );
  await seq.aside(() =>
    seq.check(
      capacityBytes === 0n || capacityBytes >= size,
      'sizes-hold',
      step.do,
      `at least ${size} bytes from CreateVolume for ${name}`,
      capacityBytes,
    ),
  );
}

export async function create(seq: SequenceContext, step: Step): Promise<void> {
  const { usage, sharedModes, borrows } = seq.abilities;
  const { type = usage.type } = step;
  if (!borrows)
    return provision(seq, step, {
      ...usage,
      type,
      mode: (step.shared ? sharedModes[type] : undefined) ?? usage.mode,
    });
  const { volumeContext = {} } = seq.t.settings;
  const ids = seq.t.shared.ownership.lent;
  const volumeId = ids[seq.model.volumes.size];
  if (volumeId === undefined) throw needsOption('one more volume that exists beforehand (--volume-id)');
  enter(
    seq,
    step.volume!,
    new TestVolume(seq.t, { volumeId, volumeContext, capacityBytes: 0n, accessibleTopology: [] }, usage),
  );
}

export function clone(seq: SequenceContext, step: Step, original: Volume): Promise<void> {
  const source = { type: { case: 'volume', value: { volumeId: original.id } } } as const;
  return provision(seq, step, original.usage, {
    original,
    name: original.name,
    source,
    inUse: isInUse(original),
  });
}

export async function restore(seq: SequenceContext, step: Step): Promise<void> {
  const snapshot = seq.model.snapshots.get(step.snapshot!);
  if (!snapshot) return;
  await untilReady(seq, snapshot);
  const original = snapshot.members.find(({ source }) => source.name === step.source) ?? snapshot.members[0]!;
  const source = { type: { case: 'snapshot', value: { snapshotId: original.id } } } as const;
  await provision(seq, step, original.usage, { original, name: snapshot.name, source, inUse: false });
}

export async function createAgain(
  seq: SequenceContext,
  { name, id, handle }: Volume,
  fault?: Fault,
): Promise<void> {
  const request = handle.request!;
  // The source may have gone or grown since, and a driver may look at that first.
  const mayRefuse: Code[] = request.volumeContentSource
    ? ['NOT_FOUND', 'OUT_OF_RANGE', 'INVALID_ARGUMENT', 'FAILED_PRECONDITION']
    : [];
  let given: string | undefined = id;
  await seq.aside(async () => {
    const reply = await make(seq, {
      rpc: 'CreateVolume',
      request,
      about: name,
      fault,
      mayRefuse,
      repeated: true,
      variant: ['again'],
      identity: ({ volume: made }) => JSON.stringify(volumeFacts(made)),
    });
    if (reply) given = idIn(reply);
  });
  // A second volume holds the name from now on, so the sequence ends here.
  seq.check(given === id, 'same-answer', 'CreateVolume', `${id} again from CreateVolume for ${name}`, given);
}

/** With `insist`, it may not be refused although relatives of the volume exist. */
export async function deleteVolume(
  seq: SequenceContext,
  name: string,
  fault?: Fault,
  insist = false,
): Promise<void> {
  const { model } = seq;
  const volume = model.volumeNamed(name);
  const repeated = !model.volumes.has(name);
  // A driver may give a deleted volume's ID to a new one.
  if (!volume || (repeated && model.volumeWithId(volume.id))) return;
  await release(seq, volume);
  for (const snapshot of model.snapshots.values())
    if (snapshot.members.some(({ source }) => source === volume)) await untilReady(seq, snapshot);
  const mayRefuse: Code[] = !insist && model.hasRelatives([volume]) ? ['FAILED_PRECONDITION'] : [];
  const reply = await make(seq, {
    rpc: 'DeleteVolume',
    request: { volumeId: volume.id },
    about: name,
    fault,
    mayRefuse,
    repeated,
    variant: [volume.usage.type],
  });
  if (!reply || repeated) return;
  model.volumes.delete(name);
  model.deletedVolumes.push(volume);
}

export async function expand(seq: SequenceContext, volume: Volume, fault?: Fault): Promise<void> {
  const { profile } = seq.t;
  const wanted = doubled(seq, volume.size);
  if (!profile.has('plugin ONLINE')) await release(seq, volume);
  let onNode = profile.serves('NodeExpandVolume');
  if (!profile.serves('ControllerExpandVolume')) {
    volume.nodeSize = wanted;
  } else {
    const reply = await make(seq, {
      rpc: 'ControllerExpandVolume',
      request: volume.handle.expandRequest(wanted),
      about: volume.name,
      fault,
      repeated: wanted === volume.size,
      mayRefuse: ['OUT_OF_RANGE', 'RESOURCE_EXHAUSTED'],
      identity: ({ capacityBytes }) => `${capacityBytes} bytes`,
    });
    if (!reply) return;
    const { capacityBytes } = reply;
    const enough = await seq.aside(() =>
      seq.check(
        capacityBytes >= wanted,
        'sizes-hold',
        'expand',
        `at least ${wanted} bytes from ControllerExpandVolume for ${volume.name}`,
        capacityBytes,
      ),
    );
    if (!enough) return;
    onNode &&= reply.nodeExpansionRequired;
    volume.size = capacityBytes;
    if (onNode) volume.nodeSize = capacityBytes;
    volume.fillsSize &&= !reply.nodeExpansionRequired;
  }
  volume.grown = true;
  volume.awaitsNodeExpansion ||= onNode;
  for (const target of volume.targets.values())
    target.size = volume.fillsSize && target.size ? volume.size : undefined;
}

export async function expandOnNode(seq: SequenceContext, volume: Volume, fault?: Fault): Promise<void> {
  const { nodeSize, handle } = volume;
  const target = nodeSize === undefined ? undefined : await writableTarget(seq, volume);
  if (!target) return;
  const reply = await make(seq, {
    rpc: 'NodeExpandVolume',
    request: {
      volumeId: volume.id,
      volumePath: target.path,
      stagingTargetPath: volume.stagedAt,
      capacityRange: { requiredBytes: nodeSize },
      volumeCapability: handle.capability,
    },
    about: volume.name,
    fault,
    repeated: !volume.awaitsNodeExpansion,
    variant: [volume.usage.type],
    buildsOn: volume,
    mayRefuse: ['FAILED_PRECONDITION', 'OUT_OF_RANGE', 'RESOURCE_EXHAUSTED'],
  });
  if (seq.mayBeDead.includes(volume)) {
    await clearDeadMounts(seq);
    return expandOnNode(seq, volume);
  }
  volume.awaitsNodeExpansion = false;
  // The caller must not try again after a refusal.
  if (!reply) return void (volume.nodeSize = undefined);
  if (nodeSize! > volume.size) [volume.size, volume.sized] = [nodeSize!, false];
  volume.fillsSize = nodeSize === volume.size;
  target.size = nodeSize;
}

export async function modify(seq: SequenceContext, { name, handle }: Volume, fault?: Fault): Promise<void> {
  await make(seq, {
    rpc: 'ControllerModifyVolume',
    request: handle.modifyRequest(),
    about: name,
    fault,
    mayRefuse: ['INVALID_ARGUMENT'],
  });
}
