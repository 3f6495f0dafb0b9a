// What the driver says that it has, against the model. On a shared backend only our own entries count.
import type { Snapshot, Volume as VolumeMessage } from '../../../harness/protocol/generated/csi_pb.js';
import { listPages, listSnapshots } from '../fixtures/listing.js';
import { make } from './calls.js';
import type { Member, Volume } from './model.js';
import type { SequenceContext } from './sequence-context.js';
import { under } from './violation.js';

interface Entry {
  volume?: VolumeMessage;
  status?: { publishedNodeIds: string[] };
}

export async function listedVolumes(seq: SequenceContext, maxEntries?: number): Promise<Entry[]> {
  seq.tally.count('ListVolumes', 'made');
  const pages = await under('lists-agree', 'ListVolumes fails', () =>
    listPages(seq.t, 'ListVolumes', { maxEntries }),
  );
  return pages.flatMap(({ entries }) => entries);
}

export async function listedSnapshots(
  seq: SequenceContext,
  filter: { maxEntries?: number; sourceVolumeId?: string; snapshotId?: string },
): Promise<Snapshot[]> {
  seq.tally.count('ListSnapshots', 'made');
  return under('lists-agree', 'ListSnapshots fails', () => listSnapshots(seq.t, filter));
}

function checkEntry(
  seq: SequenceContext,
  rpc: string,
  { name, id, size, sized, attachment }: Volume,
  entry?: Entry,
): void {
  seq.check(
    entry?.volume?.volumeId === id,
    'lists-agree',
    `${rpc} lacks it`,
    `${name} (${id}) from ${rpc}`,
    'that it is missing',
  );
  const bytes = entry!.volume!.capacityBytes;
  seq.check(
    !sized || bytes === 0n || bytes >= size,
    'sizes-hold',
    rpc,
    `${size} bytes for ${name} from ${rpc}`,
    bytes,
  );
  // The list may name more nodes than the volume is attached to, but not fewer.
  if (!attachment || !seq.t.profile.has('controller LIST_VOLUMES_PUBLISHED_NODES')) return;
  const nodes = entry!.status?.publishedNodeIds ?? [];
  seq.check(
    nodes.includes(attachment.nodeId),
    'lists-agree',
    `${rpc} lacks the node`,
    `${attachment.nodeId} among the published nodes of ${name} from ${rpc}`,
    nodes.join(', ') || 'none',
  );
}

async function checkVolumeList(seq: SequenceContext, maxEntries?: number): Promise<void> {
  const entries = new Map(
    (await listedVolumes(seq, maxEntries)).map((entry) => [entry.volume?.volumeId, entry]),
  );
  // A driver need not list what it did not make.
  for (const volume of seq.abilities.borrows ? [] : seq.model.volumes.values())
    checkEntry(seq, 'ListVolumes', volume, entries.get(volume.id));
  for (const { id, name } of seq.model.deletedVolumes)
    seq.check(
      !entries.has(id) || seq.model.volumeWithId(id) !== undefined,
      'lists-agree',
      'deleted volume',
      `no ${name} (${id}) in ListVolumes after its deletion`,
      'that it is there',
    );
}

function checkSnapshot(
  seq: SequenceContext,
  rpc: string,
  name: string,
  { id, source }: Member,
  found?: Snapshot,
): void {
  seq.check(
    found?.snapshotId === id,
    'lists-agree',
    `${rpc} lacks it`,
    `${name} (${id}) from ${rpc}`,
    'that it is missing',
  );
  // A backend may forget the source with the volume.
  if (seq.model.isAlive(source))
    seq.check(
      found!.sourceVolumeId === source.id,
      'lists-agree',
      `${rpc} source`,
      `the source ${source.id} for ${name} from ${rpc}`,
      found!.sourceVolumeId || 'none',
    );
}

/** Whether the members of a group are listed is left open. */
const singleSnapshots = (seq: SequenceContext): [string, Member][] =>
  [...seq.model.snapshots.values()]
    .filter(({ groupId }) => groupId === undefined)
    .map(({ name, members }) => [name, members[0]!]);

async function checkSnapshotList(seq: SequenceContext, maxEntries?: number, source?: Volume): Promise<void> {
  const listed = new Map(
    (await listedSnapshots(seq, { maxEntries, sourceVolumeId: source?.id })).map((found) => [
      found.snapshotId,
      found,
    ]),
  );
  for (const [name, member] of singleSnapshots(seq))
    if (!source || member.source === source)
      checkSnapshot(
        seq,
        source ? 'ListSnapshots by source' : 'ListSnapshots',
        name,
        member,
        listed.get(member.id),
      );
  const alive = seq.model.members.map(({ id }) => id);
  for (const { name, members } of seq.model.deletedSnapshots)
    for (const { id } of members)
      seq.check(
        !listed.has(id) || alive.includes(id),
        'lists-agree',
        'deleted snapshot',
        `no ${name} (${id}) in ListSnapshots after its deletion`,
        'that it is there',
      );
}

function listChecks(seq: SequenceContext, pageSize?: number): (() => Promise<unknown>)[] {
  const { profile } = seq.t;
  const maxEntries = seq.abilities.shortLists ? pageSize : undefined;
  const sources = [...seq.model.volumes.values()].filter((volume) =>
    seq.model.members.some(({ source }) => source === volume),
  );
  return [
    ...(profile.serves('ListVolumes') ? [() => checkVolumeList(seq, maxEntries)] : []),
    ...(profile.serves('ListSnapshots')
      ? [undefined, ...sources].map((source) => () => checkSnapshotList(seq, maxEntries, source))
      : []),
  ];
}

function singleChecks(seq: SequenceContext): (() => Promise<unknown>)[] {
  const { profile } = seq.t;
  const checks: (() => Promise<unknown>)[] = [];
  for (const volume of seq.model.volumes.values()) {
    const { id: volumeId, name: about, stagedAt: stagingTargetPath } = volume;
    if (profile.serves('ControllerGetVolume'))
      checks.push(async () =>
        checkEntry(
          seq,
          'ControllerGetVolume',
          volume,
          await make(seq, { rpc: 'ControllerGetVolume', request: { volumeId }, about }),
        ),
      );
    else if (profile.serves('ValidateVolumeCapabilities'))
      checks.push(() =>
        make(seq, { rpc: 'ValidateVolumeCapabilities', request: volume.handle.validateRequest(), about }),
      );
    for (const { path: volumePath } of profile.serves('NodeGetVolumeStats') ? volume.targets.values() : [])
      checks.push(() =>
        make(seq, { rpc: 'NodeGetVolumeStats', request: { volumeId, volumePath, stagingTargetPath }, about }),
      );
  }
  for (const [about, member] of profile.serves('GetSnapshot') ? singleSnapshots(seq) : [])
    checks.push(async () =>
      checkSnapshot(
        seq,
        'GetSnapshot',
        about,
        member,
        (await make(seq, { rpc: 'GetSnapshot', request: { snapshotId: member.id }, about }))?.snapshot,
      ),
    );
  for (const { name: about, groupId: groupSnapshotId, members } of seq.model.snapshots.values()) {
    const request = { groupSnapshotId, snapshotIds: members.map(({ id }) => id) };
    if (groupSnapshotId !== undefined)
      checks.push(() => make(seq, { rpc: 'GetVolumeGroupSnapshot', request, about }));
  }
  return checks;
}

/** A backend's lists may lag behind its changes, so each check gets some time. */
export async function checkLists(seq: SequenceContext, pageSize?: number): Promise<void> {
  for (const check of [...listChecks(seq, pageSize), ...singleChecks(seq)])
    await seq.aside(() => seq.eventually(check));
}
