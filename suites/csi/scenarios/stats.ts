import { check } from '../../../harness/model/outcomes.js';
import type { Response } from '../../../harness/protocol/csi.js';
import { VolumeUsage_Unit as Unit } from '../../../harness/protocol/generated/csi_pb.js';
import type { CsiContext } from '../context.js';
import type { Publication } from '../fixtures/publication.js';
import { dataPath, section, type CsiScenario } from '../scenario.js';

const REPORTS = 'csi/stats/reports';

async function statsOf(t: CsiContext, publication: Publication): Promise<Response<'NodeGetVolumeStats'>> {
  if (!t.node.blindness) await publication.requireInPlace();
  return t.given(REPORTS, () => t.csi.ok('NodeGetVolumeStats', publication.statsRequest));
}

async function refusesPath(t: CsiContext, volumePath: string, when: string): Promise<void> {
  const publication = await (await t.volumes.any()).publish();
  await statsOf(t, publication);
  await t.csi.expect('NodeGetVolumeStats', { ...publication.statsRequest, volumePath }, ['NOT_FOUND'], when);
}

export const statsScenarios: CsiScenario[] = section('NodeGetVolumeStats', [
  {
    id: REPORTS,
    title: 'NodeGetVolumeStats answers for a published volume, with figures that fit together',
    alone: true,
    catches: ['stats-fail', 'stats-use-more-than-total'],
    async run(t) {
      for (const { unit, total, used, available } of (
        await statsOf(t, await (await t.volumes.any()).publish())
      ).usage) {
        check(
          used <= total && available <= total,
          `no more ${Unit[unit]} used or available than the total of ${total}`,
          `${used} used and ${available} available`,
        );
      }
    },
  },
  {
    id: 'csi/stats/total-is-real',
    title: "The total of bytes is that of the file system, or the volume's size",
    needs: ['node GET_VOLUME_STATS', dataPath],
    catches: ['stats-count-blocks-as-bytes'],
    async run(t) {
      const publication = await (await t.volumes.any('mount')).publish();
      const total = (await statsOf(t, publication)).usage.find(({ unit }) => unit === Unit.BYTES)?.total;
      if (total === undefined) return 'it reports no bytes';
      const { size } = publication.volume;
      const sizes = [await t.node.capacity(publication.path, false), size];
      const fits = size === 0n || sizes.some((real) => total * 2n >= real && total <= real * 2n);
      check(fits, `a total near ${sizes.join(' or ')} bytes`, String(total));
      return undefined;
    },
  },
  {
    id: 'csi/stats/block-volume',
    title: "For a block volume, the total of bytes is the device's size",
    needs: ['node GET_VOLUME_STATS', dataPath],
    catches: ['stats-measure-the-device-node'],
    async run(t) {
      await t.after(REPORTS);
      const publication = await (await t.volumes.any('block')).publish();
      await publication.mustHaveSize(0n, '');
      const { usage } = await t.csi.ok('NodeGetVolumeStats', publication.statsRequest, 'for a block volume');
      const real = await t.node.capacity(publication.path, true);
      const total = usage.find(({ unit }) => unit === Unit.BYTES)?.total ?? real;
      check(total === real || total === publication.volume.size, `a total of ${real} bytes`, String(total));
    },
  },
  {
    id: 'csi/stats/at-staging-path',
    title: 'NodeGetVolumeStats answers for the path where a mount volume is staged too',
    needs: ['NodeStageVolume'],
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
  },
  {
    id: 'csi/stats/absent-path',
    title: 'Statistics for a path that does not exist are NOT_FOUND',
    catches: ['stats-ignores-path'],
    run: async (t) => refusesPath(t, await t.node.target(), 'for a path that does not exist'),
  },
  {
    id: 'csi/stats/wrong-path',
    title: 'Statistics for a folder where the volume is not are NOT_FOUND',
    catches: ['stats-measure-any-folder'],
    run: (t) =>
      t.unlessFailed('csi/stats/absent-path', async () =>
        refusesPath(t, await t.node.stagingFolder(), 'for a folder where the volume is not'),
      ),
  },
  {
    id: 'csi/stats/has-condition',
    title: 'With VOLUME_CONDITION, the reply has a condition',
    needs: ['node VOLUME_CONDITION'],
    catches: ['node-omits-condition'],
    async run(t) {
      check(
        (await statsOf(t, await (await t.volumes.any()).publish())).volumeCondition,
        'a volume_condition',
        'none',
      );
    },
  },
  {
    id: 'csi/stats/sound-volume-is-normal',
    title: 'A volume that was just published and takes data is not called abnormal',
    needs: ['node VOLUME_CONDITION', dataPath],
    catches: ['node-calls-all-abnormal'],
    async run(t) {
      const publication = await (await t.volumes.any()).publish();
      await publication.write('sound');
      const { volumeCondition } = await statsOf(t, publication);
      check(!volumeCondition?.abnormal, 'a normal condition', `abnormal (${volumeCondition?.message})`);
    },
  },
]);
