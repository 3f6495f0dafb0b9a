import type { ObjectOf } from '../../../fakes/api-server/kinds.js';
import { check, notAdvertised, notApplicable } from '../../../harness/model/outcomes.js';
import type { Cost } from '../../../harness/model/result.js';
import { allEnded } from '../../../harness/support/pool.js';
import { csiSpec } from '../../../testbed/sources.js';
import { Claim } from '../claim.js';
import { MOUNT_REFUSED, type Fixture } from '../fixture.js';
import { forEachClass } from '../for-each.js';
import { ALIAS } from '../ledger.js';
import { persistentVolumes, storageClasses } from '../sources.js';
import { filledVolume, mustFindData, restingVolume } from '../steps.js';
import { TestPod } from '../test-pod.js';
import { LOSES_DATA, needPersistence } from './volumes.js';

type Volume = ObjectOf<'PersistentVolume'>;

export const LEAKS_VOLUME: Cost = {
  impact: 'leak',
  consequence: 'The volumes of deleted claims stay in the backend, and go on costing.',
  advice: 'Delete the volume in DeleteVolume, and answer OK for one that is gone.',
};

/** The kernel shows these by their own names, whatever the file system. */
const VISIBLE_OPTIONS = ['noatime', 'nodiratime', 'noexec', 'nosuid', 'nodev', 'sync'];

export async function setReclaimPolicy(
  fixture: Fixture,
  { metadata }: Volume,
  policy: string,
): Promise<void> {
  await fixture.cluster.patch('PersistentVolume', metadata.name, {
    spec: { persistentVolumeReclaimPolicy: policy },
  });
}

export async function mustBeDeleted(fixture: Fixture, { metadata: { name } }: Volume): Promise<void> {
  const left = (): Volume | undefined => fixture.objects.PersistentVolume.get(name);
  await fixture.until(`the PersistentVolume ${name} to be deleted`, () => !left(), {
    seen: () => `that it is ${left()?.status?.phase}`,
    calls: /^(DeleteVolume|NodeUnstage|ControllerUnpublish)/,
  });
}

/** A PersistentVolume that an administrator writes for a volume that exists, and its claim. */
async function aliasOf(fixture: Fixture, { metadata, spec }: Volume): Promise<Claim> {
  const [name, claimName] = [fixture.newName(), fixture.newName()];
  const claimRef = { name: claimName, namespace: fixture.namespace };
  await fixture.create(
    {
      kind: 'PersistentVolume',
      metadata: { name, labels: { [ALIAS]: 'true' } },
      spec: { ...spec, claimRef, persistentVolumeReclaimPolicy: 'Retain' },
    },
    `for the volume of ${metadata.name}`,
  );
  return Claim.create(fixture, { volumeName: name }, claimName);
}

export const provisioningScenarios = [
  forEachClass({
    id: 'cluster/provisioning/deletes',
    title: 'The volume of a deleted claim is deleted, but only after its pod',
    source: persistentVolumes('Delete'),
    ...LEAKS_VOLUME,
    catches: ['never-deletes-volumes'],
    async run(fixture) {
      const { claim, pod, path, data } = await filledVolume(fixture);
      const volume = await claim.bound();
      await setReclaimPolicy(fixture, volume, 'Delete');
      await claim.delete();
      await pod.mustHave(path, data, 'its data while the pod runs');
      await pod.delete();
      await mustBeDeleted(fixture, volume);
    },
  }),
  forEachClass({
    id: 'cluster/provisioning/retains',
    title: 'A retained volume keeps its data for the next claim that is bound to it',
    source: persistentVolumes('Retain'),
    ...LOSES_DATA,
    consequence: 'A volume that was kept on purpose cannot be brought back.',
    advice: 'Find a volume by its ID and its context alone, whatever claim it is bound to.',
    catches: ['formats-at-each-publish'],
    async run(fixture) {
      needPersistence(fixture);
      const filled = await restingVolume(fixture);
      const volume = await filled.claim.bound();
      await setReclaimPolicy(fixture, volume, 'Retain');
      await filled.claim.delete();
      await fixture.until(
        'the volume to be Released',
        () => filled.claim.volume?.status?.phase === 'Released',
      );
      const name = fixture.newName();
      const claimRef = { name, uid: null, resourceVersion: null };
      await fixture.cluster.patch('PersistentVolume', volume.metadata.name, { spec: { claimRef } });
      await mustFindData(
        fixture,
        filled,
        await Claim.create(fixture, { volumeName: volume.metadata.name }, name),
      );
    },
  }),
  forEachClass({
    id: 'cluster/provisioning/two-names-for-one-volume',
    title: 'Two PersistentVolumes with one ID can be mounted on one node',
    source: persistentVolumes('Static'),
    ...LOSES_DATA,
    consequence: 'Claims in two namespaces cannot share one volume.',
    advice: 'Keep track of a volume by its ID and its paths, not by the name of its PersistentVolume.',
    about: 'It runs only where testdriver.yaml states multiplePVsSameID.',
    catches: ['formats-at-each-publish'],
    async run(fixture) {
      if (!fixture.stated('multiplePVsSameID'))
        throw notAdvertised('multiplePVsSameID, in a testdriver.yaml');
      const filled = await filledVolume(fixture);
      await (
        await mustFindData(fixture, filled, await aliasOf(fixture, await filled.claim.bound()))
      ).delete();
    },
  }),
  forEachClass({
    id: 'cluster/provisioning/side-by-side',
    title: 'Four claims that are made at once get four volumes, which one pod can mount',
    source: persistentVolumes('Dynamic'),
    impact: 'exposure',
    consequence: 'The replicas of a StatefulSet share storage, or some of them never start.',
    advice: 'Guard what concurrent calls share, and give each name a volume of its own.',
    catches: ['volumes-share-a-folder'],
    async run(fixture) {
      const options = await fixture.nearItsPod();
      const paths = ['a', 'b', 'c', 'd'];
      const claims = await allEnded(paths.map(() => Claim.create(fixture, options)));
      const pod = await TestPod.start(fixture, {
        mounts: Object.fromEntries(paths.map((path, index) => [path, claims[index]!])),
      });
      const written = [];
      for (const path of paths) written.push(await pod.write(`/${path}/file`));
      for (const [index, path] of paths.entries())
        await pod.mustHave(`/${path}/file`, written[index]!, 'its own data');
    },
  }),
  forEachClass({
    id: 'cluster/scale/many-pods',
    title: 'Many pods with a volume each start at once, keep their own data, and go again',
    source: persistentVolumes('Dynamic'),
    impact: 'outage',
    consequence: 'A large StatefulSet, or a node that is drained, leaves pods that never start or never end.',
    advice: 'Let calls for different volumes overlap, and guard what they share.',
    about: "`--pods` says how many. It takes no more than the driver's limit for one node.",
    catches: ['volumes-share-a-folder'],
    async run(fixture) {
      const limitOf = (node: string): number => fixture.registrationOn(node)?.allocatable?.count ?? Infinity;
      const length = Math.min(fixture.context.manyPods, ...fixture.nodes.map(limitOf));
      const create = async (): Promise<TestPod> =>
        TestPod.create(fixture, { mounts: { data: await Claim.create(fixture) } });
      const pods = await allEnded(Array.from({ length }, create));
      const written = [];
      for (const pod of pods) written.push(await (await pod.running()).write('/data/file'));
      for (const [index, pod] of pods.entries())
        await pod.mustHave('/data/file', written[index]!, 'its own data');
      for (const pod of pods) await pod.requestDeletion();
      for (const pod of pods) await pod.gone();
      return `${length} pods`;
    },
  }),
  forEachClass({
    id: 'cluster/provisioning/waits-for-the-first-pod',
    title: "With WaitForFirstConsumer, the volume is made where its pod's node can use it",
    source: storageClasses('Volume binding mode'),
    impact: 'outage',
    consequence: 'The pod is never scheduled, since its volume lies where its node cannot reach it.',
    advice: 'Make the volume in the first of the preferred topologies, and report that one.',
    catches: ['volumes-are-in-another-zone'],
    async run(fixture) {
      const options = await fixture.nearItsPod();
      for (const node of fixture.nodes) {
        const claim = await Claim.create(fixture, options);
        const pod = await TestPod.create(fixture, { mounts: { data: claim }, node });
        await claim.bound();
        check(
          claim.nodes.includes(node),
          `a volume that ${node} can use`,
          `the affinity ${JSON.stringify(claim.volume?.spec?.nodeAffinity)}`,
        );
        await (await pod.running()).write('/data/file');
      }
    },
  }),
  forEachClass({
    id: 'cluster/provisioning/mount-options',
    title: "A class's mount options are in force in the pod",
    source: csiSpec('CreateVolume'),
    level: 'should',
    impact: 'misreport',
    consequence: 'An option such as noexec, which an administrator has set for a reason, has no effect.',
    advice: 'Pass mount_flags on when mounting, or refuse them.',
    about: 'It adds noatime to the class. A driver may refuse that, unless testdriver.yaml lists it.',
    catches: ['drops-mount-options'],
    async run(fixture) {
      const mountOptions = [...new Set([...(fixture.storageClass.mountOptions ?? []), 'noatime'])];
      const claim = await Claim.create(fixture, {
        storageClassName: await fixture.classWith({ mountOptions }),
      });
      const pod = await TestPod.create(fixture, { mounts: { data: claim } });
      const isRefused = (): unknown => claim.refusal ?? fixture.findEvent(MOUNT_REFUSED);
      await fixture.poll(() => pod.container ?? isRefused());
      if (!pod.container && isRefused() && !fixture.context.stated?.mountOptions.includes('noatime'))
        throw notApplicable(`the driver refuses the option noatime: ${fixture.trouble}`);
      await pod.running();
      const { options = [] } = pod.container?.mounts().findLast(({ target }) => target === '/data') ?? {};
      const missing = mountOptions.filter(
        (option) => VISIBLE_OPTIONS.includes(option) && !options.includes(option),
      );
      check(
        missing.length === 0,
        `the mount at /data to have ${missing.join(', ')}`,
        [...new Set(options)].join(),
      );
    },
  }),
];
