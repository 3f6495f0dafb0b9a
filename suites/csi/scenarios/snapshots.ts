import { check, notApplicable, withCost } from '../../../harness/model/outcomes.js';
import { scenario } from '../../../harness/model/scenario.js';
import { csiSpec } from '../../../testbed/sources.js';
import type { CsiScenario } from '../context.js';
import { syncFolders } from '../fixtures/file-kinds.js';
import { dataTopic, Owner } from '../fixtures/owners.js';
import { advertises, dataPath, since } from '../needs.js';

/** The backend's clock is not ours. */
const CLOCK_SKEW_SECONDS = 24 * 3600;

const NO_BACKUP = {
  impact: 'outage',
  consequence: 'The volume of a running pod cannot be backed up, or its backup cannot be used.',
  advice: "Replay a copy's journal before you check or change it.",
} as const;

export const snapshotScenarios: CsiScenario[] = [
  scenario({
    id: 'csi/create-snapshot/describes-it',
    title: 'A snapshot names its source, and the time at which it was taken',
    source: csiSpec('CreateSnapshot', 2002),
    impact: 'misreport',
    consequence: 'A VolumeSnapshot shows a wrong time or source, and backup tools keep the wrong ones.',
    advice: "Give the source's ID, and the time of the cut.",
    needs: [advertises('CreateSnapshot')],
    catches: ['snapshot-names-wrong-source', 'snapshot-time-is-zero'],
    async run({ volumes, snapshots }) {
      const source = await volumes.any();
      const { sourceVolumeId, creationTime } = await snapshots.of(source);
      check(
        !sourceVolumeId || sourceVolumeId === source.id,
        `the source_volume_id ${source.id}`,
        sourceVolumeId,
      );
      const skew = creationTime ? Math.abs(Number(creationTime.seconds) - Date.now() / 1000) : 0;
      check(
        skew < CLOCK_SKEW_SECONDS,
        'a creation_time of today',
        `${creationTime?.seconds} seconds since 1970`,
      );
    },
  }),
  scenario({
    id: 'csi/create-snapshot/conflicting-source',
    title: 'An existing snapshot name with another source volume is ALREADY_EXISTS',
    source: csiSpec('CreateSnapshot', 2036),
    impact: 'spec-only',
    consequence: 'The source of a VolumeSnapshot cannot change.',
    advice: 'Answer ALREADY_EXISTS if the snapshot is of another volume.',
    group: 'accepts a request that conflicts with an earlier one',
    needs: [advertises('CreateSnapshot')],
    after: ['csi/create-snapshot/repeated'],
    catches: ['snapshot-ignores-source-conflict'],
    async run({ csi, volumes, snapshots }) {
      const [one, other] = [await volumes.any(), await volumes.any()];
      const request = snapshots.request(one);
      await snapshots.of(one, request);
      await csi.expect(
        'CreateSnapshot',
        { ...request, sourceVolumeId: other.id },
        ['ALREADY_EXISTS'],
        'for an existing name and another volume',
      );
    },
  }),
  scenario({
    id: 'csi/create-snapshot/repeated-without-source',
    title: 'A repeat still finds the snapshot after its volume was deleted',
    source: csiSpec('CreateSnapshot', 1899),
    impact: 'spec-only',
    consequence: 'Kubernetes keeps a claim until its snapshot is ready.',
    advice: 'Look for the snapshot before you look for its source.',
    needs: [since('1.2'), advertises('CreateSnapshot', 'DeleteVolume')],
    after: [Owner.delete, 'csi/create-snapshot/repeated', 'csi/delete-volume/with-snapshot'],
    catches: ['snapshot-repeat-needs-source'],
    async run(t) {
      const source = await t.volumes.to('use up');
      const request = t.snapshots.request(source);
      const { snapshotId } = await t.snapshots.of(source, request);
      await source.deleteBesideSnapshots();

      const { snapshot } = await t.csi.ok(
        'CreateSnapshot',
        request,
        'for a snapshot that exists, although its volume is gone',
      );
      check(snapshot?.snapshotId === snapshotId, `the snapshot ${snapshotId} again`, snapshot?.snapshotId);
    },
  }),
  ...(['mount', 'block'] as const).map((type) => {
    const topic = dataTopic(type);
    return scenario({
      id: `${topic}/snapshot-keeps-its-moment`,
      title: `A snapshot of a ${type} volume holds the data of the moment at which it was cut`,
      source: csiSpec('CreateSnapshot', 1899),
      impact: 'data-loss',
      consequence:
        'The snapshotter repeats its request, and the snapshot then holds later data than it says.',
      advice: 'Cut a snapshot before you first answer, and give the existing one to a repeat.',
      about:
        'The volume is written to as soon as CreateSnapshot returns, ready or not. The request is then repeated.',
      needs: [advertises('CreateSnapshot', 'CreateVolume'), dataPath],
      after: [Owner.snapshot],
      catches: [`snapshot-follows-${type === 'mount' ? 'files' : 'device'}`],
      async run(t) {
        const source = await t.volumes.shared(type);
        await source.fill('before');
        const request = t.snapshots.request(source);
        await t.csi.ok('CreateSnapshot', request);
        await source.fill('after');
        const { snapshotId } = await t.given('csi/create-snapshot/repeated', () => t.snapshots.make(request));
        const restored = await t.volumes.copyOf(source, snapshotId);
        const holds = (): Promise<void> => restored.mustHold('before', 'that was restored from the snapshot');
        await t.given(`${topic}/restore-holds-data`, () => t.given(`${topic}/restore-is-independent`, holds));
      },
    });
  }),
  scenario({
    id: 'csi/data/snapshot-while-in-use',
    title: 'A snapshot of a mounted volume holds what was synced, and its restored volume can be mounted',
    level: 'interop',
    source: csiSpec('CreateSnapshot', 1915),
    impact: 'data-loss',
    consequence: "Kubernetes takes snapshots while pods run, so a backup lacks the pod's latest data.",
    advice: "Make a synced write reach the backend, or flush the node's cache before you cut a snapshot.",
    about:
      'A driver may refuse with FAILED_PRECONDITION or INVALID_ARGUMENT, and any other refusal only warns. With --fs-type xfs, the copy has a journal to replay.',
    needs: [advertises('CreateSnapshot', 'CreateVolume'), dataPath],
    after: [Owner.snapshot],
    catches: ['snapshot-misses-mounted-writes', 'stage-needs-clean-journal'],
    async run(t) {
      await t.given(Owner.restore);
      const source = await t.volumes.shared('mount');
      const running = await source.publish();
      await running.write('synced');
      await syncFolders(t, running);
      const request = t.snapshots.request(source);
      const { code, message } = await t.csi
        .expect('CreateSnapshot', request, ['OK', 'FAILED_PRECONDITION', 'INVALID_ARGUMENT'])
        .catch(
          withCost(
            {
              ...NO_BACKUP,
              advice: 'Accept a source that is in use, or give the --snapshot-parameter that allows one.',
            },
            { warning: true },
          ),
        );
      if (code !== 'OK') throw notApplicable(`the driver takes no snapshot of a volume in use: ${message}`);
      const { snapshotId } = await t.given('csi/create-snapshot/repeated', () => t.snapshots.make(request));
      await source.release();
      const restored = await t.volumes
        .create(t.volumes.copyRequest(source, snapshotId), source.usage)
        .catch(withCost(NO_BACKUP));
      await restored.attach();
      await t.given('csi/data/restore-holds-data', async () => {
        const mounting = restored.stage({}).then(() => restored.publish({}));
        const publication = await mounting.catch(withCost(NO_BACKUP));
        await publication.mustHold('synced', 'whose snapshot was taken while it was in use');
      });
    },
  }),
];
