// Single snapshots and groups, which the model treats alike.
import type { Code } from '../../../harness/grpc/status.js';
import type { Snapshot as SnapshotMessage } from '../../../harness/protocol/generated/csi_pb.js';
import { notReadyInTime } from '../fixtures/snapshots.js';
import { groupFacts } from '../fixtures/replies.js';
import { make, type Call } from './calls.js';
import { isInUse, type Member, type Snapshot, type Volume } from './model.js';
import type { SequenceContext } from './sequence-context.js';
import type { Fault, Step } from './steps.js';
import { SequenceViolation } from './violation.js';

interface Cut {
  groupId?: string;
  snapshots: SnapshotMessage[];
  ready: boolean;
}

type CallOptions = Pick<Call<'CreateSnapshot'>, 'about' | 'fault' | 'mayRefuse' | 'repeated' | 'variant'>;

const rpcOf = (request: Snapshot['request']): string =>
  'sourceVolumeIds' in request ? 'CreateVolumeGroupSnapshot' : 'CreateSnapshot';

async function cut(
  seq: SequenceContext,
  request: Snapshot['request'],
  options: CallOptions,
): Promise<Cut | undefined> {
  if ('sourceVolumeIds' in request) {
    const reply = await make(seq, {
      rpc: 'CreateVolumeGroupSnapshot',
      request,
      ...options,
      identity: ({ groupSnapshot }) => JSON.stringify(groupFacts(groupSnapshot)),
    });
    const { groupSnapshotId = '', snapshots = [], readyToUse = false } = reply?.groupSnapshot ?? {};
    return reply && { groupId: groupSnapshotId, snapshots, ready: readyToUse };
  }
  const reply = await make(seq, {
    rpc: 'CreateSnapshot',
    request: request as Call<'CreateSnapshot'>['request'],
    ...options,
    identity: ({ snapshot }) => snapshot?.snapshotId,
  });
  return (
    reply && { snapshots: reply.snapshot ? [reply.snapshot] : [], ready: reply.snapshot?.readyToUse ?? false }
  );
}

/** A snapshot may be larger than its volume was, and then so must its copies be. */
function learnSize(member: Member, { sizeBytes }: SnapshotMessage): void {
  if (sizeBytes > member.size) [member.size, member.fillsSize] = [sizeBytes, false];
}

export async function snapshot(seq: SequenceContext, step: Step, sources: Volume[]): Promise<void> {
  const { model, t } = seq;
  const name = step.snapshot!;
  const isGroup = step.do === 'snapshot-group';
  const request = {
    ...(isGroup ? t.snapshots.groupRequest(sources) : t.snapshots.request(sources[0]!)),
    name: `${seq.prefix}-${name.toLowerCase()}`,
  };
  const mayRefuse: Code[] =
    isGroup || sources.some(isInUse) ? ['RESOURCE_EXHAUSTED', 'FAILED_PRECONDITION'] : ['RESOURCE_EXHAUSTED'];
  const made = await cut(seq, request, {
    about: name,
    fault: step.fault,
    mayRefuse,
    variant: [sources[0]!.usage.type],
  });
  if (!made) return;
  const members = sources.map((source): Member => {
    const { usage, content, size, sized, fillsSize, family } = source;
    const message = made.snapshots.find(({ sourceVolumeId }) => !isGroup || sourceVolumeId === source.id);
    const id = message?.snapshotId ?? '';
    const isTaken = model.members.some((other) => other.id === id);
    seq.check(
      id !== '' && !isTaken,
      'same-answer',
      'ID of another snapshot',
      `a snapshot of ${source.name} with an ID of its own in ${name}`,
      isTaken ? `${id}, which an earlier one has` : 'none',
    );
    const member = { id, source, usage, content, size, sized, fillsSize, family };
    learnSize(member, message!);
    return member;
  });
  model.inOrderOfMaking.push(name);
  model.snapshots.set(name, { name, groupId: made.groupId, members, request, ready: made.ready });
}

export async function snapshotAgain(seq: SequenceContext, known: Snapshot, fault?: Fault): Promise<void> {
  const { name, request, members } = known;
  const sources = members.map(({ source }) => source);
  // A driver may look at the source first.
  const mayRefuse: Code[] = sources.some((source) => !seq.model.isAlive(source))
    ? ['NOT_FOUND']
    : known.ready && sources.some(isInUse)
      ? ['FAILED_PRECONDITION']
      : [];
  const made = await cut(seq, request, { about: name, fault, mayRefuse, repeated: true, variant: ['again'] });
  if (!made) return;
  const [before, now] = [members.map(({ id }) => id), made.snapshots.map(({ snapshotId }) => snapshotId)].map(
    (ids) => ids.sort().join(', '),
  );
  seq.check(
    before === now,
    'same-answer',
    rpcOf(request),
    `${before} again from ${rpcOf(request)} for ${name}`,
    now || 'none',
  );
  for (const member of members)
    learnSize(
      member,
      made.snapshots.find(({ snapshotId }) => snapshotId === member.id)!,
    );
  known.ready ||= made.ready;
}

/** Repeats the creation until the snapshot is ready, as an orchestrator does. */
export async function untilReady(seq: SequenceContext, known: Snapshot): Promise<void> {
  const notReady = (): SequenceViolation =>
    Object.assign(
      new SequenceViolation(
        'calls-succeed',
        'never ready',
        `${known.name} to become ready to use`,
        'that it never did',
      ),
      { stalls: true },
    );
  const ask = async (): Promise<void> => {
    await snapshotAgain(seq, known);
    if (!known.ready) throw notReady();
  };
  const isNotReady = (error: unknown): boolean =>
    error instanceof SequenceViolation && error.signature === notReady().signature;
  if (known.ready) return;
  await seq
    .eventually(ask, (violation) => !isNotReady(violation))
    .catch((error: unknown) => {
      throw isNotReady(error) ? notReadyInTime() : error;
    });
}

/** With `insist`, it may not be refused although relatives of the snapshot exist. */
export async function deleteSnapshot(
  seq: SequenceContext,
  name: string,
  fault?: Fault,
  insist = false,
): Promise<void> {
  const { model } = seq;
  const known = model.snapshotNamed(name);
  if (!known) return;
  const repeated = !model.snapshots.has(name);
  const snapshotIds = known.members.map(({ id }) => id);
  const isReused = [...model.snapshots.values()].some(
    ({ groupId, members }) =>
      (groupId !== undefined && groupId === known.groupId) ||
      members.some(({ id }) => snapshotIds.includes(id)),
  );
  if (repeated && isReused) return;
  const mayRefuse: Code[] = !insist && model.hasRelatives(known.members) ? ['FAILED_PRECONDITION'] : [];
  const options = { about: name, fault, mayRefuse, repeated };
  const reply =
    known.groupId === undefined
      ? await make(seq, { rpc: 'DeleteSnapshot', request: { snapshotId: snapshotIds[0] }, ...options })
      : await make(seq, {
          rpc: 'DeleteVolumeGroupSnapshot',
          request: { groupSnapshotId: known.groupId, snapshotIds },
          ...options,
        });
  if (!reply || repeated) return;
  model.snapshots.delete(name);
  model.deletedSnapshots.push(known);
}
