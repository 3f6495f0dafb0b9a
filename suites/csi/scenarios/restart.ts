// A launched driver is killed and started again, between calls and in the middle of one.
import { setImmediate as nextTurn } from 'node:timers/promises';
import { check, needsOption } from '../../../harness/model/outcomes.js';
import type { Need } from '../../../harness/model/scenario.js';
import type { Request, Rpc } from '../../../harness/protocol/csi.js';
import type { CsiContext } from '../context.js';
import { listVolumeIds } from '../fixtures/listing.js';
import { dataTopic, Owner } from '../fixtures/owners.js';
import { dataPath, section, type CsiScenario, type Rule } from '../scenario.js';

const KNOWS_VOLUMES = 'csi/restart/knows-volumes';
const UNDOES_MOUNTS = 'csi/restart/undoes-mounts';

export const launched: Need<CsiContext> = ({ settings }) =>
  settings.command.length > 0 ? undefined : needsOption('a driver that kubeproof launches (-- COMMAND…)');

/** Kills the driver when about half of the time that such a call takes has passed. */
async function killDuring<Name extends Rpc>(
  t: CsiContext,
  rpc: Name,
  request: Request<Name>,
  rehearsal: () => Promise<unknown>,
): Promise<void> {
  const start = performance.now();
  await rehearsal();
  const killAt = performance.now() + (performance.now() - start) / 2;
  const state = { answered: false };
  const call = t.csi.attempt(rpc, request).then(() => (state.answered = true));
  // Timers are too coarse for calls that take a millisecond.
  while (!state.answered && performance.now() < killAt) await nextTurn();
  await Promise.all([call, t.csi.restartDriver()]);
}

const betweenCalls: Rule[] = [
  {
    id: 'csi/restart/same-socket',
    level: 'interop',
    title: 'A killed driver comes up again, although its old socket is still there',
    about: "In Kubernetes the socket's folder outlives the container.",
    catches: ['keeps-stale-socket'],
    run: (t) => t.csi.restartDriver({ keepSocket: true }),
  },
  {
    id: KNOWS_VOLUMES,
    title: 'After a restart, a name still gives its volume, and a deleted volume stays deleted',
    needs: ['CreateVolume'],
    catches: ['forgets-volumes'],
    async run(t) {
      await t.after(Owner.deleted);
      const [kept, deleted] = [await t.volumes.create(), await t.volumes.create()];
      await deleted.delete();
      await t.csi.restartDriver();
      if (t.profile.serves('ListVolumes')) {
        await t.after('csi/list-volumes/drops-deleted');
        await t.eventually(async () => {
          const ids = await listVolumeIds(t);
          check(ids.includes(kept.id), `${kept.id} in ListVolumes after a restart`, 'that it is missing');
          check(
            !ids.includes(deleted.id),
            `no ${deleted.id} in ListVolumes after a restart`,
            'the deleted volume again',
          );
        });
      }
      await t.unlessFailed('csi/create-volume/repeated', async () => {
        const { volume } = await t.csi.ok('CreateVolume', kept.request!, 'after a restart');
        check(
          volume?.volumeId === kept.id,
          `the volume ${kept.id} again after a restart`,
          `${volume?.volumeId}`,
        );
      });
    },
  },
  {
    id: 'csi/restart/knows-snapshots',
    title: 'After a restart, a name still gives its snapshot, which can be restored',
    needs: ['CreateSnapshot', 'CreateVolume'],
    catches: ['forgets-snapshots'],
    async run(t) {
      await t.after(KNOWS_VOLUMES, Owner.restore);
      const source = await t.volumes.create();
      const request = t.snapshots.request(source);
      const { snapshotId } = await t.snapshots.of(source, request);
      await t.csi.restartDriver();
      await t.unlessFailed('csi/create-snapshot/repeated', async () => {
        const again = await t.snapshots.make(request);
        check(
          again.snapshotId === snapshotId,
          `the snapshot ${snapshotId} again after a restart`,
          again.snapshotId,
        );
      });
      await t.volumes.create(t.volumes.copyRequest(source, snapshotId));
    },
  },
  ...(['mount', 'block'] as const).map((type): Rule => ({
    id: type === 'mount' ? UNDOES_MOUNTS : 'csi/restart/undoes-block-volume',
    title: `After a restart, a published ${type} volume can be published again, torn down, and still has its data`,
    needs: [dataPath],
    catches: [type === 'mount' ? 'forgets-mounts' : 'forgets-devices'],
    async run(t) {
      await t.after(
        KNOWS_VOLUMES,
        Owner.unmounted,
        Owner.removed,
        Owner.unstaged,
        ...(type === 'block' ? [UNDOES_MOUNTS] : []),
      );
      const volume = await t.volumes.any(type);
      const publication = await volume.publish();
      await publication.write('before');
      await t.csi.restartDriver();
      await t.unlessFailed('csi/block/unpublish-removes-device', async () => {
        await publication.unpublish(false);
        await publication.mustBeGone('after a restart and NodeUnpublishVolume');
      });
      await volume.unstage(false);
      await volume.mustBeUnstaged('after a restart and NodeUnstageVolume');
      await volume.stage({});
      await (await volume.publish({})).mustHold('before', 'after a restart');
    },
  })),
  {
    id: 'csi/restart/repeats-mount-nothing',
    title: 'After a restart, staging and publishing again add no mount',
    needs: [dataPath],
    catches: ['mounts-again-after-restart'],
    async run(t) {
      await t.after(KNOWS_VOLUMES, UNDOES_MOUNTS);
      const publication = await (await t.volumes.any()).publish();
      const { volume } = publication;
      await publication.requireInPlace();
      const count = async (): Promise<number> =>
        (await t.node.mountsAt(publication.path)).length +
        (volume.stagingPath ? (await t.node.mountsAt(volume.stagingPath)).length : 0);
      const before = await count();
      await t.csi.restartDriver();
      const repeat = async (): Promise<void> => {
        if (volume.stagingPath)
          await t.csi.ok('NodeStageVolume', await volume.stageRequest(), 'after a restart');
        await t.csi.ok('NodePublishVolume', publication.request, 'after a restart');
        const after = await count();
        check(after <= before, `${before} mount(s) at the two paths, as before the restart`, String(after));
      };
      await t.unlessFailed('csi/publish/repeated', () => t.unlessFailed('csi/stage/repeated', repeat));
    },
  },
];

const inMidCall: Rule[] = [
  {
    id: 'csi/crash/during-create',
    title: 'After a kill during CreateVolume, the retry makes a volume that works',
    needs: ['CreateVolume'],
    catches: ['killed-create-blocks-name'],
    async run(t) {
      await t.after(KNOWS_VOLUMES);
      const request = await t.volumes.request();
      await killDuring(t, 'CreateVolume', request, () => t.volumes.create());
      const volume = await t.unlessFailed('csi/create-volume/repeated', () => t.volumes.create(request));
      if (t.profile.serves('NodePublishVolume') && !t.node.blindness) await volume.fill('after');
    },
  },
  {
    id: 'csi/crash/during-restore',
    title: 'After a kill during a restore, the retry gives a volume with all of the data',
    needs: ['CreateSnapshot', 'CreateVolume', dataPath],
    catches: ['restore-records-before-copying'],
    async run(t) {
      await t.after(KNOWS_VOLUMES, 'csi/restart/knows-snapshots');
      const source = await t.volumes.create();
      await source.fill('original');
      const { snapshotId } = await t.snapshots.of(source);
      const request = await t.volumes.request(t.volumes.copyRequest(source, snapshotId));
      await killDuring(t, 'CreateVolume', request, () => t.volumes.copyOf(source, snapshotId));
      const restored = await t.unlessFailed('csi/restore/repeated', () => t.volumes.create(request));
      await t.unlessFailed(`${dataTopic(source.usage.type)}/restore-holds-data`, () =>
        restored.mustHold('original', 'whose restore was killed and retried'),
      );
    },
  },
  {
    id: 'csi/crash/during-publish',
    title: 'After a kill during NodePublishVolume, the retry mounts the volume, and it can be torn down',
    needs: [dataPath],
    catches: ['publish-records-before-mounting'],
    async run(t) {
      await t.after(KNOWS_VOLUMES, UNDOES_MOUNTS, 'csi/restart/repeats-mount-nothing');
      const volume = await t.volumes.any();
      const rehearsal = await volume.publish();
      await rehearsal.requireInPlace();
      await rehearsal.unpublish();
      const other = await t.volumes.any();
      await other.stage();
      const request = await other.publishRequest();
      await killDuring(t, 'NodePublishVolume', request, () => volume.publish());
      const publication = await other.publish(request);
      await t.unlessFailed('csi/publish/existing-target', () =>
        publication.mustBeInPlace('after NodePublishVolume was killed and retried'),
      );
      await publication.unpublish(false);
      await publication.mustBeGone('after NodeUnpublishVolume');
    },
  },
];

export const restartScenarios: CsiScenario[] = [
  ...section('Supervised Lifecycle Management', betweenCalls),
  ...section('Timeouts', inMidCall),
].map((scenario) => ({
  ...scenario,
  alone: true,
  needs: [launched, ...(scenario.needs ?? [])],
}));
