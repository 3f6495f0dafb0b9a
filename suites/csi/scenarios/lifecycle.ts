// The plain path of a volume, one step a scenario. All other scenarios build on these.
import { check, notApplicable, Violation } from '../../../harness/model/outcomes.js';
import { scenario } from '../../../harness/model/scenario.js';
import { csiSpec } from '../../../testbed/sources.js';
import type { CsiContext, CsiScenario } from '../context.js';
import { otherType } from '../fixtures/capability.js';
import { listVolumeIds } from '../fixtures/listing.js';
import { Owner } from '../fixtures/owners.js';
import { DETACHED_WHILE_MOUNTED } from '../fixtures/volume.js';
import { advertises, dataPath } from '../needs.js';

export const lifecycleScenarios: CsiScenario[] = [
  scenario({
    id: Owner.create,
    title: 'CreateVolume makes a volume, and gives its ID',
    source: csiSpec('CreateVolume', 774),
    impact: 'outage',
    consequence: 'Every claim stays Pending.',
    advice: 'Make the volume and give its ID, or pass kubeproof the parameters and secrets that it needs.',
    needs: [advertises('CreateVolume')],
    phase: 'first',
    basic: true,
    catches: [
      'create-fails',
      'create-gives-no-id',
      'create-hangs',
      'create-crashes',
      'create-answers-garbage',
    ],
    async run({ volumes }) {
      await volumes.create();
    },
  }),

  scenario({
    id: Owner.delete,
    title: 'DeleteVolume succeeds for a volume that is not in use',
    source: csiSpec('DeleteVolume', 1271),
    impact: 'leak',
    consequence: 'The volume of each deleted claim stays on the backend, and its PersistentVolume stays too.',
    advice: 'Delete a volume that is not in use, and answer OK.',
    needs: [advertises('DeleteVolume')],
    after: [Owner.create],
    phase: 'first',
    basic: true,
    catches: ['delete-fails'],
    run: async ({ volumes }) => (await volumes.to('delete')).delete(),
  }),
  scenario({
    id: Owner.deleted,
    title: 'A deleted volume is gone',
    level: 'should',
    source: csiSpec('DeleteVolume', 1272),
    impact: 'leak',
    consequence: 'Kubernetes forgets the volume, and its data stays on the backend.',
    advice: 'Remove the volume before you answer OK.',
    about:
      'It asks ControllerGetVolume, ValidateVolumeCapabilities or ListVolumes. One of them has to show the volume as gone.',
    needs: [advertises('DeleteVolume')],
    after: [Owner.delete],
    phase: 'first',
    catches: ['delete-keeps-volume'],
    async run(t) {
      const volume = await t.volumes.to('delete');
      await volume.delete();
      await t.eventually(async () => {
        const validated = await t.csi.call('ValidateVolumeCapabilities', volume.validateRequest());
        if (validated.code !== 'OK') return;
        if (
          t.profile.serves('ControllerGetVolume') &&
          (await t.csi.call('ControllerGetVolume', { volumeId: volume.id })).code !== 'OK'
        )
          return;
        const listed = t.profile.serves('ListVolumes')
          ? (await listVolumeIds(t)).includes(volume.id)
          : undefined;
        if (listed === false) return;
        const stranger = await t.csi.call('ValidateVolumeCapabilities', {
          ...volume.validateRequest(),
          volumeId: `${volume.id}0`,
        });
        if (listed === undefined && stranger.code === 'OK')
          throw notApplicable('the driver does not tell which volumes exist');
        throw new Violation(
          `volume ${volume.id} to be gone after DeleteVolume`,
          'that the driver still knows it',
        );
      }, 'for a deletion');
    },
  }),

  scenario({
    id: Owner.otherType,
    title: 'Both mount and block volumes are made, or the unsupported kind is INVALID_ARGUMENT',
    source: csiSpec('CreateVolume', 833),
    impact: 'spec-only',
    consequence: 'A claim with that volume mode stays Pending whichever error it gets.',
    advice: 'Refuse an access type that you lack with INVALID_ARGUMENT.',
    needs: [advertises('CreateVolume')],
    after: [Owner.create],
    phase: 'first',
    catches: ['create-fails-on-block'],
    async run({ volumes }) {
      const type = otherType((await volumes.defaults()).usage.type);
      const barred = volumes.barred(type);
      if (barred) throw barred;
      await volumes.createUnless(['INVALID_ARGUMENT', 'OUT_OF_RANGE', 'RESOURCE_EXHAUSTED'], {}, { type });
    },
  }),

  scenario({
    id: Owner.attach,
    title: 'ControllerPublishVolume attaches a volume to the node',
    source: csiSpec('ControllerPublishVolume', 1313),
    impact: 'outage',
    consequence: 'No pod with such a volume starts.',
    advice: 'Attach the volume to the node of NodeGetInfo, and answer OK.',
    needs: [advertises('ControllerPublishVolume')],
    after: [Owner.create],
    phase: 'first',
    basic: true,
    catches: ['attach-fails'],
    run: async ({ volumes }) => (await volumes.any()).attach(),
  }),

  scenario({
    id: Owner.detach,
    title: 'ControllerUnpublishVolume succeeds for an attached volume',
    source: csiSpec('ControllerUnpublishVolume', 1393),
    impact: 'outage',
    consequence: 'The volume stays attached, so its pod cannot move and its claim cannot be deleted.',
    advice: 'Detach the volume, and answer OK.',
    needs: [advertises('ControllerUnpublishVolume')],
    after: [Owner.attach],
    phase: 'first',
    basic: true,
    catches: ['detach-fails'],
    async run({ volumes }) {
      const volume = await volumes.any();
      await volume.attach();
      await volume.detach();
    },
  }),
  scenario({
    id: Owner.detached,
    title: 'A detached volume is no longer in use',
    source: csiSpec('ControllerUnpublishVolume', 1413),
    impact: 'outage',
    consequence:
      'The backend still thinks that the volume is attached, so it can neither move nor be deleted.',
    advice: 'Answer OK only once the attachment is gone.',
    needs: [advertises('ControllerUnpublishVolume', 'DeleteVolume')],
    after: [Owner.detach, Owner.delete],
    phase: 'first',
    catches: ['detach-does-nothing'],
    async run(t) {
      const volume = await t.volumes.to('delete');
      await volume.attach();
      await volume.detach();
      const { code } = await t.csi.call('DeleteVolume', { volumeId: volume.id }, ['OK']);
      check(code !== 'FAILED_PRECONDITION', 'DeleteVolume to take a detached volume', code);
    },
  }),

  scenario({
    id: Owner.stage,
    title: 'NodeStageVolume stages a volume',
    source: csiSpec('NodeStageVolume', 2315),
    impact: 'outage',
    consequence: 'No pod with such a volume starts.',
    advice: 'Prepare the volume at the staging path, and answer OK.',
    needs: [advertises('NodeStageVolume')],
    after: [Owner.attach],
    phase: 'first',
    basic: true,
    catches: ['stage-fails'],
    run: async ({ volumes }) => (await volumes.any()).stage(),
  }),

  scenario({
    id: Owner.unstage,
    title: 'NodeUnstageVolume succeeds for a staged volume',
    source: csiSpec('NodeUnstageVolume', 2393),
    impact: 'outage',
    consequence: 'The volume is never detached, so its pod cannot start on another node.',
    advice: 'Undo the staging, and answer OK.',
    needs: [advertises('NodeUnstageVolume')],
    after: [Owner.stage],
    phase: 'first',
    basic: true,
    catches: ['unstage-fails'],
    async run({ volumes }) {
      const volume = await volumes.any();
      await volume.stage();
      await volume.unstage();
    },
  }),
  scenario({
    id: Owner.unstaged,
    title: 'Nothing is mounted at or below the staging path after NodeUnstageVolume',
    source: csiSpec('NodeUnstageVolume', 2396),
    ...DETACHED_WHILE_MOUNTED,
    advice: 'Unmount the staging path before you answer OK, and pass on an error from that.',
    needs: [advertises('NodeUnstageVolume'), dataPath],
    after: [Owner.unstage],
    phase: 'first',
    catches: ['unstage-leaves-mount'],
    async run({ volumes }) {
      const volume = await volumes.any();
      await volume.stage();
      await volume.unstage();
      await volume.mustBeUnstaged('after NodeUnstageVolume');
    },
  }),

  scenario({
    id: Owner.publish,
    title: 'NodePublishVolume publishes a volume at a path that does not exist yet',
    source: csiSpec('NodePublishVolume', 2523),
    impact: 'outage',
    consequence: 'No pod with such a volume starts.',
    advice: 'Make the target path yourself, and mount the volume there.',
    needs: [advertises('NodePublishVolume')],
    after: [Owner.stage],
    phase: 'first',
    basic: true,
    catches: ['publish-fails', 'publish-needs-existing-target'],
    async run({ volumes }) {
      await (await volumes.any()).publish();
    },
  }),
  scenario({
    id: Owner.mounted,
    title: 'A published volume is mounted at the target path',
    source: csiSpec('NodePublishVolume', 2521),
    impact: 'data-loss',
    consequence: 'The pod writes to a folder of the node, and its data goes when the pod does.',
    advice: 'Mount the volume at the target path before you answer OK.',
    needs: [advertises('NodePublishVolume'), dataPath],
    after: [Owner.publish],
    phase: 'first',
    basic: true,
    catches: ['publish-mounts-nothing', 'container-mounts-nothing'],
    run: async ({ volumes }) => (await (await volumes.any('mount')).publish()).mustBeInPlace(),
  }),
  scenario({
    id: 'csi/publish/mounted-once',
    title: 'A published volume is mounted at the target path exactly once',
    level: 'should',
    source: csiSpec('NodePublishVolume', 2457),
    impact: 'leak',
    consequence: 'A mount is left after the pod has gone, unless every teardown unmounts until none is left.',
    advice: 'Mount at the target path once.',
    needs: [advertises('NodePublishVolume'), dataPath],
    after: [Owner.mounted],
    phase: 'first',
    catches: ['publish-mounts-twice'],
    async run({ volumes, node }) {
      const publication = await (await volumes.any('mount')).publish();
      await publication.requireInPlace();
      const { length } = await node.mountsAt(publication.path);
      check(length === 1, `one mount at ${publication.path}`, length);
    },
  }),

  scenario({
    id: Owner.unpublish,
    title: 'NodeUnpublishVolume succeeds for a published volume',
    source: csiSpec('NodeUnpublishVolume', 2575),
    impact: 'outage',
    consequence: 'Each pod with such a volume stays Terminating.',
    advice: 'Unmount the target path, and answer OK.',
    needs: [advertises('NodeUnpublishVolume')],
    after: [Owner.publish],
    phase: 'first',
    basic: true,
    catches: ['unpublish-fails'],
    run: async ({ volumes }) => (await (await volumes.any()).publish()).unpublish(),
  }),
  scenario({
    id: Owner.unmounted,
    title: 'Nothing is mounted at the target path after NodeUnpublishVolume',
    source: csiSpec('NodeUnpublishVolume', 2577),
    impact: 'outage',
    consequence: "The kubelet cannot remove the pod's folder, so the pod stays Terminating.",
    advice: 'Unmount the target path before you answer OK, and pass on an error from that.',
    needs: [advertises('NodeUnpublishVolume'), dataPath],
    after: [Owner.unpublish],
    phase: 'first',
    catches: ['unpublish-leaves-mount'],
    async run({ volumes }) {
      const publication = await (await volumes.any()).publish();
      await publication.requireInPlace();
      await publication.unpublish();
      await publication.mustBeUnmounted('after NodeUnpublishVolume');
    },
  }),
  scenario({
    id: Owner.removed,
    title: 'NodeUnpublishVolume removes the file or folder that the driver made at the target path',
    source: csiSpec('NodeUnpublishVolume', 2594),
    impact: 'spec-only',
    consequence: 'The kubelet removes an empty target itself.',
    advice: 'Remove the target path after you unmount it.',
    group: 'leaves the target path behind',
    needs: [advertises('NodeUnpublishVolume')],
    after: [Owner.unmounted],
    phase: 'first',
    catches: ['unpublish-leaves-target'],
    async run(t) {
      if (t.settings.noDataPath && !t.settings.checkPathCmd) throw t.node.whyMountsAreHidden!;
      const publication = await (await t.volumes.any()).publish();
      if ((await t.node.kind(publication.path)) === 'nothing') {
        await t.given(Owner.mounted);
        t.node.skipIfMountsDiffer();
        throw new Violation(`a file or folder at ${publication.path} after NodePublishVolume`, 'nothing');
      }
      await publication.unpublish();
      const kind = await t.node.kind(publication.path);
      check(kind === 'nothing', `nothing at ${publication.path} after NodeUnpublishVolume`, kind);
    },
  }),

  ...(['mount', 'block'] as const).map((type) =>
    scenario({
      id: Owner.kept(type),
      title: `A ${type} volume keeps its data when it is unpublished, unstaged and detached, and then set up again`,
      source: csiSpec('NodePublishVolume', 2532),
      impact: 'data-loss',
      consequence: 'A pod that is restarted or moved finds its data gone.',
      advice: 'Flush the data before you unstage, and never format a volume that has any.',
      needs: [advertises('NodePublishVolume'), dataPath],
      after: [type === 'mount' ? Owner.mounted : Owner.deviceSize],
      phase: 'first',
      catches: [type === 'mount' ? 'unstage-wipes-files' : 'unstage-wipes-device'] as const,
      async run({ volumes }: CsiContext) {
        const volume = await volumes.any(type);
        await volume.fill('first');
        await volume.mustHold('first', 'after it was taken off the node and put back');
      },
    }),
  ),
];
