import { check, notApplicable } from '../../../harness/model/outcomes.js';
import { scenario } from '../../../harness/model/scenario.js';
import { cloning, csiSpec } from '../../../testbed/sources.js';
import type { CsiContext, CsiScenario } from '../context.js';
import { listSnapshotIds } from '../fixtures/listing.js';
import { Owner } from '../fixtures/owners.js';
import { advertises, dataPath, since } from '../needs.js';

const RESTORES = 'csi/data/restore-holds-data';

/** Deletes what may be in use. Returns whether it is gone. */
async function deleteOrKeep(
  t: CsiContext,
  what: { volumeId: string } | { snapshotId: string },
  when: string,
): Promise<boolean> {
  const isVolume = 'volumeId' in what;
  await t.given(isVolume ? Owner.delete : Owner.deleteSnapshot);
  return (
    (
      await t.csi.expect(
        isVolume ? 'DeleteVolume' : 'DeleteSnapshot',
        what,
        ['OK', 'FAILED_PRECONDITION'],
        when,
      )
    ).code === 'OK'
  );
}

export const deletionScenarios: CsiScenario[] = [
  scenario({
    id: 'csi/delete-volume/in-use-code',
    title: 'If a volume in use is not deleted, the code is FAILED_PRECONDITION',
    source: csiSpec('DeleteVolume', 1308),
    impact: 'spec-only',
    consequence: 'The provisioner deletes a volume only once it is detached, and retries any error.',
    advice: 'Answer FAILED_PRECONDITION for a volume in use.',
    needs: [advertises('DeleteVolume', 'ControllerPublishVolume')],
    catches: ['delete-in-use-has-wrong-code'],
    async run(t) {
      const volume = await t.volumes.to('delete');
      await volume.attach();
      await deleteOrKeep(t, { volumeId: volume.id }, 'for a volume that is attached');
    },
  }),
  scenario({
    id: 'csi/delete-volume/keeps-attached-volume',
    title: 'An attached volume is not deleted',
    level: 'should',
    source: csiSpec('DeleteVolume', 1308),
    impact: 'spec-only',
    consequence: 'The provisioner deletes a volume only once it is detached.',
    advice: 'Answer FAILED_PRECONDITION for a volume in use.',
    needs: [advertises('DeleteVolume', 'ControllerPublishVolume')],
    after: [Owner.delete, Owner.deleted],
    catches: ['delete-ignores-attachment'],
    async run(t) {
      const volume = await t.volumes.to('delete');
      await volume.attach();
      check(
        (await t.csi.call('DeleteVolume', { volumeId: volume.id })).code !== 'OK',
        'FAILED_PRECONDITION for a volume that is attached',
        'OK',
      );
    },
  }),
  scenario({
    id: 'csi/delete-volume/with-snapshot',
    title:
      'Deleting a volume leaves its snapshot listed and usable, or is refused and leaves the volume whole',
    source: csiSpec('DeleteVolume', 1279),
    impact: 'data-loss',
    consequence: 'Deleting a claim destroys its snapshots, just when they are needed.',
    advice: 'Keep the snapshots usable, or answer FAILED_PRECONDITION.',
    needs: [since('1.2'), advertises('DeleteVolume', 'CreateSnapshot')],
    after: [Owner.restore],
    catches: ['delete-takes-snapshots'],
    async run(t) {
      const volume = await t.volumes.to('use up');
      const withData = volume.takesFiles;
      if (withData) await volume.fill('original');
      const { snapshotId } = await t.snapshots.of(volume);
      if (!(await deleteOrKeep(t, { volumeId: volume.id }, 'for a volume that has a snapshot'))) {
        if (withData) await volume.mustHold('original', 'after its deletion was refused');
        return 'refused with FAILED_PRECONDITION';
      }
      if (t.profile.serves('ListSnapshots')) {
        const stays = async (): Promise<void> =>
          check(
            (await listSnapshotIds(t)).includes(snapshotId),
            `${snapshotId} in ListSnapshots after its volume was deleted`,
            'that it is missing',
          );
        await t.given('csi/list-snapshots/lists', () => t.eventually(stays));
      }
      const restored = await t.volumes.create(t.volumes.copyRequest(volume, snapshotId));
      if (withData)
        await t.given(RESTORES, () =>
          restored.mustHold('original', "that was restored after the snapshot's volume was deleted"),
        );
      return undefined;
    },
  }),
  scenario({
    id: 'csi/delete-volume/with-clone',
    title: 'Deleting a volume leaves its clone whole, or is refused',
    level: 'interop',
    source: cloning,
    impact: 'data-loss',
    consequence: 'Deleting a claim destroys its clones.',
    advice: 'Keep the clones whole, or answer FAILED_PRECONDITION.',
    needs: [advertises('DeleteVolume', 'controller CLONE_VOLUME')],
    after: ['csi/delete-volume/leaves-its-neighbour'],
    catches: ['delete-takes-clones'],
    async run(t) {
      const volume = await t.volumes.to('use up');
      if (!volume.takesFiles)
        throw t.node.whyMountsAreHidden ?? notApplicable('no mount volume can be published here');
      await volume.fill('original');
      const clone = await t.volumes.copyOf(volume);
      await deleteOrKeep(t, { volumeId: volume.id }, 'for a volume that has a clone');
      await t.given('csi/data/clone-holds-data', () =>
        clone.mustHold('original', 'after its source was deleted'),
      );
    },
  }),

  scenario({
    id: 'csi/delete-snapshot/snapshot-is-gone',
    title: 'No volume is made from a deleted snapshot',
    level: 'should',
    source: csiSpec('DeleteSnapshot', 2044),
    impact: 'leak',
    consequence: 'A deleted snapshot stays on the backend, or a restore from it gives an empty volume.',
    advice: "Remove the snapshot's data, and answer NOT_FOUND to a restore from it.",
    needs: [advertises('DeleteSnapshot', 'CreateVolume')],
    catches: ['delete-snapshot-keeps-it'],
    async run(t) {
      const volume = await t.volumes.shared();
      const snapshot = await t.snapshots.of(volume);
      await t.snapshots.delete(snapshot);
      const restore = async (): Promise<unknown> =>
        t.csi.fails(
          'CreateVolume',
          await t.volumes.request(t.volumes.copyRequest(volume, snapshot.snapshotId)),
          'for a deleted snapshot',
        );
      await t.given('csi/restore/unknown-source', () => t.eventually(restore, 'for a deletion'));
    },
  }),
  scenario({
    id: 'csi/delete-snapshot/leaves-the-others',
    title: 'Deleting an earlier and a later snapshot of a volume leaves the one between them whole',
    source: csiSpec('DeleteSnapshot', 2044),
    impact: 'data-loss',
    consequence: 'When a backup schedule drops its oldest snapshot, the others can no longer be restored.',
    advice: 'Keep what the other snapshots need, or answer FAILED_PRECONDITION.',
    needs: [advertises('DeleteSnapshot', 'CreateVolume'), dataPath],
    after: [RESTORES],
    catches: ['delete-snapshot-takes-the-others'],
    async run(t) {
      const source = await t.volumes.shared();
      await source.fill('original');
      const [earlier, kept, later] = [
        await t.snapshots.of(source),
        await t.snapshots.of(source),
        await t.snapshots.of(source),
      ];
      for (const { snapshotId } of [earlier, later])
        await deleteOrKeep(t, { snapshotId }, 'for one of several snapshots');
      await t.given(Owner.restore);
      const restored = await t.volumes.create(t.volumes.copyRequest(source, kept.snapshotId), source.usage);
      await restored.mustHold(
        'original',
        "that was restored after its volume's other snapshots were deleted",
      );
    },
  }),
  scenario({
    id: 'csi/delete-snapshot/in-use',
    title: 'Deleting a snapshot leaves its source and a volume restored from it whole, or is refused',
    level: 'interop',
    source: csiSpec('DeleteSnapshot', 2078),
    impact: 'data-loss',
    consequence: 'Deleting a VolumeSnapshot destroys a claim that is in use.',
    advice: 'Keep the volumes whole, or answer FAILED_PRECONDITION.',
    needs: [advertises('DeleteSnapshot', 'CreateVolume')],
    catches: ['delete-snapshot-takes-volumes'],
    async run(t) {
      const source = await t.volumes.shared();
      const withData = source.takesFiles;
      if (withData) await source.fill('original');
      const { snapshotId } = await t.snapshots.of(source);
      const restored = await t.volumes.copyOf(source, snapshotId);
      await deleteOrKeep(t, { snapshotId }, 'for a snapshot that a volume was restored from');
      if (!withData) return;
      await source.mustHold('original', 'after its snapshot was deleted');
      await t.given(RESTORES, () =>
        restored.mustHold('original', 'after the snapshot that it was restored from was deleted'),
      );
    },
  }),
];
