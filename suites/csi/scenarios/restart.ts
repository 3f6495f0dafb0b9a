// A launched driver is killed and started again, between calls and in the middle of one.
import { setImmediate as nextTurn } from 'node:timers/promises';
import { check, notApplicable, Violation, withCost } from '../../../harness/model/outcomes.js';
import { scenario } from '../../../harness/model/scenario.js';
import type { Request, Rpc } from '../../../harness/protocol/csi.js';
import { csiSpec } from '../../../testbed/sources.js';
import type { CsiContext, CsiScenario } from '../context.js';
import { listVolumeIds } from '../fixtures/listing.js';
import { dataTopic, Owner } from '../fixtures/owners.js';
import { mustAgree, volumeFacts } from '../fixtures/replies.js';
import { advertises, dataPath, launched } from '../needs.js';

const KNOWS_VOLUMES = 'csi/restart/knows-volumes';
const UNDOES_MOUNTS = 'csi/restart/undoes-mounts';

/** What a plain restart breaks, any larger event breaks too. */
export const RESTARTS = [KNOWS_VOLUMES, UNDOES_MOUNTS, 'csi/restart/repeats-mount-nothing'];

/** A retry that is refused loses no data, whatever a wrong OK would do. */
const refusedRetry = withCost({
  impact: 'outage',
  consequence:
    'After a kill at the wrong moment, each retry fails, and the claim, snapshot or pod waits for good.',
  advice: 'Let a retry finish or replace what a killed call has left, and keep no lock on the disk.',
});

/** Kills the driver when about `share` of the time that such a call takes has passed. */
async function killDuring<Name extends Rpc>(
  t: CsiContext,
  rpc: Name,
  request: Request<Name>,
  rehearsal: () => Promise<unknown>,
  share = 0.5,
): Promise<void> {
  const start = performance.now();
  await rehearsal();
  const delayMs = (performance.now() - start) * share;
  let killAt = Infinity;
  // The call may first have to wait for room.
  const onSend = (): void => void (killAt = performance.now() + delayMs);
  const call = t.csi.attempt(rpc, request, { onSend });
  const killNow = (): void => void (killAt = 0);
  call.then(killNow, killNow);
  // Timers are too coarse for calls that take a millisecond.
  while (performance.now() < killAt) await nextTurn();
  await Promise.all([call, t.csi.restartDriver()]);
}

const betweenCalls: CsiScenario[] = [
  scenario({
    id: 'csi/restart/same-socket',
    title: 'A killed driver comes up again, although its old socket is still there',
    level: 'interop',
    source: csiSpec('Supervised Lifecycle Management'),
    impact: 'outage',
    consequence: "After a crash or an OOM kill, the driver's container never starts again.",
    advice: 'Remove the old socket before you listen.',
    about: "In Kubernetes the socket's folder outlives the container.",
    needs: [launched],
    phase: 'last',
    catches: ['keeps-stale-socket'],
    run: (t) => t.csi.restartDriver({ keepSocket: true }),
  }),
  scenario({
    id: KNOWS_VOLUMES,
    title: 'After a restart, a name still gives its volume, and a deleted volume stays deleted',
    source: csiSpec('CreateVolume', 777),
    impact: 'data-loss',
    consequence: 'After an upgrade or a crash, the driver no longer knows its volumes.',
    advice: 'Keep the records on the backend or on a disk, and not in memory.',
    needs: [launched, advertises('CreateVolume')],

    phase: 'last',
    catches: ['forgets-volumes'],
    async run(t) {
      const [kept, deleted] = [await t.volumes.shared(), await t.volumes.to('delete')];
      const deletes = !(await t.hasFailed(Owner.delete)) && !(await t.hasFailed(Owner.deleted));
      if (deletes) await deleted.delete();
      await t.csi.restartDriver();
      if (t.profile.serves('ListVolumes')) {
        await t.given('csi/list-volumes/drops-deleted', () =>
          t.eventually(async () => {
            const ids = await listVolumeIds(t);
            check(ids.includes(kept.id), `${kept.id} in ListVolumes after a restart`, 'that it is missing');
            check(
              !deletes || !ids.includes(deleted.id),
              `no ${deleted.id} in ListVolumes after a restart`,
              'the deleted volume again',
            );
          }),
        );
      }
      await t.given('csi/create-volume/repeated', async () => {
        const { volume } = await t.csi.ok('CreateVolume', kept.request!, 'after a restart');
        mustAgree(volumeFacts(kept.info), volumeFacts(volume), 'again after a restart');
      });
    },
  }),
  scenario({
    id: 'csi/restart/knows-snapshots',
    title: 'After a restart, a name still gives its snapshot, which can be restored',
    source: csiSpec('CreateSnapshot', 1898),
    impact: 'data-loss',
    consequence: 'After an upgrade or a crash, snapshots can no longer be restored.',
    advice: 'Keep the records on the backend or on a disk, and not in memory.',
    needs: [launched, advertises('CreateSnapshot', 'CreateVolume')],
    after: [KNOWS_VOLUMES, Owner.restore],
    phase: 'last',
    catches: ['forgets-snapshots'],
    async run(t) {
      const source = await t.volumes.shared();
      const request = t.snapshots.request(source);
      const { snapshotId } = await t.snapshots.of(source, request);
      await t.csi.restartDriver();
      await t.given('csi/create-snapshot/repeated', async () => {
        const again = await t.snapshots.make(request);
        check(
          again.snapshotId === snapshotId,
          `the snapshot ${snapshotId} again after a restart`,
          again.snapshotId,
        );
      });
      await t.volumes.create(t.volumes.copyRequest(source, snapshotId));
    },
  }),
  ...(['mount', 'block'] as const).map((type) =>
    scenario({
      id: type === 'mount' ? UNDOES_MOUNTS : 'csi/restart/undoes-block-volume',
      title: `After a restart, a published ${type} volume can be published again, torn down, and still has its data`,
      source: csiSpec('NodeUnpublishVolume', 2577),
      impact: 'outage',
      consequence: 'After an upgrade or a crash of the driver, the pods that ran before stay Terminating.',
      advice: 'Look at the mount table in teardown, and not at what the process remembers.',
      needs: [launched, dataPath],
      after: [
        KNOWS_VOLUMES,
        'csi/restart/data-is-on-the-backend',
        Owner.unmounted,
        ...(type === 'block' ? [UNDOES_MOUNTS] : []),
      ],
      phase: 'last',
      catches: type === 'mount' ? ['forgets-mounts', 'unstage-needs-container-file'] : ['forgets-devices'],
      async run(t) {
        const volume = await t.volumes.any(type);
        const publication = await volume.publish();
        await publication.write('before');
        await t.csi.restartDriver();
        await publication.tearDown('after a restart and a teardown');
        await volume.stage({});
        await (
          await volume.publish({})
        ).mustHold('before', 'after a restart', {
          impact: 'data-loss',
          consequence: 'After an upgrade or a crash of the driver, data that a pod had synced is gone.',
          advice:
            'Let a sync return only once the data is on the backend, and never format a volume that has any.',
        });
      },
    }),
  ),
  scenario({
    id: 'csi/restart/repeats-mount-nothing',
    title: 'After a restart, staging and publishing again add no mount',
    source: csiSpec('NodePublishVolume', 2457),
    impact: 'outage',
    consequence:
      "After a restart of the driver and the kubelet, mounts stack up or a running pod's volume fails.",
    advice: 'Look at the mount table before you mount, and replace a mount whose server has died.',
    needs: [launched, dataPath],
    after: [KNOWS_VOLUMES, UNDOES_MOUNTS],
    phase: 'last',
    catches: ['mounts-again-after-restart'],
    async run(t) {
      const publication = await (await t.volumes.any()).publish();
      const { volume } = publication;
      await publication.requireInPlace();
      const count = async (): Promise<number> =>
        (await t.node.mountsAt(publication.path)).length +
        (volume.stagingPath ? (await t.node.mountsAt(volume.stagingPath)).length : 0);
      const before = await count();
      await t.csi.restartDriver();
      const repeat = async (): Promise<void> => {
        await volume.setUpAgain(publication, 'after a restart');
        const after = await count();
        check(after <= before, `${before} mount(s) at the two paths, as before the restart`, after);
      };
      await t.given('csi/publish/repeated', () => t.given('csi/stage/repeated', repeat));
    },
  }),
];

const inMidCall: CsiScenario[] = [
  scenario({
    id: 'csi/crash/during-create',
    title: 'After a kill during CreateVolume, the retry makes a volume that works',
    source: csiSpec('Timeouts', 491),
    impact: 'outage',
    consequence: 'After a kill at the wrong moment, the claim stays Pending or the driver does not start.',
    advice: 'Write state to a new file and rename it, and keep no lock on the disk.',
    needs: [launched, advertises('CreateVolume')],
    after: [KNOWS_VOLUMES],
    phase: 'last',
    catches: ['killed-create-blocks-name'],
    async run(t) {
      const request = await t.volumes.request();
      await killDuring(t, 'CreateVolume', request, () => t.volumes.create());
      const volume = await t.given('csi/create-volume/repeated', () => t.volumes.create(request));
      if (volume.takesData) await volume.fill('after');
    },
  }),
  scenario({
    id: 'csi/crash/during-restore',
    title: 'After a kill during a restore, the retry gives a volume with all of the data',
    source: csiSpec('Timeouts', 491),
    impact: 'data-loss',
    consequence: 'After a kill at the wrong moment, a half-copied restore is served as whole.',
    advice: 'Record a volume only once all of its data is there.',
    needs: [launched, advertises('CreateSnapshot', 'CreateVolume'), dataPath],
    after: [KNOWS_VOLUMES, 'csi/restart/knows-snapshots'],
    phase: 'last',
    catches: ['restore-records-before-copying'],
    async run(t) {
      const source = await t.volumes.shared();
      await source.fill('original');
      const { snapshotId } = await t.snapshots.of(source);
      // The copy is only a part of the call, and one kill may miss it.
      for (const share of [0.5, 0.7, 0.35]) {
        const request = await t.volumes.request(t.volumes.copyRequest(source, snapshotId));
        await killDuring(t, 'CreateVolume', request, () => t.volumes.copyOf(source, snapshotId), share);
        const restored = await t.given('csi/restore/repeated', () =>
          t.volumes.create(request).catch(refusedRetry),
        );
        await t.given(`${dataTopic(source.usage.type)}/restore-holds-data`, () =>
          restored.mustHold('original', 'whose restore was killed and retried'),
        );
      }
    },
  }),
  scenario({
    id: 'csi/crash/during-snapshot',
    title: 'After a kill during CreateSnapshot, the retry gives a snapshot with all of the data',
    source: csiSpec('Timeouts', 491),
    impact: 'data-loss',
    consequence: 'After a kill at the wrong moment, a half-copied snapshot is served as whole.',
    advice: 'Copy under a temporary name, and record the snapshot only once all of its data is there.',
    needs: [launched, advertises('CreateSnapshot', 'CreateVolume'), dataPath],
    after: [KNOWS_VOLUMES, 'csi/restart/knows-snapshots'],
    phase: 'last',
    catches: ['snapshot-records-before-copying'],
    async run(t) {
      const source = await t.volumes.shared();
      await source.fill('original');
      const request = t.snapshots.request(source);
      await killDuring(t, 'CreateSnapshot', request, () => t.snapshots.of(source), 0.6);
      const { snapshotId } = await t.given('csi/create-snapshot/repeated', () =>
        t.snapshots.make(request).catch(refusedRetry),
      );
      await t.given(Owner.restore);
      const restored = await t.volumes.create(t.volumes.copyRequest(source, snapshotId), source.usage);
      await t.given(`${dataTopic(source.usage.type)}/restore-holds-data`, () =>
        restored.mustHold('original', 'whose snapshot was killed and retried'),
      );
    },
  }),
  scenario({
    id: 'csi/crash/during-stage',
    title: 'After a kill during NodeStageVolume, the retry finishes the staging, and the volume has its data',
    source: csiSpec('Timeouts', 491),
    impact: 'outage',
    consequence: 'After a kill at the wrong moment, the pod never starts, or gets a half-prepared volume.',
    advice: 'Check each step of staging by itself on a retry, and do those that are missing.',
    needs: [launched, dataPath, advertises('NodeStageVolume')],
    after: [
      ...RESTARTS,
      'csi/stage/repeated',
      Owner.unstaged,
      'csi/data/survives-repeats',
      'csi/restart/data-is-on-the-backend',
    ],
    phase: 'last',
    catches: ['stage-records-before-mounting'],
    async run(t) {
      const [volume, other] = [await t.volumes.any(), await t.volumes.any()];
      await volume.fill('before');
      await volume.attach();
      await other.attach();
      await killDuring(t, 'NodeStageVolume', await volume.stageRequest(), () => other.stage());
      await volume.stage({});
      await (
        await volume.publish({})
      ).mustHold('before', 'after NodeStageVolume was killed and retried', {
        impact: 'data-loss',
        consequence: 'After a kill at the wrong moment, the pod gets an empty folder or a formatted volume.',
      });
      await volume.release();
      await volume.mustBeUnstaged('after NodeUnstageVolume');
    },
  }),
  scenario({
    id: 'csi/crash/during-publish',
    title: 'After a kill during NodePublishVolume, the retry mounts the volume, and it can be torn down',
    source: csiSpec('Timeouts', 491),
    impact: 'data-loss',
    consequence:
      'After a kill at the wrong moment, the pod writes to a folder of the node, or its mount stays.',
    advice: 'Decide by the mount table whether a volume is published, also when you unpublish.',
    needs: [launched, dataPath],
    after: RESTARTS,
    phase: 'last',
    catches: ['publish-records-before-mounting'],
    async run(t) {
      const volume = await t.volumes.any();
      const rehearsal = await volume.publish();
      await rehearsal.requireInPlace();
      await rehearsal.unpublish();
      const other = await t.volumes.any();
      await other.stage();
      const request = await other.publishRequest();
      const stageMayDie = other.stagingPath !== undefined && (await t.node.hasFuseMount(other.stagingPath));
      await killDuring(t, 'NodePublishVolume', request, () => volume.publish());
      const publication = await other.publish(request).catch((error: unknown) => {
        // An error is a right answer over a dead staging mount.
        if (stageMayDie && error instanceof Violation && !error.details.fatal)
          throw notApplicable('a FUSE mount may die with the driver');
        return refusedRetry(error);
      });
      await t.given('csi/publish/existing-target', () =>
        publication.mustBeInPlace('after NodePublishVolume was killed and retried'),
      );
      await publication.unpublish(false);
      await publication.mustBeUnmounted('after NodeUnpublishVolume');
    },
  }),
];

export const restartScenarios = [...betweenCalls, ...inMidCall];
