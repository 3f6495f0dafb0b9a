// Volumes that get in each other's way. That would upset every scenario that runs beside another, so these come early.
import { check, Violation } from '../../../harness/model/outcomes.js';
import { allEnded } from '../../../harness/support/pool.js';
import type { AccessType } from '../fixtures/capability.js';
import { listVolumeIds } from '../fixtures/listing.js';
import { Owner } from '../fixtures/owners.js';
import { dataPath, section, type CsiScenario, type Rule } from '../scenario.js';

const manyAtOnce: Rule = {
  id: 'csi/create-volume/many-at-once',
  title: 'Volumes that are created at the same time get IDs of their own, and none is lost',
  catches: ['concurrent-creates-share-an-id'],
  async run(t) {
    await t.volumes.defaults();
    const ids = (await allEnded(Array.from({ length: 6 }, () => t.volumes.create({})))).map(({ id }) => id);
    check(new Set(ids).size === ids.length, `${ids.length} different IDs`, ids.join(', '));
    if (!t.profile.serves('ListVolumes')) return;
    await t.unlessFailed('csi/list-volumes/lists', () =>
      t.eventually(async () => {
        const listed = await listVolumeIds(t);
        const lost = ids.filter((id) => !listed.includes(id));
        check(lost.length === 0, 'all of them in ListVolumes', `no ${lost.join(', ')}`);
      }),
    );
  },
};

const apart = (type: AccessType): Rule => ({
  id: Owner.apart(type),
  title: `What is written to one ${type} volume does not show in another`,
  needs: [dataPath],
  catches: [`volumes-share-${type === 'mount' ? 'files' : 'device'}`],
  async run({ volumes }) {
    const [one, other] = [
      await (await volumes.any(type)).publish(),
      await (await volumes.any(type)).publish(),
    ];
    await one.write('one');
    await other.mustHold('nothing', 'after a write to another volume');
    await other.write('other');
    await one.mustHold('one', 'after a write to another volume');
  },
});

export const interferenceScenarios: CsiScenario[] = [
  ...section('CreateVolume', [manyAtOnce]),
  ...section('NodePublishVolume', [apart('mount'), apart('block')]),
].map((scenario) => ({
  ...scenario,
  alone: true,
  async run(t) {
    try {
      return await scenario.run(t);
    } catch (error) {
      if (error instanceof Violation) t.shared.learnt.volumesInterfere = true;
      throw error;
    }
  },
}));
