// What Create said, List and Get say.
import { check } from '../../../harness/model/outcomes.js';
import { scenario } from '../../../harness/model/scenario.js';
import type { Volume } from '../../../harness/protocol/generated/csi_pb.js';
import { csiSpec } from '../../../testbed/sources.js';
import type { CsiContext, CsiScenario } from '../context.js';
import { listSnapshotIds, listSnapshots, listVolumeIds, listVolumes } from '../fixtures/listing.js';
import { Owner } from '../fixtures/owners.js';
import { placesOf } from '../fixtures/replies.js';
import type { TestVolume } from '../fixtures/volume.js';
import { advertises } from '../needs.js';

const LISTS_VOLUMES = 'csi/list-volumes/lists';
const LISTS_SNAPSHOTS = 'csi/list-snapshots/lists';

/** A field that is left out is no disagreement: all but the ID are optional. */
function mustDescribe(volume: TestVolume, found: Volume | undefined, rpc: string): void {
  check(found?.volumeId === volume.id, `the volume ${volume.id} from ${rpc}`, found?.volumeId || 'none');
  const sizesDiffer =
    found.capacityBytes > 0n && volume.info.capacityBytes > 0n && found.capacityBytes !== volume.size;
  check(!sizesDiffer, `a capacity of ${volume.size} bytes from ${rpc}`, found.capacityBytes);
  const [said, says] = [placesOf(volume.info), placesOf(found)];
  check(!said || !says || said === says, `the topology ${said} from ${rpc}`, says);
}

async function entryOf(
  t: CsiContext,
  { id }: TestVolume,
): Promise<Awaited<ReturnType<typeof listVolumes>>[number]> {
  return t.given(LISTS_VOLUMES, async () => {
    const entries = (await listVolumes(t)).filter(({ volume }) => volume?.volumeId === id);
    check(entries[0], `${id} in ListVolumes`, 'that it is missing');
    return entries[0];
  });
}

async function mustList(t: CsiContext, filter: object, wanted: string[], exactly: boolean): Promise<void> {
  await t.eventually(async () => {
    const ids = await listSnapshotIds(t, filter);
    const fits = wanted.every((id) => ids.includes(id)) && (!exactly || ids.length === wanted.length);
    check(
      fits,
      `${exactly ? 'just ' : ''}[${wanted.join(', ')}] from ListSnapshots ${JSON.stringify(filter)}`,
      `[${ids.slice(0, 10).join(', ')}]`,
    );
  });
}

/** Two snapshots of one volume, and one of another. All are listed. */
async function threeSnapshots(t: CsiContext): Promise<{ one: string; other: string; ids: string[] }> {
  const [one, other] = [await t.volumes.shared(), await t.volumes.shared()];
  const ids: string[] = [];
  for (const source of [one, one, other]) ids.push((await t.snapshots.of(source)).snapshotId);
  await t.given(LISTS_SNAPSHOTS, () => mustList(t, {}, ids, false));
  return { one: one.id, other: other.id, ids };
}

export const listingScenarios: CsiScenario[] = [
  scenario({
    id: LISTS_VOLUMES,
    title: 'ListVolumes has a new volume',
    source: csiSpec('ListVolumes', 1533),
    impact: 'misreport',
    consequence: 'The attacher and the health monitor do not see the volume.',
    advice: 'List every volume that the driver knows.',
    needs: [advertises('ListVolumes')],
    phase: 'alone',
    catches: ['list-volumes-is-empty'],
    async run(t) {
      const volume = await t.volumes.any();
      await t.eventually(() => entryOf(t, volume));
    },
  }),
  scenario({
    id: 'csi/list-volumes/agrees',
    title: 'ListVolumes gives the size and topology that CreateVolume gave',
    source: csiSpec('CreateVolume', 1023),
    impact: 'spec-only',
    consequence: 'Nothing in Kubernetes reads the size or the topology in a list.',
    advice: 'Give the size and topology that the volume has.',
    needs: [advertises('ListVolumes', 'CreateVolume')],
    catches: ['list-volumes-has-wrong-size'],
    async run(t) {
      const volume = await t.volumes.shared();
      await t.eventually(async () => mustDescribe(volume, (await entryOf(t, volume)).volume, 'ListVolumes'));
    },
  }),
  scenario({
    id: 'csi/list-volumes/drops-deleted',
    title: 'ListVolumes no longer has a deleted volume, and still has the others',
    level: 'should',
    source: csiSpec('ListVolumes', 1533),
    impact: 'spec-only',
    consequence: 'Kubernetes ignores a listed volume that has no PersistentVolume.',
    advice: 'Take a deleted volume out of the list.',
    needs: [advertises('ListVolumes', 'DeleteVolume')],
    after: [Owner.deleted],
    phase: 'alone',
    catches: ['list-volumes-keeps-deleted'],
    async run(t) {
      const [kept, deleted] = [await t.volumes.shared(), await t.volumes.to('delete')];
      await t.eventually(() => entryOf(t, deleted));
      await deleted.delete();
      await t.eventually(async () => {
        const ids = await listVolumeIds(t);
        check(
          !ids.includes(deleted.id),
          `no ${deleted.id} in ListVolumes after its deletion`,
          'it still there',
        );
        check(
          ids.includes(kept.id),
          `${kept.id} in ListVolumes after another volume's deletion`,
          'that it is missing',
        );
      }, 'for a deletion');
    },
  }),
  scenario({
    id: 'csi/list-volumes/has-condition',
    title: 'With VOLUME_CONDITION, each entry has a condition',
    source: csiSpec('ListVolumes', 1572),
    impact: 'misreport',
    consequence: 'The health monitor has nothing to report for any volume.',
    advice: 'Give each entry a volume_condition, or stop advertising VOLUME_CONDITION.',
    group: 'omits the volume condition that it advertises',
    needs: [advertises('ListVolumes', 'controller VOLUME_CONDITION')],
    catches: ['controller-omits-condition'],
    async run(t) {
      const volume = await t.volumes.any();
      check(
        (await t.eventually(() => entryOf(t, volume))).status?.volumeCondition,
        'a status.volume_condition',
        'none',
      );
    },
  }),

  scenario({
    id: 'csi/get-volume/agrees',
    title: 'ControllerGetVolume gives the ID, size and topology that CreateVolume gave',
    source: csiSpec('ControllerGetVolume', 1615),
    impact: 'spec-only',
    consequence: 'The health monitor reads only the condition in this reply.',
    advice: 'Give the volume as CreateVolume did.',
    needs: [advertises('ControllerGetVolume')],
    catches: ['get-volume-has-wrong-size'],
    async run(t) {
      const volume = await t.volumes.any();
      await t.eventually(async () =>
        mustDescribe(
          volume,
          (await t.csi.ok('ControllerGetVolume', { volumeId: volume.id })).volume,
          'ControllerGetVolume',
        ),
      );
    },
  }),
  scenario({
    id: 'csi/get-volume/has-condition',
    title: 'With VOLUME_CONDITION, the reply has a condition',
    source: csiSpec('ControllerGetVolume', 1617),
    impact: 'misreport',
    consequence: 'The health monitor has nothing to report for any volume.',
    advice: 'Give a volume_condition, or stop advertising VOLUME_CONDITION.',
    group: 'omits the volume condition that it advertises',
    needs: [advertises('ControllerGetVolume', 'controller VOLUME_CONDITION')],
    catches: ['controller-omits-condition'],
    async run(t) {
      const { id } = await t.volumes.any();
      const { status } = await t.given('csi/get-volume/agrees', () =>
        t.csi.ok('ControllerGetVolume', { volumeId: id }),
      );
      check(status?.volumeCondition, 'a status.volume_condition', 'none');
    },
  }),

  scenario({
    id: 'csi/expand/shows-in-lists',
    title: 'ListVolumes and ControllerGetVolume give the new size after expansion',
    level: 'should',
    source: csiSpec('ControllerGetVolume', 1619),
    impact: 'spec-only',
    consequence: 'Kubernetes takes the new size from the reply to the expansion.',
    advice: 'Record the new size.',
    needs: [advertises('ControllerExpandVolume')],
    catches: ['expand-is-not-recorded'],
    async run(t) {
      await t.require(t.profile.serves('ControllerGetVolume') ? 'ControllerGetVolume' : 'ListVolumes');
      const volume = await t.volumes.to('expand');
      await volume.expand();
      const fromGet = async (): Promise<void> =>
        mustDescribe(
          volume,
          (await t.csi.ok('ControllerGetVolume', { volumeId: volume.id })).volume,
          'ControllerGetVolume',
        );
      const fromList = async (): Promise<void> =>
        mustDescribe(volume, (await entryOf(t, volume)).volume, 'ListVolumes');
      if (t.profile.serves('ControllerGetVolume'))
        await t.given('csi/get-volume/agrees', () => t.eventually(fromGet));
      if (t.profile.serves('ListVolumes'))
        await t.given('csi/list-volumes/agrees', () => t.eventually(fromList));
    },
  }),

  scenario({
    id: LISTS_SNAPSHOTS,
    title: 'ListSnapshots has a new snapshot',
    source: csiSpec('ListSnapshots', 2085),
    impact: 'outage',
    consequence: 'A snapshot that is imported into Kubernetes never becomes ready.',
    advice: 'List every snapshot that has been cut.',
    needs: [advertises('ListSnapshots', 'CreateSnapshot')],
    phase: 'alone',
    catches: ['list-snapshots-is-empty'],
    run: async (t) => mustList(t, {}, [(await t.snapshots.of(await t.volumes.any())).snapshotId], false),
  }),
  scenario({
    id: 'csi/list-snapshots/agrees',
    title: 'ListSnapshots shows a snapshot as ready once CreateSnapshot does',
    source: csiSpec('ListSnapshots', 2116),
    impact: 'outage',
    consequence: 'A snapshot that is imported into Kubernetes never becomes ready.',
    advice: 'Set ready_to_use in ListSnapshots too.',
    needs: [advertises('ListSnapshots', 'CreateSnapshot')],
    catches: ['list-snapshots-is-never-ready'],
    async run(t) {
      const { snapshotId } = await t.snapshots.of(await t.volumes.any());
      await t.given(LISTS_SNAPSHOTS, () => mustList(t, {}, [snapshotId], false));
      await t.eventually(async () => {
        const found = (await listSnapshots(t)).find((snapshot) => snapshot.snapshotId === snapshotId);
        check(found?.readyToUse, `ready_to_use for ${snapshotId}`, 'false');
      });
    },
  }),
  scenario({
    id: 'csi/list-snapshots/drops-deleted',
    title: 'ListSnapshots no longer has a deleted snapshot',
    level: 'should',
    source: csiSpec('ListSnapshots', 2085),
    impact: 'leak',
    consequence: 'A deleted snapshot stays on the backend, or at least in its list.',
    advice: 'Remove the snapshot and its record in DeleteSnapshot.',
    needs: [advertises('ListSnapshots', 'CreateSnapshot')],
    phase: 'alone',
    catches: ['list-snapshots-keeps-deleted', 'delete-snapshot-keeps-it'],
    async run(t) {
      const snapshot = await t.snapshots.of(await t.volumes.any());
      await t.given(LISTS_SNAPSHOTS, () => mustList(t, {}, [snapshot.snapshotId], false));
      await t.snapshots.delete(snapshot);
      await t.eventually(
        async () =>
          check(
            !(await listSnapshotIds(t)).includes(snapshot.snapshotId),
            `no ${snapshot.snapshotId} after its deletion`,
            'it still there',
          ),
        'for a deletion',
      );
    },
  }),
  scenario({
    id: 'csi/list-snapshots/by-id',
    title: 'ListSnapshots with a snapshot_id gives just that snapshot',
    source: csiSpec('ListSnapshots', 2115),
    impact: 'misreport',
    consequence: "The snapshotter takes the first entry, and shows another snapshot's state and size.",
    advice: 'Give only the snapshot that snapshot_id names.',
    needs: [advertises('ListSnapshots', 'CreateSnapshot')],
    catches: ['list-snapshots-ignores-id'],
    async run(t) {
      const [, snapshotId = ''] = (await threeSnapshots(t)).ids;
      await mustList(t, { snapshotId }, [snapshotId], true);
    },
  }),
  scenario({
    id: 'csi/list-snapshots/by-volume',
    title: "ListSnapshots with a source_volume_id gives that volume's snapshot, and no other's",
    source: csiSpec('ListSnapshots', 2111),
    impact: 'spec-only',
    consequence: 'Kubernetes filters snapshots only by their ID.',
    advice: 'Give the snapshots of source_volume_id, and no others.',
    group: 'filters snapshots by volume wrongly',
    needs: [advertises('ListSnapshots', 'CreateSnapshot')],
    catches: ['list-snapshots-ignores-volume'],
    async run(t) {
      const { other, ids } = await threeSnapshots(t);
      await mustList(t, { sourceVolumeId: other }, ids.slice(2), true);
    },
  }),
  scenario({
    id: 'csi/list-snapshots/all-of-a-volume',
    title: 'ListSnapshots with a source_volume_id gives all snapshots of that volume',
    source: csiSpec('ListSnapshots', 2085),
    impact: 'spec-only',
    consequence: 'Kubernetes filters snapshots only by their ID.',
    advice: 'Give all snapshots of source_volume_id.',
    group: 'filters snapshots by volume wrongly',
    needs: [advertises('ListSnapshots', 'CreateSnapshot')],
    after: ['csi/list-snapshots/by-volume'],
    catches: ['list-snapshots-gives-one-per-volume'],
    async run(t) {
      const { one, ids } = await threeSnapshots(t);
      await mustList(t, { sourceVolumeId: one }, ids.slice(0, 2), false);
    },
  }),
  scenario({
    id: 'csi/list-snapshots/by-both',
    title: 'ListSnapshots with both filters gives only what matches both',
    level: 'should',
    source: csiSpec('ListSnapshots', 2085),
    impact: 'spec-only',
    consequence: 'Kubernetes filters snapshots only by their ID.',
    advice: 'Apply both filters.',
    group: 'filters snapshots by volume wrongly',
    needs: [advertises('ListSnapshots', 'CreateSnapshot')],
    after: ['csi/list-snapshots/by-id', 'csi/list-snapshots/by-volume'],
    catches: ['list-snapshots-uses-one-filter'],
    async run(t) {
      const { other, ids } = await threeSnapshots(t);
      await mustList(t, { snapshotId: ids[0], sourceVolumeId: other }, [], true);
    },
  }),

  scenario({
    id: 'csi/get-snapshot/agrees',
    title: 'GetSnapshot gives the snapshot that was asked for, as ready once CreateSnapshot does',
    source: csiSpec('GetSnapshot', 2160),
    impact: 'outage',
    consequence: 'A snapshot whose state is asked for this way never becomes ready.',
    advice: 'Give the snapshot with its present ready_to_use.',
    needs: [advertises('GetSnapshot', 'CreateSnapshot')],
    catches: ['get-snapshot-is-never-ready'],
    async run(t) {
      const { snapshotId } = await t.snapshots.of(await t.volumes.any());
      await t.eventually(async () => {
        const { snapshot } = await t.csi.ok('GetSnapshot', { snapshotId });
        check(
          snapshot?.snapshotId === snapshotId,
          `the snapshot ${snapshotId}`,
          snapshot?.snapshotId || 'none',
        );
        check(snapshot.readyToUse, 'ready_to_use', 'false');
      });
    },
  }),
  scenario({
    id: 'csi/get-snapshot/before-ready',
    title: 'GetSnapshot knows a snapshot as soon as CreateSnapshot has answered, even if it is not ready',
    source: csiSpec('GetSnapshot', 2165),
    impact: 'spec-only',
    consequence: 'Kubernetes asks again after an error.',
    advice: 'Record a snapshot before CreateSnapshot answers.',
    needs: [advertises('GetSnapshot', 'CreateSnapshot')],
    after: [Owner.snapshot],
    catches: ['get-snapshot-lags'],
    async run(t) {
      const { snapshot } = await t.csi.ok('CreateSnapshot', t.snapshots.request(await t.volumes.any()));
      await t.csi.ok('GetSnapshot', { snapshotId: snapshot?.snapshotId }, 'right after CreateSnapshot');
    },
  }),
];
