// Mounts that have died, are gone or hang when the kubelet's next call comes.
import { check, notApplicable } from '../../../harness/model/outcomes.js';
import { scenario } from '../../../harness/model/scenario.js';
import type { Rpc } from '../../../harness/protocol/csi.js';
import { TIMED_OUT, within } from '../../../harness/support/wait.js';
import { csiSpec, kubernetesCode } from '../../../testbed/sources.js';
import type { CsiContext, CsiScenario } from '../context.js';
import {
  DEAD_MOUNT_NEEDS,
  mustWork,
  staged,
  warnIfRefused,
  withData,
  withDeadMounts,
  WRITES_TO_THE_NODE,
} from '../fixtures/dead-mounts.js';
import { MOUNT_STEPS, Owner } from '../fixtures/owners.js';
import type { TestVolume } from '../fixtures/volume.js';
import { advertises, dataPath, sandboxed, sharesMounts } from '../needs.js';
import { breakMount, killMounts, loseMounts } from '../node/events.js';

/** A call that takes this long, and ten times as long as the quickest of its kind, is held up. */
const HELD_UP_MS = 500;

const source = kubernetesCode(
  'Kubernetes, IsCorruptedMnt',
  'staging/src/k8s.io/mount-utils/mount_helper_unix.go',
);
const about =
  'The mount is replaced by one that answers ENOTCONN if it was FUSE, and ESTALE if it was NFS. ' +
  'For any other, the driver has to cope with one of ENOTCONN, ESTALE and EIO.';

async function publishesOrRefuses(
  t: CsiContext,
  volume: TestVolume,
  when: string,
): Promise<string | undefined> {
  const request = await volume.publishRequest();
  const { code } = await t.csi.once('NodePublishVolume', request);
  if (code !== 'OK') return `refused with ${code}`;
  await mustWork(t, volume.publishedBy(request), when);
  return undefined;
}

export const deadMountScenarios: CsiScenario[] = [
  scenario({
    id: 'csi/dead-mount/unpublishes',
    title: 'NodeUnpublishVolume removes a mount whose server has died',
    level: 'interop',
    source,
    impact: 'outage',
    consequence: 'Once its mount has died, a pod stays Terminating until someone unmounts it by hand.',
    advice:
      'If stat on the path fails with ENOTCONN, ESTALE or EIO, treat the path as mounted and unmount it.',
    group: 'cannot tear down a dead mount',
    about,
    needs: DEAD_MOUNT_NEEDS,
    after: [...MOUNT_STEPS, 'csi/teardown/target-vanished'],
    catches: ['unpublish-stats-dead-mount', 'unpublish-overlooks-dead-mount'],
    run: withDeadMounts(async (t, kill) => {
      const publication = await t.volumes.published('mount');
      await kill([publication.path, publication.volume.stagingPath]);
      await t.csi.ok('NodeUnpublishVolume', publication.unpublishRequest, 'for a dead mount');
      await publication.mustBeUnmounted('after NodeUnpublishVolume for a dead mount');
    }),
  }),
  scenario({
    id: 'csi/dead-mount/unstages',
    title: 'NodeUnstageVolume removes a mount whose server has died, and the volume then works again',
    level: 'interop',
    source,
    impact: 'outage',
    consequence: 'Once its mount has died, a volume is never detached, and its pod cannot start anywhere.',
    advice:
      'If stat on the path fails with ENOTCONN, ESTALE or EIO, treat the path as mounted and unmount it.',
    group: 'cannot tear down a dead mount',
    about,
    needs: [advertises('NodeUnstageVolume'), ...DEAD_MOUNT_NEEDS],
    after: [...MOUNT_STEPS, Owner.unstaged],
    catches: ['unstage-stats-dead-mount'],
    run: withDeadMounts(async (t, kill) => {
      const volume = await staged(t);
      await kill([volume.stagingPath]);
      await volume.unstage(false);
      const { length } = await t.node.mountsAt(volume.stagingPath!, 'or below');
      check(length === 0, 'no mount after NodeUnstageVolume for a dead mount', `${length} still there`);
      await volume.stage({});
      await t.given(Owner.kept('mount'), async () =>
        mustWork(t, await volume.publish({}), 'after a dead mount was unstaged'),
      );
    }),
  }),
  scenario({
    id: 'csi/dead-mount/sets-up-again',
    title: 'Staging and publishing again replace mounts whose server has died',
    level: 'interop',
    source,
    impact: 'outage',
    consequence: "The kubelet repeats its calls, and the pod's volume stays dead.",
    advice: 'Check whether a mount works and not only whether it is there, and mount it anew if it does not.',
    about: `${about} An error only warns, since a teardown can still mend the volume.`,
    needs: DEAD_MOUNT_NEEDS,
    after: [
      ...MOUNT_STEPS,
      'csi/stage/repeated',
      'csi/publish/repeated',
      'csi/teardown/publish-after-reboot',
      'csi/data/survives-repeats',
    ],
    catches: ['stage-trusts-dead-mount', 'publish-trusts-dead-mount', 'publish-fails-on-dead-mount'],
    run: withDeadMounts(async (t, kill) => {
      const publication = await withData(t);
      const { volume } = publication;
      const [, deadStage] = await kill([publication.path, volume.stagingPath]);
      const repeat = async (rpc: Rpc, request: object): Promise<void> =>
        warnIfRefused(rpc, await t.csi.call(rpc, request, ['OK']));
      if (volume.stagingPath) await repeat('NodeStageVolume', await volume.stageRequest());
      if (deadStage)
        await t.node.access('list the mount that was staged again at', deadStage, (files) =>
          files.list(deadStage),
        );
      await repeat('NodePublishVolume', publication.request);
      await mustWork(t, publication, 'from staging and publishing over a dead mount');
    }),
  }),
  scenario({
    id: 'csi/dead-mount/new-pod',
    title: 'Publishing from a staging mount whose server has died fails, or gives a volume that works',
    level: 'interop',
    source,
    impact: 'outage',
    consequence: 'The kubelet stages only once, so each new pod on the node starts with a dead volume.',
    advice: 'Check the staging mount before you bind it, and mount it anew or answer with an error.',
    about,
    needs: [advertises('NodeStageVolume'), ...DEAD_MOUNT_NEEDS],
    after: [...MOUNT_STEPS, 'csi/data/survives-unpublish'],
    catches: ['publish-binds-dead-stage'],
    run: withDeadMounts(async (t, kill) => {
      const volume = await staged(t);
      await kill([volume.stagingPath]);
      return publishesOrRefuses(t, volume, 'from NodePublishVolume for a dead staging mount');
    }),
  }),
  scenario({
    id: 'csi/dead-mount/stage-is-gone',
    title: 'Publishing from a staging path that is no longer mounted fails, or gives the volume',
    level: 'should',
    source: csiSpec('NodePublishVolume', 2521),
    ...WRITES_TO_THE_NODE,
    advice: 'Check that the staging path is mounted before you bind it.',
    about: 'A FUSE process may unmount as it ends, and some kubelets skip staging after a reboot.',
    needs: [advertises('NodeStageVolume'), dataPath, sandboxed],
    after: [...MOUNT_STEPS, 'csi/data/survives-unpublish'],
    catches: ['publish-binds-empty-stage'],
    async run(t) {
      const volume = await staged(t);
      if (volume.isReadOnly) throw notApplicable('the driver has only read-only volumes');
      await loseMounts(t, [volume.stagingPath]);
      return publishesOrRefuses(t, volume, 'from NodePublishVolume for a staging path with no mount');
    },
  }),
  scenario({
    id: 'csi/dead-mount/staged-device-is-gone',
    title: 'Publishing a block volume whose staged device is no longer mounted fails, or gives the device',
    level: 'should',
    source: csiSpec('NodePublishVolume', 2521),
    impact: 'outage',
    consequence: 'The pod gets an empty file in the place of its device, and does not start.',
    advice: 'Check that the staged file is a device before you bind it.',
    about: 'Some kubelets skip staging after a reboot.',
    needs: [advertises('NodeStageVolume'), dataPath, sandboxed],
    after: [...MOUNT_STEPS, Owner.device, 'csi/block/survives-unpublish'],
    catches: ['publish-binds-empty-staged-file'],
    async run(t) {
      const volume = await staged(t, 'block');
      await loseMounts(t, [volume.stagingPath]);
      return publishesOrRefuses(t, volume, 'from NodePublishVolume for a staging path with no mount');
    },
  }),
  scenario({
    id: 'csi/dead-mount/is-not-healthy',
    title: 'Statistics and expansion answer for a dead mount, and do not call it normal',
    level: 'interop',
    source,
    impact: 'misreport',
    consequence: 'The kubelet thinks that a dead volume is healthy, so nobody is told why its pod fails.',
    advice: 'Look at the mount in NodeGetVolumeStats, and report an abnormal condition or an error.',
    about,
    needs: [advertises('NodeGetVolumeStats'), ...DEAD_MOUNT_NEEDS],
    after: [...MOUNT_STEPS, 'csi/stats/reports'],
    catches: ['stats-overlook-dead-mount'],
    run: withDeadMounts(async (t, kill) => {
      const publication = await t.volumes.published('mount');
      await kill([publication.path, publication.volume.stagingPath]);
      const [reply] = (await t.csi.once('NodeGetVolumeStats', publication.statsRequest)).messages;
      if (t.profile.serves('NodeExpandVolume') && publication.volume.request)
        await t.csi.once('NodeExpandVolume', publication.expandRequest);
      check(
        reply?.volumeCondition?.abnormal !== false,
        'an error or an abnormal condition for a dead mount',
        'a normal one',
      );
    }),
  }),
  scenario({
    id: 'csi/dead-mount/stale-or-failed',
    title: 'A mount that answers ESTALE or EIO is torn down, and is never reported as working',
    level: 'should',
    source,
    impact: 'outage',
    consequence:
      'After an NFS server has restarted or a disk has failed, a pod stays Terminating or keeps a dead volume.',
    advice: 'If stat on the path fails with ESTALE or EIO, do the same as for ENOTCONN.',
    group: 'cannot tear down a dead mount',
    needs: [...DEAD_MOUNT_NEEDS, sharesMounts],
    after: ['csi/dead-mount/unpublishes', 'csi/dead-mount/unstages', 'csi/dead-mount/sets-up-again'],
    catches: ['unpublish-stats-stale-mount', 'unstage-stats-failed-disk', 'publish-trusts-stale-mount'],
    async run(t) {
      const first = await withData(t);
      const { volume } = first;
      await breakMount(t, first.path, 'ESTALE');
      if ((await t.csi.once('NodePublishVolume', first.request)).code === 'OK')
        await mustWork(t, first, 'from NodePublishVolume over a stale mount');
      for (const symptom of ['ESTALE', 'EIO'] as const) {
        const publication = symptom === 'ESTALE' ? first : await volume.publish({});
        await killMounts(t, [publication.path, volume.stagingPath], symptom);
        await publication.tearDown(`after the teardown of a mount that answers ${symptom}`);
        await volume.stage({});
      }
    },
  }),
  scenario({
    id: 'csi/hung-mount/holds-up-no-other-volume',
    title: 'While NodeGetVolumeStats waits for a hung mount, another volume can be unpublished',
    level: 'should',
    source: csiSpec('Concurrency'),
    impact: 'outage',
    consequence:
      "The kubelet asks for statistics every minute, so one server that stops answering blocks all of the driver's pods on the node.",
    advice: 'Lock each volume by itself, and hold no common lock while you look at a mount.',
    about:
      'The mount is replaced by one that never answers, as a hard NFS mount does while its server is away. The ' +
      'specification lets calls for different volumes come at once, but does not forbid a common lock, so this only warns.',
    needs: [advertises('NodeGetVolumeStats'), ...DEAD_MOUNT_NEEDS, sharesMounts],
    after: MOUNT_STEPS,
    phase: 'alone',
    catches: ['stats-block-all-calls'],
    async run(t) {
      const { run, throttle } = t.shared;
      const [hung, other] = [await t.volumes.published('mount'), await t.volumes.published('mount')];
      // A busy machine can hold up one call too, so a failure has to come twice.
      t.reuses();
      const server = await breakMount(t, hung.path, 'hang');
      let isAnswered = false;
      const stats = t.csi.attempt('NodeGetVolumeStats', hung.statsRequest).finally(() => (isAnswered = true));
      await server.whileRunning(() => isAnswered || server.log.tail().includes('asked'), {
        timeoutMs: run.timeoutMs,
      });
      const timeoutMs = Math.max(HELD_UP_MS, 10 * throttle.quickestMs('NodeUnpublishVolume'));
      const unpublishing = other.unpublish();
      const outcome = await within(unpublishing, {
        timeoutMs: Math.min(timeoutMs, run.timeoutMs / 2),
      }).finally(async () => {
        await server.kill();
        await stats;
        await loseMounts(t, [hung.path]);
      });
      await unpublishing;
      check(
        outcome !== TIMED_OUT,
        'NodeUnpublishVolume to go on beside a call that waits for a hung mount',
        'that it waited until the hang had ended',
      );
    },
  }),
];
