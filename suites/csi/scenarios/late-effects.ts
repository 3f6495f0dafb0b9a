// A call that its caller gave up on may still be at work. So these look again, a while after the retry.
import { check, Violation, withCost } from '../../../harness/model/outcomes.js';
import { scenario } from '../../../harness/model/scenario.js';
import type { Request, Response, Rpc } from '../../../harness/protocol/csi.js';
import { pollUntil } from '../../../harness/support/wait.js';
import { csiSpec } from '../../../testbed/sources.js';
import { eventually } from '../../../testbed/wait.js';
import { LATE_SHARE } from '../client/retries.js';
import type { CsiContext, CsiScenario } from '../context.js';
import { NEEDED, type Way } from '../fixtures/copies.js';
import { listSnapshotIds, listVolumeIds } from '../fixtures/listing.js';
import { dataTopic, MOUNT_STEPS, Owner } from '../fixtures/owners.js';
import { mustAgree, snapshotFacts, volumeFacts } from '../fixtures/replies.js';
import { mustNotStack } from '../fixtures/stacked-mounts.js';
import { atTheRightMoment } from '../fixtures/timing.js';
import type { Publication } from '../fixtures/volume.js';
import { advertises, dataPath } from '../needs.js';

const source = csiSpec('Timeouts', 491);
const about = 'It watches for 3 s (--timeout divided by 10), beside the other scenarios.';

/** Gives up on a call in the middle of the time that such a call takes. */
async function abandon<Name extends Rpc>(
  t: CsiContext,
  rpc: Name,
  request: Request<Name>,
  takesMs = t.shared.throttle.quickestMs(rpc),
): Promise<void> {
  const cancellation = new AbortController();
  await t.csi.attempt(rpc, request, {
    signal: cancellation.signal,
    onSent: () => setTimeout(() => cancellation.abort(), takesMs / 2),
  });
}

/** The abandoned call may still be under way, and the code for that is only recommended. */
function retry<Name extends Rpc>(
  t: CsiContext,
  rpc: Name,
  request: Request<Name>,
  takesMs = t.shared.throttle.quickestMs(rpc),
): Promise<Response<Name>> {
  const succeeds = (): Promise<Response<Name>> =>
    t.eventually(() => t.csi.ok(rpc, request, 'after the caller gave up on it'));
  return eventually(succeeds, { timeoutMs: 3 * takesMs, signal: t.signal }).catch(
    withCost({
      impact: 'outage',
      consequence: 'After a call that took too long, the claim or the pod is stuck for good.',
      advice: 'Release its locks when a call is cancelled, and let the retry go on.',
    }),
  );
}

async function abandonAndRetry<Name extends Rpc>(
  t: CsiContext,
  rpc: Name,
  request: Request<Name>,
  takesMs?: number,
): Promise<Response<Name>> {
  await abandon(t, rpc, request, takesMs);
  return retry(t, rpc, request, takesMs);
}

/** Repeats a check for as long as a call may go on. The first violation ends that. */
async function keepsHolding(t: CsiContext, holds: () => Promise<unknown>): Promise<void> {
  const timeoutMs = t.shared.run.timeoutMs * LATE_SHARE;
  await pollUntil(() => holds().then(() => false), {
    timeoutMs,
    signal: t.signal,
    fastestMs: timeoutMs / 3,
    slowestMs: timeoutMs,
  });
}

/** Only for a volume or snapshot that was found again. Without that, another ID may mean that it is lost. */
function mustBeOnlyOne(id: string | undefined, repeatedId: string | undefined, when: string): void {
  if (id === repeatedId) return;
  throw new Violation(
    `the ID '${id}' from a repeat ${when}`,
    `'${repeatedId}', while the first still exists`,
    {
      cost: {
        impact: 'leak',
        consequence:
          'A call that timed out and its retry each make a volume or snapshot, and nothing deletes one of them.',
        advice: 'Lock the name until the first call has really ended, and answer ABORTED meanwhile.',
      },
    },
  );
}

async function staysPublished(t: CsiContext, publication: Publication, when: string): Promise<void> {
  const { volume, request } = publication;
  await keepsHolding(t, async () => {
    await publication.mustBeInPlace(when);
    await publication.mustHold('kept', when);
    if (volume.stagingPath) await mustNotStack(t, volume, await volume.stageRequest(), 1, when);
    await mustNotStack(t, volume, request, 1, when);
  });
}

const OVERLAPS = [
  ...MOUNT_STEPS,
  'csi/publish/mounted-once',
  ...['attach', 'stage', 'publish', 'unpublish', 'unstage', 'detach'].flatMap((topic) => [
    `csi/${topic}/repeated`,
    `csi/${topic}/raced`,
  ]),
];

const cancelledCopy = (way: Way): CsiScenario =>
  scenario({
    id: `csi/timeouts/cancelled-${way}`,
    title: `After a ${way} that the caller gave up on, the retry gives a volume with all of the data`,
    source,
    impact: 'data-loss',
    consequence:
      'After a copy that took over 10 s, the claim is bound to a volume that is empty or half copied.',
    advice: 'Answer OK to a retry only once all of the data is there, and ABORTED until then.',
    needs: [advertises('CreateVolume', NEEDED[way]), dataPath],
    catches: ['cancelled-copy-is-half-copied'],
    run: atTheRightMoment(async (t) => {
      const { learnt } = t.shared;
      const original = await t.volumes.shared();
      await original.fill('original');
      await t.given(Owner[way]);
      const snapshotId = way === 'restore' ? (await t.snapshots.of(original)).snapshotId : undefined;
      if (!learnt.copies?.[way]) await t.volumes.copyOf(original, snapshotId);
      const { takesMs } = learnt.copies![way]!;
      const request = await t.volumes.request(t.volumes.copyRequest(original, snapshotId));
      const reply = await t.given('csi/timeouts/cancelled-create', () =>
        t.given(`csi/${way}/repeated`, () => abandonAndRetry(t, 'CreateVolume', request, takesMs)),
      );
      const copy = await t.volumes.adopt(request, reply);
      const isWhole = (): Promise<void> =>
        t.given(`${dataTopic(copy.usage.type)}/${way}-holds-data`, () =>
          copy.mustHold('original', `whose ${way} was cancelled and retried`),
        );
      await (way === 'restore' ? t.given('csi/crash/during-restore', isWhole) : isWhole());
    }),
  });

export const cancelledCopyScenarios = [cancelledCopy('restore'), cancelledCopy('clone')];

export const lateScenarios: CsiScenario[] = [
  scenario({
    id: 'csi/timeouts/cancelled-create',
    title:
      'After a CreateVolume that the caller gave up on, the retry gives a volume that is neither duplicated nor deleted later',
    source,
    impact: 'data-loss',
    consequence: 'After a creation that took over 10 s, the volume is deleted under its claim.',
    advice: 'Lock the name for the whole call, and never delete what a retry may have given out.',
    about,
    needs: [advertises('CreateVolume')],
    after: ['csi/create-volume/repeated', 'csi/create-volume/raced'],
    catches: [
      'cancelled-create-blocks-name',
      'cancelled-create-deletes-later',
      'cancelled-repeat-deletes-volume',
    ],
    run: atTheRightMoment(async (t) => {
      const request = await t.volumes.request();
      const volume = await t.volumes.adopt(request, await abandonAndRetry(t, 'CreateVolume', request));
      // A driver may keep a volume that is in use, so it waits off the node.
      if (volume.takesData) await volume.fill('kept');
      // The provisioner may ask again for a volume that is already in use, and give up on that call too.
      await abandon(t, 'CreateVolume', request);
      const when = 'a while after a CreateVolume for it was cancelled';
      await keepsHolding(t, () => volume.mustExist(when));
      if (t.profile.serves('ListVolumes'))
        await t.given('csi/list-volumes/lists', () =>
          t.eventually(async () =>
            check(
              (await listVolumeIds(t)).includes(volume.id),
              `${volume.id} in ListVolumes ${when}`,
              'that it is missing',
            ),
          ),
        );
      const repeated = (await retry(t, 'CreateVolume', request)).volume;
      if (volume.takesData) await (await volume.publish({})).mustHold('kept', when);
      if (volume.takesData || t.profile.serves('ListVolumes'))
        mustBeOnlyOne(volume.id, repeated?.volumeId, when);
      mustAgree(volumeFacts(volume.info), volumeFacts(repeated), when);
    }),
  }),
  scenario({
    id: 'csi/timeouts/cancelled-snapshot',
    title:
      'After a CreateSnapshot that the caller gave up on, the retry gives a snapshot that is neither duplicated nor deleted later',
    source,
    impact: 'data-loss',
    consequence: 'After a snapshot that took over a minute, a VolumeSnapshot is ready and its data is gone.',
    advice: 'Lock the name for the whole call, and never delete what a retry may have given out.',
    about,
    needs: [advertises('CreateSnapshot')],
    after: ['csi/create-snapshot/repeated', 'csi/create-snapshot/raced', 'csi/list-snapshots/lists'],
    catches: ['cancelled-snapshot-deletes-later'],
    run: atTheRightMoment(async (t) => {
      await t.given(Owner.snapshot);
      const request = t.snapshots.request(await t.volumes.any());
      const { snapshot } = await abandonAndRetry(t, 'CreateSnapshot', request);
      const when = 'a while after its first CreateSnapshot was cancelled';
      await keepsHolding(t, async () => {
        if (t.profile.serves('ListSnapshots'))
          await t.eventually(async () =>
            check(
              (await listSnapshotIds(t)).includes(snapshot?.snapshotId ?? ''),
              `the snapshot in ListSnapshots ${when}`,
              'that it is missing',
            ),
          );
      });
      const repeated = (await t.csi.ok('CreateSnapshot', request, when)).snapshot;
      if (t.profile.serves('ListSnapshots')) mustBeOnlyOne(snapshot?.snapshotId, repeated?.snapshotId, when);
      mustAgree(snapshotFacts(snapshot), snapshotFacts(repeated), when);
    }),
  }),
  scenario({
    id: 'csi/timeouts/cancelled-set-up',
    title:
      'A volume whose attaching, staging and publishing were each cancelled and retried stays mounted, once',
    level: 'should',
    source,
    impact: 'outage',
    consequence: "A call that timed out goes on, and takes the running pod's volume away or mounts it again.",
    advice:
      'Hold a lock for the volume until the first call has really ended, and roll nothing back after that.',
    about,
    needs: [dataPath, advertises('CreateVolume')],
    after: OVERLAPS,
    catches: ['cancelled-publish-rolls-back-later'],
    run: atTheRightMoment(async (t) => {
      const volume = await t.volumes.shared();
      await t.given(Owner.publish);
      if (t.profile.serves('ControllerPublishVolume'))
        await abandonAndRetry(t, 'ControllerPublishVolume', await volume.attachRequest());
      await volume.attach();
      if (t.profile.serves('NodeStageVolume'))
        await abandonAndRetry(t, 'NodeStageVolume', await volume.stageRequest());
      await volume.stage();
      const request = await volume.publishRequest();
      await abandonAndRetry(t, 'NodePublishVolume', request);
      const publication = volume.publishedBy(request);
      await publication.write('kept');
      await staysPublished(t, publication, 'a while after its set-up was cancelled and retried');
    }),
  }),
  scenario({
    id: 'csi/timeouts/cancelled-teardown',
    title: 'A volume that is set up again after a teardown that was cancelled and retried stays mounted',
    level: 'should',
    source,
    impact: 'data-loss',
    consequence: 'A teardown that timed out goes on, and takes the volume from under the next pod.',
    advice: 'Hold a lock for the volume until the first call has really ended.',
    about,
    needs: [dataPath, advertises('CreateVolume')],
    after: OVERLAPS,
    catches: ['cancelled-unpublish-goes-on'],
    run: atTheRightMoment(async (t) => {
      const volume = await t.volumes.shared();
      const first = await volume.publish();
      await first.write('kept');
      await t.given(Owner.unpublish);
      await abandonAndRetry(t, 'NodeUnpublishVolume', first.unpublishRequest);
      volume.publications.delete(first);
      if (volume.stagingPath) await abandonAndRetry(t, 'NodeUnstageVolume', await volume.unstageRequest());
      await volume.unstage();
      if (volume.publishContext)
        await abandonAndRetry(t, 'ControllerUnpublishVolume', await volume.detachRequest());
      await volume.detach();
      await volume.stage();
      const again = await volume.publish({ targetPath: first.path });
      await staysPublished(t, again, 'a while after an earlier teardown was cancelled and retried');
    }),
  }),
  scenario({
    id: 'csi/timeouts/abandoned-publish',
    title: 'A NodePublishVolume that is cancelled and then undone mounts nothing later',
    level: 'should',
    source: csiSpec('Timeouts', 492),
    impact: 'leak',
    consequence:
      'A pod that is deleted while its mount is slow leaves that mount, and its volume stays busy.',
    advice: 'Answer ABORTED to NodeUnpublishVolume while a publish for that path is under way.',
    about,
    needs: [dataPath],
    after: OVERLAPS,
    catches: ['cancelled-publish-mounts-later'],
    run: atTheRightMoment(async (t) => {
      const volume = await t.volumes.any();
      await t.given(Owner.unpublish);
      await volume.stage();
      const publication = volume.publishedBy(await volume.publishRequest());
      await abandon(t, 'NodePublishVolume', publication.request);
      // Its reply shows that the driver has read the call before it, so the undoing overtakes nothing.
      await t.csi.call('Probe', {});
      await t.given('csi/unpublish/not-published', () => t.eventually(() => publication.unpublish(false)));
      await keepsHolding(t, () =>
        publication.mustBeUnmounted('a while after a cancelled publish was undone'),
      );
    }),
  }),
];
