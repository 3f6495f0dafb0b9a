// The plain use of each optional call. The scenarios about that call build on it.
import { check } from '../../../harness/model/outcomes.js';
import { scenario } from '../../../harness/model/scenario.js';
import { csiSpec } from '../../../testbed/sources.js';
import type { CsiScenario } from '../context.js';
import { Owner } from '../fixtures/owners.js';
import { advertises } from '../needs.js';

export const optionalCallScenarios: CsiScenario[] = [
  scenario({
    id: Owner.snapshot,
    title: 'CreateSnapshot makes a snapshot, which becomes ready to use',
    source: csiSpec('CreateSnapshot', 1895),
    impact: 'outage',
    consequence: 'No VolumeSnapshot ever becomes ready.',
    advice: 'Cut the snapshot and give its ID, or stop advertising snapshots.',
    needs: [advertises('CreateSnapshot')],
    after: [Owner.create],
    phase: 'first',
    catches: ['snapshot-fails'],
    async run({ volumes, snapshots }) {
      await snapshots.of(await volumes.any());
    },
  }),

  scenario({
    id: Owner.deleteSnapshot,
    title: 'DeleteSnapshot succeeds for a snapshot that exists',
    source: csiSpec('DeleteSnapshot', 2043),
    impact: 'leak',
    consequence: 'A deleted VolumeSnapshot never disappears, and its data stays on the backend.',
    advice: 'Delete the snapshot, and answer OK.',
    needs: [advertises('DeleteSnapshot')],
    after: [Owner.snapshot],
    phase: 'first',
    catches: ['delete-snapshot-fails'],
    run: async ({ volumes, snapshots }) => snapshots.delete(await snapshots.of(await volumes.any())),
  }),

  scenario({
    id: Owner.restore,
    title: 'A driver with snapshots makes a volume from one',
    source: csiSpec('CreateVolume', 894),
    impact: 'outage',
    consequence: 'No claim can be restored from a snapshot.',
    advice: 'Make a volume from the snapshot in volume_content_source.',
    needs: [advertises('CreateVolume', 'CreateSnapshot')],
    after: [Owner.snapshot],
    phase: 'first',
    catches: ['restore-fails'],
    async run({ volumes, snapshots }) {
      const source = await volumes.shared();
      await volumes.copyOf(source, (await snapshots.of(source)).snapshotId);
    },
  }),
  scenario({
    id: Owner.clone,
    title: 'A driver with CLONE_VOLUME makes a volume from another',
    source: csiSpec('CreateVolume', 902),
    impact: 'outage',
    consequence: 'A claim with another claim as its source stays Pending.',
    advice: 'Make the clone, or stop advertising CLONE_VOLUME.',
    needs: [advertises('CreateVolume', 'controller CLONE_VOLUME')],
    after: [Owner.create],
    phase: 'first',
    catches: ['clone-fails'],
    async run({ volumes }) {
      await volumes.copyOf(await volumes.shared());
    },
  }),

  scenario({
    id: Owner.expand,
    title: 'ControllerExpandVolume reports at least the size that was asked for',
    source: csiSpec('ControllerExpandVolume', 2264),
    impact: 'outage',
    consequence: 'A claim that is made larger never gets its new size.',
    advice: 'Grow the volume, and answer with the size that it now has.',
    about: 'A size that is rounded up is fine.',
    needs: [advertises('ControllerExpandVolume')],
    after: [Owner.create],
    phase: 'first',
    catches: ['expand-reports-old-size'],
    async run({ volumes }) {
      await (await volumes.to('expand')).expand();
    },
  }),

  scenario({
    id: Owner.nodeExpand,
    title: 'NodeExpandVolume succeeds for a published volume, and reports no less than was asked for',
    source: csiSpec('NodeExpandVolume', 2852),
    impact: 'outage',
    consequence: 'A resize never ends, and a new pod with the claim does not start.',
    advice: 'Grow the file system at volume_path, and answer OK.',
    needs: [advertises('NodeExpandVolume')],
    after: [Owner.publish, Owner.expand],
    phase: 'first',
    catches: ['node-expand-fails'],
    async run({ volumes }) {
      const volume = await volumes.to('expand');
      await volume.expand();
      await (await volume.publish()).expand();
    },
  }),

  scenario({
    id: Owner.modify,
    title: 'ControllerModifyVolume accepts valid parameters',
    source: csiSpec('ControllerModifyVolume', 1672),
    impact: 'outage',
    consequence: 'A claim never gets its new VolumeAttributesClass.',
    advice: 'Apply the parameters, or name valid ones with --mutable-parameter.',
    needs: [advertises('ControllerModifyVolume')],
    after: [Owner.create],
    phase: 'first',
    catches: ['modify-fails'],
    async run({ volumes }) {
      await (await volumes.to('modify')).modify();
    },
  }),

  scenario({
    id: Owner.group,
    title: 'CreateVolumeGroupSnapshot makes one snapshot of each volume',
    source: csiSpec('CreateVolumeGroupSnapshot', 2985),
    impact: 'data-loss',
    consequence: 'A VolumeGroupSnapshot fails, or lacks one of its volumes.',
    advice: 'Give one snapshot for each source volume.',
    needs: [advertises('CreateVolumeGroupSnapshot')],
    after: [Owner.create],
    phase: 'first',
    catches: ['group-omits-a-volume'],
    async run({ volumes, snapshots }) {
      const sources = [await volumes.shared(), await volumes.shared()];
      const group = await snapshots.groupOf(sources);
      const wanted = sources
        .map(({ id }) => id)
        .sort()
        .join(', ');
      const found = group.snapshots
        .map(({ sourceVolumeId }) => sourceVolumeId)
        .sort()
        .join(', ');
      check(found === wanted, `snapshots of ${wanted}`, `snapshots of ${found || 'nothing'}`);
    },
  }),

  scenario({
    id: Owner.deleteGroup,
    title: 'DeleteVolumeGroupSnapshot succeeds for a group snapshot that exists',
    source: csiSpec('DeleteVolumeGroupSnapshot', 3086),
    impact: 'leak',
    consequence: 'A deleted VolumeGroupSnapshot never disappears, and its data stays on the backend.',
    advice: 'Delete the group with its snapshots, and answer OK.',
    needs: [advertises('DeleteVolumeGroupSnapshot')],
    after: [Owner.group],
    phase: 'first',
    catches: ['delete-group-fails'],
    run: async ({ volumes, snapshots }) =>
      snapshots.deleteGroup(await snapshots.groupOf([await volumes.shared()])),
  }),
];
