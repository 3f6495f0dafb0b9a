import { check, notApplicable } from '../../../harness/model/outcomes.js';
import { scenario } from '../../../harness/model/scenario.js';
import {
  VolumeHealthErrorType as Trouble,
  type VolumeHealth,
} from '../../../harness/protocol/generated/csi_pb.js';
import { csiSpec } from '../../../testbed/sources.js';
import type { CsiScenario } from '../context.js';
import { absentVolume, askAboutAbsent } from '../fixtures/absent.js';
import { listPages } from '../fixtures/listing.js';
import { advertises, dataPath } from '../needs.js';

const GETS = 'csi/volume-health/answers';

const troublesOf = (health?: VolumeHealth): string[] =>
  (health?.healthStatuses ?? []).map(({ status, reason }) => `${Trouble[status] ?? status} ${reason}`).sort();

function mustBeAbout(id: string, health: VolumeHealth | undefined): void {
  check(!health?.volumeId || health.volumeId === id, `the health of ${id}`, `that of ${health?.volumeId}`);
}

export const healthScenarios: CsiScenario[] = [
  scenario({
    id: GETS,
    title: 'ControllerGetVolumeHealth answers about the volume that it was asked about',
    source: csiSpec('ControllerGetVolumeHealth', '1.13'),
    impact: 'spec-only',
    consequence: 'Kubernetes 1.34 does not make this call.',
    advice: 'Give the health of the volume that the request names.',
    needs: [advertises('ControllerGetVolumeHealth')],
    catches: ['health-is-of-another-volume'],
    async run({ csi, volumes }) {
      const { id } = await volumes.any();
      mustBeAbout(id, (await csi.ok('ControllerGetVolumeHealth', { volumeId: id })).volumeHealth);
    },
  }),
  scenario({
    id: 'csi/volume-health/unknown-volume',
    title: 'A volume that does not exist is NOT_FOUND, or at least not healthy',
    source: csiSpec('ControllerGetVolumeHealth', '1.13'),
    impact: 'spec-only',
    consequence: 'Kubernetes 1.34 does not make this call.',
    advice: 'Answer NOT_FOUND if there is no such volume.',
    needs: [advertises('ControllerGetVolumeHealth')],
    catches: ['unknown-volume-is-healthy'],
    async run(t) {
      const { code, messages } = await askAboutAbsent(
        t,
        absentVolume,
        'ControllerGetVolumeHealth',
        ({ id }) => ({ volumeId: id }),
        ['NOT_FOUND', 'OK'],
      );
      const { volumeHealth } = (messages[0] ?? {}) as { volumeHealth?: VolumeHealth };
      check(
        code !== 'OK' || troublesOf(volumeHealth).length > 0,
        'NOT_FOUND or an adverse status for a volume that does not exist',
        'that it is healthy',
      );
    },
  }),

  scenario({
    id: 'csi/list-health/lists',
    title: 'ControllerListVolumeHealth lists a volume that is reported as unhealthy',
    source: csiSpec('ControllerListVolumeHealth', '1.13'),
    impact: 'spec-only',
    consequence: 'Kubernetes 1.34 does not make this call.',
    advice: 'List every volume that is not healthy.',
    needs: [advertises('ControllerListVolumeHealth', 'ControllerGetVolumeHealth')],
    phase: 'alone',
    catches: ['health-list-is-empty'],
    async run(t) {
      const { id } = await t.volumes.any();
      await t.eventually(async () => {
        const own = troublesOf(
          (await t.given(GETS, () => t.csi.ok('ControllerGetVolumeHealth', { volumeId: id }))).volumeHealth,
        );
        if (own.length === 0)
          throw notApplicable('the driver calls our volume healthy, so it need not list it');
        const entries = (await listPages(t, 'ControllerListVolumeHealth', {})).flatMap(
          (page) => page.entries,
        );
        check(
          entries.some(({ volumeId }) => volumeId === id),
          `${id} in the list, since it is ${own.join(', ')}`,
          'that it is missing',
        );
      });
    },
  }),

  scenario({
    id: 'csi/node-health/answers',
    title: 'NodeGetVolumeHealth answers, with and without its optional paths',
    source: csiSpec('NodeGetVolumeHealth', '1.13'),
    impact: 'spec-only',
    consequence: 'Kubernetes 1.34 does not make this call.',
    advice: 'Answer whichever of the optional paths are there.',
    needs: [advertises('NodeGetVolumeHealth')],
    catches: ['node-health-needs-a-path'],
    async run({ csi, volumes }) {
      const { volume, path } = await (await volumes.any()).publish();
      for (const paths of [{ volumePublishPath: path, stagingTargetPath: volume.stagingPath }, {}]) {
        mustBeAbout(
          volume.id,
          (await csi.ok('NodeGetVolumeHealth', { volumeId: volume.id, ...paths })).volumeHealth,
        );
      }
    },
  }),
  scenario({
    id: 'csi/node-health/sound-volume-is-accessible',
    title: 'A volume that can be written is not reported as INACCESSIBLE',
    source: csiSpec('NodeGetVolumeHealth', '1.13'),
    impact: 'spec-only',
    consequence: 'Kubernetes 1.34 does not make this call.',
    advice: 'Say INACCESSIBLE only of a volume that cannot be used.',
    needs: [advertises('NodeGetVolumeHealth'), dataPath],
    catches: ['node-health-calls-all-inaccessible'],
    async run(t) {
      const publication = await (await t.volumes.any()).publish();
      await publication.write('sound');
      const { id: volumeId, stagingPath: stagingTargetPath } = publication.volume;
      const { volumeHealth } = await t.given('csi/node-health/answers', () =>
        t.csi.ok('NodeGetVolumeHealth', {
          volumeId,
          volumePublishPath: publication.path,
          stagingTargetPath,
        }),
      );
      check(
        !volumeHealth?.healthStatuses.some(({ status }) => status === Trouble.INACCESSIBLE),
        'no INACCESSIBLE status',
        troublesOf(volumeHealth).join(', '),
      );
    },
  }),

  scenario({
    id: 'csi/storage-health/answers',
    title: 'NodeGetStorageHealth answers',
    source: csiSpec('NodeGetStorageHealth', '1.13'),
    impact: 'spec-only',
    consequence: 'Kubernetes 1.34 does not make this call.',
    advice: 'Answer the call, or stop advertising GET_STORAGE_HEALTH.',
    needs: [advertises('NodeGetStorageHealth')],
    catches: ['storage-health-fails'],
    async run({ csi }) {
      await csi.ok('NodeGetStorageHealth', {});
    },
  }),
];
