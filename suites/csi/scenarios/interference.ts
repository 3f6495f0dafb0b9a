// Volumes that get in each other's way. That would upset every scenario that runs beside another, so these come early.
import { check, Violation } from '../../../harness/model/outcomes.js';
import { scenario } from '../../../harness/model/scenario.js';
import { allEnded } from '../../../harness/support/pool.js';
import { csiSpec } from '../../../testbed/sources.js';
import type { CsiContext, CsiScenario } from '../context.js';
import type { AccessType } from '../fixtures/capability.js';
import { asKubernetes } from '../fixtures/kubernetes.js';
import { listVolumeIds } from '../fixtures/listing.js';
import { uniqueName } from '../fixtures/names.js';
import { Owner } from '../fixtures/owners.js';
import type { TestVolume } from '../fixtures/volume.js';
import { advertises, dataPath } from '../needs.js';

/** From then on, a scenario that fails beside another runs again alone. */
const noteInterference = (t: CsiContext, error: unknown): never => {
  if (error instanceof Violation) t.shared.learnt.volumesInterfere = true;
  throw error;
};

async function createAtOnce(t: CsiContext): Promise<void> {
  await t.volumes.defaults();
  const length = Math.max(2, Math.min(6, t.shared.room.available));
  const ids = (await allEnded(Array.from({ length }, () => t.volumes.create({})))).map(({ id }) => id);
  check(new Set(ids).size === ids.length, `${ids.length} different IDs`, ids.join(', '));
  if (!t.profile.serves('ListVolumes')) return;
  await t.given('csi/list-volumes/lists', () =>
    t.eventually(async () => {
      const listed = await listVolumeIds(t);
      const lost = ids.filter((id) => !listed.includes(id));
      check(lost.length === 0, 'all of them in ListVolumes', `no ${lost.join(', ')}`);
    }),
  );
}

async function writeToEach({ volumes }: CsiContext, type: AccessType): Promise<void> {
  const [one, other] = [await (await volumes.any(type)).publish(), await (await volumes.any(type)).publish()];
  await one.write('one');
  await other.mustHold('nothing', 'after a write to another volume');
  await other.write('other');
  await one.mustHold('one', 'after a write to another volume');
}

const manyAtOnce: CsiScenario = scenario({
  id: 'csi/create-volume/many-at-once',
  title: 'Volumes that are created at the same time get IDs of their own, and none is lost',
  source: csiSpec('CreateVolume', 1031),
  impact: 'exposure',
  consequence: 'Claims that are made together share a volume, or the driver forgets one of them.',
  advice: "Lock the driver's records while it makes an ID and stores it.",
  needs: [advertises('CreateVolume')],
  phase: 'alone',
  catches: ['concurrent-creates-share-an-id'],
  run: (t) => createAtOnce(t).catch((error: unknown) => noteInterference(t, error)),
});

const apart = (type: AccessType): CsiScenario =>
  scenario({
    id: Owner.apart(type),
    title: `What is written to one ${type} volume does not show in another`,
    source: csiSpec('CreateVolume', 1031),
    impact: 'exposure',
    consequence: 'Pods read and overwrite the data of other claims.',
    advice: 'Give each volume storage of its own, and mount it by its ID.',
    needs: [advertises('NodePublishVolume'), dataPath],
    after: [Owner.kept(type)],
    phase: 'first',
    catches: [`volumes-share-${type === 'mount' ? 'files' : 'device'}`],
    run: (t) => writeToEach(t, type).catch((error: unknown) => noteInterference(t, error)),
  });

/** The claims of a StatefulSet, of which one's name starts with the other's. */
async function deleteOneOfTwo(t: CsiContext): Promise<void> {
  await t.given(Owner.delete);
  const stem = uniqueName();
  const claim = async (ending: string): Promise<TestVolume> => {
    const { name, parameters } = await t.volumes.request();
    const key = 'csi.storage.k8s.io/pvc/name';
    const changes = {
      name: asKubernetes(t.settings) ? name : stem + ending,
      parameters: { ...parameters, ...(parameters?.[key] && { [key]: stem + ending }) },
    };
    return t.given(Owner.create, () => t.volumes.create(changes));
  };
  const [deleted, kept] = [await claim('-1'), await claim('-10')];
  const running = await kept.publish();
  await running.write('kept');
  await deleted.fill('deleted');
  await running.mustBeInPlace('after its neighbour was taken off the node');
  await running.mustHold('kept', 'after its neighbour was taken off the node');
  await kept.release();
  await deleted.delete();
  const when = 'after its neighbour was deleted';
  const publication = await kept.publish({}).catch((error: unknown) => {
    throw error instanceof Violation
      ? new Violation(`${error.expected} ${when}`, error.seen, error.details)
      : error;
  });
  await publication.mustHold('kept', when);
}

const neighbours: CsiScenario = scenario({
  id: 'csi/delete-volume/leaves-its-neighbour',
  title: 'Tearing down and deleting a volume does not harm another of the same class and namespace',
  source: csiSpec('DeleteVolume', 1272),
  impact: 'data-loss',
  consequence: 'Deleting one claim destroys the data of others, or takes it from under their pods.',
  advice: 'Match a volume by its whole name, and delete a parent folder only if it is empty.',
  about: 'For a class whose folders are named after claims, give its parameters and --extra-create-metadata.',
  needs: [advertises('DeleteVolume'), dataPath],
  after: [Owner.kept('mount'), Owner.apart('mount')],
  phase: 'alone',
  catches: ['delete-removes-shared-parent', 'delete-matches-prefix', 'unstage-matches-prefix'],
  run: (t) => deleteOneOfTwo(t).catch((error: unknown) => noteInterference(t, error)),
});

export const interferenceScenarios = [neighbours, manyAtOnce, apart('mount'), apart('block')];
