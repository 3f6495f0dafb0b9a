// Clones, and volumes that are restored from a snapshot.
import { check, notAdvertised, notApplicable } from '../../../harness/model/outcomes.js';
import type { Cost, Source } from '../../../harness/model/result.js';
import type { Scenario } from '../../../harness/model/scenario.js';
import { ControllerCapability } from '../../../harness/protocol/csi.js';
import { allEnded } from '../../../harness/support/pool.js';
import { cloning } from '../../../testbed/sources.js';
import { lagMs, listsSnapshot } from '../backend.js';
import { Claim, type ClaimOptions } from '../claim.js';
import type { Context } from '../context.js';
import type { Fixture } from '../fixture.js';
import { forEachClass } from '../for-each.js';
import { needSnapshots, Snapshot } from '../snapshot.js';
import { snapshots } from '../sources.js';
import { blockOptions, filledVolume, mustFindData, restingVolume } from '../steps.js';
import { TestPod } from '../test-pod.js';
import { hasOwnSize, mustHaveGrown } from './expansion.js';

const WRONG_COPY: Cost = {
  impact: 'data-loss',
  consequence: "A backup or a copy lacks its source's data, which shows only when it is needed.",
  advice: "Copy all of the source's data before you answer, into storage of the copy's own.",
};

interface CopyKind {
  area: string;
  /** Such as `clone`. */
  copy: string;
  source: Source;
  need(fixture: Fixture): void;
  sourceFor(fixture: Fixture, claim: Claim): Promise<ClaimOptions>;
}

const restoring = snapshots('Provisioning Volumes from Snapshots');

const COPY_KINDS: CopyKind[] = [
  {
    area: 'clone',
    copy: 'clone',
    source: cloning,
    need: (fixture) =>
      fixture.need(
        'CLONE_VOLUME',
        fixture.driver.controller?.includes(ControllerCapability.CLONE_VOLUME),
        'pvcDataSource',
      ),
    sourceFor: async (_, { name, bytes }) => ({ bytes, dataSource: { kind: 'PersistentVolumeClaim', name } }),
  },
  {
    area: 'snapshot',
    copy: 'restored volume',
    source: restoring,
    need: needSnapshots,
    sourceFor: async (fixture, claim) => (await Snapshot.take(fixture, claim)).asSource,
  },
];

const onPodsNode = async (fixture: Fixture): Promise<ClaimOptions> =>
  fixture.nodes.length > 1 ? fixture.nearItsPod() : {};

function scenariosFor({ area, copy, source, need, sourceFor }: CopyKind): Scenario<Context>[] {
  const common = { source, ...WRONG_COPY, catches: ['copies-are-empty'] };
  return [
    ...[false, true].map((block) =>
      forEachClass({
        id: `cluster/${area}/has-the-${block ? 'blocks' : 'files'}`,
        title: `A ${copy} has the ${block ? 'blocks' : 'files'} of its source`,
        ...common,
        async run(fixture) {
          need(fixture);
          const options = { ...(await onPodsNode(fixture)), ...(block && (await blockOptions(fixture))) };
          const filled = await restingVolume(fixture, options);
          await mustFindData(
            fixture,
            filled,
            await Claim.create(fixture, {
              ...options,
              ...(await sourceFor(fixture, filled.claim)),
              trying: undefined,
            }),
          );
        },
      }),
    ),
    forEachClass({
      id: `cluster/${area}/beside-its-source`,
      title: `Two ${copy}s that are made at once can be mounted beside their source, and all three are independent`,
      ...common,
      catches: ['copies-are-their-source'],
      async run(fixture) {
        need(fixture);
        const options = await onPodsNode(fixture);
        const { claim, pod, data } = await restingVolume(fixture, options);
        const from = { ...options, ...(await sourceFor(fixture, claim)) };
        const [a, b] = await allEnded([Claim.create(fixture, from), Claim.create(fixture, from)]);
        const all = await TestPod.start(fixture, {
          mounts: { data: claim, a: a!, b: b! },
          node: pod.node.name,
        });
        await all.mustHave('/a/file', data, "the source's data");
        await all.write('/a/file');
        await all.mustHave('/data/file', data, `its own data after a write to its ${copy}`);
        await all.write('/data/file');
        await all.mustHave('/b/file', data, 'the old data after writes to the other two');
      },
    }),
    forEachClass({
      id: `cluster/${area}/larger`,
      title: `A ${copy} that is larger than its source has the data, and the larger size`,
      ...common,
      impact: 'misreport',
      consequence: 'The claim shows room that the file system does not have.',
      advice: "Grow the copy's file system when it is first staged, or refuse the size with OUT_OF_RANGE.",
      catches: ['copies-keep-their-size'],
      async run(fixture) {
        need(fixture);
        if (fixture.stated('FSResizeFromSourceNotSupported'))
          throw notAdvertised('larger copies, by testdriver.yaml');
        const options = await onPodsNode(fixture);
        const filled = await filledVolume(fixture, options);
        const before = await filled.pod.bytesAt('/data');
        const isSized = hasOwnSize(before, filled.claim);
        await filled.pod.delete();
        await filled.claim.released();
        const from = await sourceFor(fixture, filled.claim);
        const trying = { what: 'larger copies', capability: '' };
        const pod = await mustFindData(
          fixture,
          filled,
          await Claim.create(fixture, { ...options, ...from, bytes: 2 * from.bytes!, trying }),
        );
        if (isSized) await mustHaveGrown(pod, before);
      },
    }),
  ];
}

export const copyScenarios = [
  ...COPY_KINDS.flatMap(scenariosFor),
  forEachClass({
    id: 'cluster/snapshot/keeps-its-moment',
    title: 'A snapshot has none of the writes that came after it',
    source: restoring,
    ...WRONG_COPY,
    catches: ['copies-are-their-source'],
    async run(fixture) {
      needSnapshots(fixture);
      const options = await onPodsNode(fixture);
      const filled = await restingVolume(fixture, options);
      const snapshot = await Snapshot.take(fixture, filled.claim);
      await (await TestPod.start(fixture, { mounts: { data: filled.claim } })).write(filled.path);
      await mustFindData(fixture, filled, await Claim.create(fixture, { ...options, ...snapshot.asSource }));
    },
  }),
  forEachClass({
    id: 'cluster/snapshot/outlives-its-source',
    title: "A snapshot can be restored after its source's claim was deleted",
    source: restoring,
    ...WRONG_COPY,
    advice: 'Keep the snapshots of a deleted volume, or refuse to delete a volume that has some.',
    catches: ['copies-are-empty'],
    async run(fixture) {
      needSnapshots(fixture);
      const options = await onPodsNode(fixture);
      const filled = await restingVolume(fixture, options);
      const { claim } = filled;
      const snapshot = await Snapshot.take(fixture, claim);
      if (claim.volume?.spec?.persistentVolumeReclaimPolicy !== 'Delete')
        throw notApplicable('the class retains its volumes');
      await claim.delete();

      await fixture.until(
        'the source to be deleted, or that to be refused',
        () => !claim.volume || fixture.findEvent(/^VolumeFailedDelete.*rpc error/s),
      );
      await mustFindData(fixture, filled, await Claim.create(fixture, { ...options, ...snapshot.asSource }));
    },
  }),
  forEachClass({
    id: 'cluster/snapshot/is-deleted',
    title: 'With the policy Delete, a snapshot goes with its object',
    source: snapshots('Delete'),
    impact: 'leak',
    consequence: 'Deleted snapshots stay in the backend, with their data, and go on costing.',
    advice: 'Delete the snapshot in DeleteSnapshot, and answer OK for one that is gone.',
    catches: ['keeps-deleted-snapshots'],
    async run(fixture) {
      needSnapshots(fixture);
      const { context, driver } = fixture;
      const snapshot = await Snapshot.take(fixture, (await restingVolume(fixture)).claim);
      const { metadata, status } = snapshot.content;
      await snapshot.delete();
      await fixture.until(
        `the content ${metadata.name} to be deleted`,
        () => !context.ledger.contents.has(metadata.name),
      );
      const isGone = await fixture.poll(
        async () => !(await listsSnapshot(context, driver, status!.snapshotHandle!)),
        lagMs(context),
      );
      check(isGone, `ListSnapshots to lack ${status!.snapshotHandle}`, 'that it is listed');
    },
  }),
  forEachClass({
    id: 'cluster/snapshot/is-retained',
    title: 'With the policy Retain, a snapshot can be imported and restored after its object was deleted',
    source: snapshots('Pre-provisioned'),
    ...WRONG_COPY,
    advice: 'Find a snapshot by its ID alone, in ListSnapshots and in CreateVolume.',
    catches: ['copies-are-empty'],
    async run(fixture) {
      needSnapshots(fixture);
      const options = await onPodsNode(fixture);
      const filled = await restingVolume(fixture, options);
      const taken = await Snapshot.take(fixture, filled.claim, 'Retain');
      await taken.delete();
      const imported = await taken.import();
      await mustFindData(fixture, filled, await Claim.create(fixture, { ...options, ...imported.asSource }));
    },
  }),
];
