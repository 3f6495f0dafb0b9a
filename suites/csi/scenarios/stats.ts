import { check, notApplicable, Violation } from '../../../harness/model/outcomes.js';
import { scenario } from '../../../harness/model/scenario.js';
import type { Response } from '../../../harness/protocol/csi.js';
import { VolumeUsage_Unit as Unit } from '../../../harness/protocol/generated/csi_pb.js';
import { csiDocs, csiSpec, volumeMetrics } from '../../../testbed/sources.js';
import type { CsiContext, CsiScenario } from '../context.js';
import type { Publication } from '../fixtures/volume.js';
import { advertises, dataPath } from '../needs.js';

const REPORTS = 'csi/stats/reports';

async function statsOf(t: CsiContext, publication: Publication): Promise<Response<'NodeGetVolumeStats'>> {
  if (!t.node.whyMountsAreHidden) await publication.requireInPlace();
  return t.given(REPORTS, () => t.csi.ok('NodeGetVolumeStats', publication.statsRequest));
}

async function refusesPath(t: CsiContext, volumePath: string, when: string): Promise<void> {
  const publication = await (await t.volumes.any()).publish();
  await statsOf(t, publication);
  await t.csi.expect('NodeGetVolumeStats', { ...publication.statsRequest, volumePath }, ['NOT_FOUND'], when);
}

export const statsScenarios: CsiScenario[] = [
  scenario({
    id: REPORTS,
    title: 'NodeGetVolumeStats answers for a published volume, with figures that fit together',
    source: csiSpec('NodeGetVolumeStats', 2621),
    impact: 'misreport',
    consequence: 'The claim has no usage metrics, so nobody is warned before it is full.',
    advice: 'Answer with the figures of the file system at volume_path.',
    needs: [advertises('NodeGetVolumeStats')],
    catches: ['stats-fail', 'stats-use-more-than-total'],
    async run(t) {
      // A thin volume may have more available than its total. The specification does not relate the figures at all.
      for (const { unit, total, used } of (await statsOf(t, await (await t.volumes.any()).publish())).usage)
        if (used > total)
          throw new Violation(`no more ${Unit[unit]} used than the total of ${total}`, `${used} used`, {
            warning: true,
          });
    },
  }),
  scenario({
    id: 'csi/stats/total-is-real',
    title: "The total of bytes is that of the file system, or the volume's size",
    level: 'interop',
    source: volumeMetrics,
    impact: 'misreport',
    consequence: 'The metrics of the claim show a wrong capacity.',
    advice: 'Multiply the count of blocks by their size.',
    needs: [advertises('NodeGetVolumeStats', 'node GET_VOLUME_STATS'), dataPath],
    catches: ['stats-count-blocks-as-bytes'],
    async run(t) {
      const publication = await (await t.volumes.any('mount')).publish();
      const total = (await statsOf(t, publication)).usage.find(({ unit }) => unit === Unit.BYTES)?.total;
      if (total === undefined) throw notApplicable('it reports no bytes');
      const { size } = publication.volume;
      const sizes = [await t.node.capacity(publication.path, false), size];
      const fits = size === 0n || sizes.some((real) => total * 2n >= real && total <= real * 2n);
      check(fits, `a total near ${sizes.join(' or ')} bytes`, total);
    },
  }),
  scenario({
    id: 'csi/stats/block-volume',
    title: "For a block volume, the total of bytes is the device's size",
    level: 'interop',
    source: volumeMetrics,
    impact: 'misreport',
    consequence: 'The metrics of a block claim show a wrong capacity, or none.',
    advice: 'Report the size of the device, and not that of the file system which holds the device file.',
    needs: [advertises('NodeGetVolumeStats', 'node GET_VOLUME_STATS'), dataPath],
    after: [REPORTS],
    catches: ['stats-measure-the-device-node'],
    async run(t) {
      const publication = await (await t.volumes.any('block')).publish();
      await publication.mustHaveSize(0n, '');
      const { usage } = await t.csi.ok('NodeGetVolumeStats', publication.statsRequest, 'for a block volume');
      const real = await t.node.capacity(publication.path, true);
      const total = usage.find(({ unit }) => unit === Unit.BYTES)?.total ?? real;
      check(total === real || total === publication.volume.size, `a total of ${real} bytes`, total);
    },
  }),
  scenario({
    id: 'csi/stats/at-staging-path',
    title: 'NodeGetVolumeStats answers for the path where a mount volume is staged too',
    source: csiSpec('NodeGetVolumeStats', 2636),
    impact: 'spec-only',
    consequence: "The kubelet asks only about a pod's path.",
    advice: 'Answer for the staging path too.',
    needs: [advertises('NodeGetVolumeStats', 'NodeStageVolume')],
    catches: ['stats-need-publication'],
    async run(t) {
      const publication = await (await t.volumes.any('mount')).publish();
      await statsOf(t, publication);
      await t.csi.ok(
        'NodeGetVolumeStats',
        { ...publication.statsRequest, volumePath: publication.volume.stagingPath },
        'for the staging path',
      );
    },
  }),
  scenario({
    id: 'csi/stats/absent-path',
    title: 'Statistics for a path that does not exist are NOT_FOUND',
    source: csiSpec('NodeGetVolumeStats', 2715),
    impact: 'spec-only',
    consequence: 'The kubelet asks only about a path where it has published the volume.',
    advice: 'Answer NOT_FOUND unless the volume is mounted at volume_path.',
    group: 'gives statistics for a path without the volume',
    needs: [advertises('NodeGetVolumeStats')],
    catches: ['stats-ignores-path'],
    run: async (t) => refusesPath(t, await t.node.target(), 'for a path that does not exist'),
  }),
  scenario({
    id: 'csi/stats/wrong-path',
    title: 'Statistics for a folder where the volume is not are NOT_FOUND',
    source: csiSpec('NodeGetVolumeStats', 2715),
    impact: 'spec-only',
    consequence: 'The kubelet asks only about a path where it has published the volume.',
    advice: 'Answer NOT_FOUND unless the volume is mounted at volume_path.',
    group: 'gives statistics for a path without the volume',
    needs: [advertises('NodeGetVolumeStats')],
    catches: ['stats-measure-any-folder'],
    run: (t) =>
      t.given('csi/stats/absent-path', async () =>
        refusesPath(t, await t.node.stagingFolder(), 'for a folder where the volume is not'),
      ),
  }),
  scenario({
    id: 'csi/stats/has-condition',
    title: 'With VOLUME_CONDITION, the reply has a condition',
    source: csiSpec('NodeGetVolumeStats', 2664),
    impact: 'misreport',
    consequence: 'The kubelet never learns that a volume is unhealthy.',
    advice: 'Give a volume_condition, or stop advertising VOLUME_CONDITION.',
    group: 'omits the volume condition that it advertises',
    needs: [advertises('NodeGetVolumeStats', 'node VOLUME_CONDITION')],
    catches: ['node-omits-condition'],
    async run(t) {
      check(
        (await statsOf(t, await (await t.volumes.any()).publish())).volumeCondition,
        'a volume_condition',
        'none',
      );
    },
  }),
  scenario({
    id: 'csi/stats/sound-volume-is-normal',
    title: 'A volume that was just published and can be written is not reported as abnormal',
    level: 'interop',
    source: csiDocs('Volume health monitoring', 'volume-health-monitor'),
    impact: 'misreport',
    consequence: 'Each pod gets warnings that its healthy volume is abnormal.',
    advice: 'Call a volume abnormal only if something is wrong with it.',
    needs: [advertises('NodeGetVolumeStats', 'node VOLUME_CONDITION'), dataPath],
    catches: ['node-calls-all-abnormal'],
    async run(t) {
      const publication = await (await t.volumes.any()).publish();
      await publication.write('sound');
      const { volumeCondition } = await statsOf(t, publication);
      check(!volumeCondition?.abnormal, 'a normal condition', `abnormal (${volumeCondition?.message})`);
    },
  }),
];
