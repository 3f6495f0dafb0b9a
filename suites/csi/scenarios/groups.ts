import { join } from 'node:path/posix';
import { check } from '../../../harness/model/outcomes.js';
import { scenario } from '../../../harness/model/scenario.js';
import type { VolumeGroupSnapshot } from '../../../harness/protocol/generated/csi_pb.js';
import { csiSpec } from '../../../testbed/sources.js';
import type { CsiContext, CsiScenario } from '../context.js';
import { absentVolume } from '../fixtures/absent.js';
import { asKubernetes } from '../fixtures/kubernetes.js';
import { listSnapshotIds, listSnapshots } from '../fixtures/listing.js';
import { madeUpId } from '../fixtures/names.js';
import { Owner } from '../fixtures/owners.js';
import { membersOf } from '../fixtures/snapshots.js';
import type { Publication, TestVolume } from '../fixtures/volume.js';
import { advertises, dataPath } from '../needs.js';

const HOLDS_DATA = 'csi/create-group/holds-data';
const COUNTER_BYTES = 12;

const twoVolumes = async ({ volumes }: CsiContext): Promise<[TestVolume, TestVolume]> => [
  await volumes.shared(),
  await volumes.shared(),
];

/** Kubernetes knows only the IDs of volumes that once were. */
async function missingVolume(t: CsiContext): Promise<{ id: string }> {
  const id = t.settings.missingVolumeId;
  return id === undefined && asKubernetes(t.settings) ? absentVolume.deleted(t) : { id: id ?? madeUpId() };
}

async function restoreMember(
  t: CsiContext,
  group: VolumeGroupSnapshot,
  source: TestVolume,
): Promise<TestVolume> {
  const snapshotId =
    group.snapshots.find(({ sourceVolumeId }) => sourceVolumeId === source.id)?.snapshotId ?? '';
  await t.given(Owner.restore);
  return t.volumes.create(t.volumes.copyRequest(source, snapshotId), source.usage);
}

const counterIn = ({ path }: Publication): string => join(path, 'counter');

/** Counts up in each volume in turn while `work` runs, so the first is never behind and never two ahead. */
async function whileCounting<Outcome>(
  t: CsiContext,
  publications: Publication[],
  work: () => Promise<Outcome>,
): Promise<Outcome> {
  const round = async (count: number): Promise<void> => {
    const digits = Buffer.from(String(count).padStart(COUNTER_BYTES, '0'));
    for (const publication of publications)
      await t.node.files.write(counterIn(publication), digits, count === 0 ? undefined : 0);
  };
  await t.given(Owner.kept('mount'), () =>
    t.node.access('write a counter to', publications[0]!.path, () => round(0)),
  );
  const state = { working: true };
  const counting = (async () => {
    for (let count = 1; state.working; count++) await round(count);
  })().catch(() => {});
  try {
    return await work();
  } finally {
    state.working = false;
    await t.node.access('stop counting in', publications[0]!.path, () => counting);
  }
}

function refusesMismatch(
  topic: string,
  rpc: 'GetVolumeGroupSnapshot' | 'DeleteVolumeGroupSnapshot',
): CsiScenario {
  return scenario({
    id: `csi/${topic}/wrong-members`,
    title: `${rpc} with too few snapshot IDs, or none, is INVALID_ARGUMENT`,
    level: 'should',
    source: csiSpec(rpc),
    impact: 'spec-only',
    consequence: 'The snapshotter sends the members that the driver gave it.',
    advice: "Compare snapshot_ids with the group's members.",
    group: 'ignores the members that a request names',
    needs: [advertises(rpc)],
    after: [Owner.deleteGroup],
    catches: [`${topic}-ignores-members`],
    async run(t) {
      const { groupSnapshotId, snapshotIds } = membersOf(await t.snapshots.groupOf(await twoVolumes(t)));
      for (const wrong of [snapshotIds.slice(1), []]) {
        await t.csi.expect(
          rpc,
          { groupSnapshotId, snapshotIds: wrong },
          ['INVALID_ARGUMENT'],
          `for ${wrong.length} of 2 snapshot IDs`,
        );
      }
    },
  });
}

export const groupScenarios: CsiScenario[] = [
  scenario({
    id: 'csi/create-group/conflicting-sources',
    title: 'An existing group name with other source volumes is ALREADY_EXISTS',
    source: csiSpec('CreateVolumeGroupSnapshot', 3080),
    impact: 'spec-only',
    consequence: 'The sources of a VolumeGroupSnapshot are fixed once it is bound.',
    advice: 'Answer ALREADY_EXISTS if the group has other volumes.',
    group: 'accepts a request that conflicts with an earlier one',
    needs: [advertises('CreateVolumeGroupSnapshot')],
    after: ['csi/create-group/repeated'],
    catches: ['group-ignores-source-conflict'],
    async run(t) {
      const sources = await twoVolumes(t);
      const request = t.snapshots.groupRequest(sources);
      await t.snapshots.groupOf(sources, request);
      await t.csi.expect(
        'CreateVolumeGroupSnapshot',
        { ...request, sourceVolumeIds: [sources[0].id] },
        ['ALREADY_EXISTS'],
        'for an existing name and other volumes',
      );
    },
  }),
  scenario({
    id: 'csi/create-group/unknown-volume',
    title: 'One volume that does not exist fails the whole group',
    source: csiSpec('CreateVolumeGroupSnapshot', 3074),
    impact: 'data-loss',
    consequence: 'A VolumeGroupSnapshot is ready, and lacks a volume that had vanished.',
    advice: 'Fail the whole group if one member fails.',
    needs: [advertises('CreateVolumeGroupSnapshot')],
    after: [Owner.group],
    catches: ['group-skips-unknown-volume'],
    async run(t) {
      const request = t.snapshots.groupRequest([await t.volumes.shared(), await missingVolume(t)]);
      await t.csi.fails('CreateVolumeGroupSnapshot', request, 'for a volume that does not exist');
    },
  }),
  scenario({
    id: 'csi/create-group/failure-leaves-nothing',
    title: 'A group that fails leaves none of its snapshots',
    level: 'should',
    source: csiSpec('CreateVolumeGroupSnapshot', 2992),
    impact: 'leak',
    consequence: 'Each retry of a group that fails leaves more snapshots, of which Kubernetes knows nothing.',
    advice: 'Delete the members that are already cut before you answer with the error.',
    needs: [advertises('CreateVolumeGroupSnapshot', 'ListSnapshots')],
    after: [Owner.group, 'csi/list-snapshots/lists'],
    catches: ['failed-group-leaks-snapshots'],
    async run(t) {
      const volume = await t.volumes.shared();
      const request = t.snapshots.groupRequest([volume, await missingVolume(t)]);
      await t.given('csi/create-group/unknown-volume', () =>
        t.csi.fails('CreateVolumeGroupSnapshot', request, 'for a volume that does not exist'),
      );
      const leaked = async (): Promise<string[]> =>
        (await listSnapshots(t, { sourceVolumeId: volume.id }))
          .filter(({ sourceVolumeId }) => sourceVolumeId === volume.id)
          .map(({ snapshotId }) => snapshotId);
      await t.eventually(async () => {
        const ids = await leaked();
        check(ids.length === 0, `no snapshot of ${volume.id} after the group failed`, ids.join(', '));
      });
    },
  }),
  scenario({
    id: HOLDS_DATA,
    title: "Each snapshot of a group restores its own volume's data",
    source: csiSpec('CreateVolumeGroupSnapshot', 2999),
    impact: 'data-loss',
    consequence: 'A claim that is restored from a group has the wrong data.',
    advice: 'Pair each member with its own source volume.',
    needs: [advertises('CreateVolumeGroupSnapshot'), dataPath],
    catches: ['group-swaps-members'],
    async run(t) {
      const sources = await twoVolumes(t);
      for (const [index, source] of sources.entries()) await source.fill(`volume ${index + 1}`);
      const group = await t.snapshots.groupOf(sources);
      for (const [index, source] of sources.entries()) {
        const restored = await restoreMember(t, group, source);
        await t.given('csi/data/restore-holds-data', () =>
          restored.mustHold(`volume ${index + 1}`, "that was restored from a group's member"),
        );
      }
    },
  }),
  scenario({
    id: 'csi/create-group/write-order',
    title:
      'The snapshots of a group show the same moment although the volumes are being written, or the group is refused',
    source: csiSpec('CreateVolumeGroupSnapshot', 2986),
    impact: 'data-loss',
    consequence: 'An application that is restored from a group finds volumes from different points in time.',
    advice: 'Freeze all volumes while you take the snapshots, or refuse volumes that are in use.',
    about:
      'It writes a rising counter to two volumes in turn during the call, and compares the restored counters.',
    needs: [advertises('CreateVolumeGroupSnapshot'), dataPath],
    after: [Owner.group, Owner.apart('mount')],
    // The counting has to be quick, and a second try may not hit the moment.
    phase: 'alone',
    catches: ['group-cuts-one-by-one'],
    async run(t) {
      const sources = [await t.volumes.ofType('mount'), await t.volumes.ofType('mount')];
      const publications = [await sources[0]!.publish(), await sources[1]!.publish()];
      for (const publication of publications) await publication.requireInPlace();
      const request = t.snapshots.groupRequest(sources);
      const { code } = await whileCounting(t, publications, () =>
        t.csi.expect(
          'CreateVolumeGroupSnapshot',
          request,
          ['OK', 'FAILED_PRECONDITION', 'INVALID_ARGUMENT'],
          'for volumes in use',
        ),
      );
      if (code !== 'OK') return `refused with ${code}`;
      const counts: number[] = [];
      await t.given(HOLDS_DATA, async () => {
        const group = await t.snapshots.makeGroup(request);
        for (const source of sources) {
          await source.release();
          const path = counterIn(await (await restoreMember(t, group, source)).publish());
          counts.push(
            Number(await t.node.access('read', path, (files) => files.read(path, 0, COUNTER_BYTES))),
          );
        }
      });
      const [first = 0, second = 0] = counts;
      await t.given(HOLDS_DATA, async () =>
        check(
          first - second === 0 || first - second === 1,
          `the count ${first} or ${first - 1} in the second member, as the first has ${first}`,
          second,
        ),
      );
      return undefined;
    },
  }),

  scenario({
    id: 'csi/get-group/agrees',
    title: 'GetVolumeGroupSnapshot gives the group with the members that it was created with',
    source: csiSpec('GetVolumeGroupSnapshot'),
    impact: 'outage',
    consequence: 'A group that is imported into Kubernetes never becomes ready, or lacks a member.',
    advice: 'Give the group with all of its members.',
    needs: [advertises('GetVolumeGroupSnapshot')],
    catches: ['get-group-omits-a-member'],
    async run(t) {
      const members = membersOf(await t.snapshots.groupOf(await twoVolumes(t)));
      const { groupSnapshot } = await t.csi.ok('GetVolumeGroupSnapshot', members);
      const describe = ({ groupSnapshotId, snapshotIds }: typeof members): string =>
        `${groupSnapshotId} with [${snapshotIds.toSorted().join(', ')}]`;
      const found = groupSnapshot ? describe(membersOf(groupSnapshot)) : 'none';
      check(found === describe(members), describe(members), found);
    },
  }),
  refusesMismatch('get-group', 'GetVolumeGroupSnapshot'),

  scenario({
    id: 'csi/delete-group/deletes-members',
    title: "A deleted group's snapshots are gone",
    level: 'should',
    source: csiSpec('DeleteVolumeGroupSnapshot'),
    impact: 'leak',
    consequence: 'The snapshots of a deleted group stay on the backend.',
    advice: 'Delete the members with the group.',
    needs: [advertises('DeleteVolumeGroupSnapshot', 'ListSnapshots')],
    after: ['csi/list-snapshots/drops-deleted'],
    catches: ['delete-group-keeps-snapshots'],
    async run(t) {
      const group = await t.snapshots.groupOf(await twoVolumes(t));
      await t.snapshots.deleteGroup(group);
      await t.eventually(async () => {
        const left = (await listSnapshotIds(t)).filter((id) => membersOf(group).snapshotIds.includes(id));
        check(left.length === 0, 'none of its snapshots in ListSnapshots', left.join(', '));
      }, 'for a deletion');
    },
  }),
  scenario({
    id: 'csi/delete-group/in-use',
    title:
      'Deleting a group leaves a volume that was restored from a member whole, or is FAILED_PRECONDITION',
    level: 'interop',
    source: csiSpec('DeleteVolumeGroupSnapshot', 3133),
    impact: 'data-loss',
    consequence: 'Deleting a VolumeGroupSnapshot destroys a claim that is in use.',
    advice: 'Keep the volumes whole, or answer FAILED_PRECONDITION.',
    needs: [advertises('DeleteVolumeGroupSnapshot'), dataPath],
    after: [Owner.deleteGroup],
    catches: ['delete-group-takes-volumes'],
    async run(t) {
      const source = await t.volumes.shared();
      await source.fill('original');
      const group = await t.snapshots.groupOf([source]);
      const restored = await t.given(HOLDS_DATA, () => restoreMember(t, group, source));
      await t.csi.expect(
        'DeleteVolumeGroupSnapshot',
        membersOf(group),
        ['OK', 'FAILED_PRECONDITION'],
        'for a group that a volume was restored from',
      );
      const isWhole = (): Promise<void> =>
        restored.mustHold('original', 'after the group that it was restored from was deleted');
      await t.given(HOLDS_DATA, isWhole);
    },
  }),
  refusesMismatch('delete-group', 'DeleteVolumeGroupSnapshot'),

  scenario({
    id: 'csi/delete-snapshot/group-member',
    title:
      'DeleteSnapshot deletes a member of a group, or answers INVALID_ARGUMENT if the member has a group_snapshot_id',
    source: csiSpec('DeleteSnapshot', 2077),
    impact: 'spec-only',
    consequence: "Kubernetes deletes a group's members only with the group.",
    advice: 'Answer INVALID_ARGUMENT for a member that cannot be deleted without its group.',
    needs: [advertises('DeleteSnapshot', 'CreateVolumeGroupSnapshot')],
    after: [Owner.deleteSnapshot],
    catches: ['member-delete-has-wrong-code'],
    async run(t) {
      const [member] = (await t.snapshots.groupOf([await t.volumes.shared()])).snapshots;
      await t.csi.expect(
        'DeleteSnapshot',
        { snapshotId: member?.snapshotId },
        member?.groupSnapshotId ? ['OK', 'INVALID_ARGUMENT'] : ['OK'],
        "for a group's member",
      );
    },
  }),
];
