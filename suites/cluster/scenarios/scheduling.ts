import { fieldOf } from '../../../fakes/api-server/objects.js';
import { bytesOf } from '../../../fakes/sidecars/quantity.js';
import { check, notApplicable } from '../../../harness/model/outcomes.js';
import type { Cost } from '../../../harness/model/result.js';
import { allEnded } from '../../../harness/support/pool.js';
import { csiSpec, kubernetesDocs } from '../../../testbed/sources.js';
import { Claim } from '../claim.js';
import type { Fixture } from '../fixture.js';
import { forEachClass } from '../for-each.js';
import { storageClasses } from '../sources.js';
import { TestPod } from '../test-pod.js';

const WRONG_PLACE: Cost = {
  impact: 'misreport',
  consequence: 'A volume lies outside the zones that its class allows, or no pod can reach it.',
  advice: 'Make the volume in one of the requisite topologies, or refuse with RESOURCE_EXHAUSTED.',
};

const MOST_VOLUMES_TRIED = 32;

/** The driver's topology of its last node. */
function topologyOf(fixture: Fixture): { node: string; segments: [key: string, value: string][] } {
  const node = fixture.nodes.at(-1)!;
  const { Node } = fixture.objects;
  const keys = fixture.registrationOn(node)?.topologyKeys ?? [];
  fixture.need('topology', keys.length > 0, 'topology');
  return { node, segments: keys.map((key) => [key, Node.get(node)!.metadata.labels![key]!]) };
}

async function claimWithin(
  fixture: Fixture,
  segments: [string, string][],
  volumeBindingMode?: string,
): Promise<Claim> {
  const allowedTopologies = [
    { matchLabelExpressions: segments.map(([key, value]) => ({ key, values: [value] })) },
  ];
  const storageClassName = await fixture.classWith({
    allowedTopologies,
    ...(volumeBindingMode && { volumeBindingMode }),
  });
  return Claim.create(fixture, { storageClassName });
}

const affinityOf = ({ volume }: Claim): string =>
  `the affinity ${JSON.stringify(volume?.spec?.nodeAffinity?.required)}`;

/** Whether GetCapacity has answered, and for longer than our patience never with room for a claim. */
function reportsNoRoom({
  entries,
  context: { volumeBytes, timeoutMs, patienceMs = timeoutMs },
}: Fixture): boolean {
  const answers = entries.filter(({ action, isTrouble }) => action.startsWith('GetCapacity') && !isTrouble);
  const roomIn = (reply: unknown): number =>
    Number(fieldOf(reply, 'maximum_volume_size') ?? fieldOf(reply, 'available_capacity') ?? 0);
  return (
    performance.now() - (answers[0]?.at ?? Infinity) >= patienceMs &&
    answers.every(({ output }) => roomIn(output) < volumeBytes)
  );
}

/** As the scheduler counts: what is attached, and what a pod there has, such as a stuck one whose node was dead. */
function countVolumesOn({ objects }: Fixture, node: string): number {
  const attached = [...objects.VolumeAttachment.values()]
    .filter(({ spec }) => spec.nodeName === node)
    .map(({ spec }) => spec.source.persistentVolumeName);
  const used = [...objects.Pod.values()]
    .filter(({ spec }) => spec?.nodeName === node)
    .flatMap(({ metadata, spec }) =>
      (spec?.volumes ?? []).map(({ name, persistentVolumeClaim, ephemeral }) => {
        const claim = ephemeral ? `${metadata.name}-${name}` : persistentVolumeClaim?.claimName;
        return objects.PersistentVolumeClaim.get(`${metadata.namespace}/${claim}`)?.spec?.volumeName;
      }),
    );
  return new Set([...attached, ...used].filter(Boolean)).size;
}

export const schedulingScenarios = [
  forEachClass({
    id: 'cluster/topology/allowed',
    title: "A volume is made within its class's allowedTopologies, and a pod there uses it",
    source: storageClasses('Allowed topologies'),
    ...WRONG_PLACE,
    catches: ['volumes-are-in-another-zone'],
    async run(fixture) {
      const { node, segments } = topologyOf(fixture);
      const claim = await claimWithin(fixture, segments);
      const pod = await TestPod.create(fixture, { mounts: { data: claim }, node });
      await claim.bound();
      check(claim.nodes.includes(node), `a volume that ${node} can use`, affinityOf(claim));
      await (await pod.running()).write('/data/file');
    },
  }),
  forEachClass({
    id: 'cluster/topology/in-conflict',
    title: 'No volume is made elsewhere when a class allows only a topology that the driver lacks',
    source: csiSpec('CreateVolume'),
    ...WRONG_PLACE,
    about: 'A volume with no topology, or with the one that was asked for, is accepted.',
    catches: ['ignores-requisite-topology'],
    async run(fixture) {
      const { segments } = topologyOf(fixture);
      if (fixture.driver.sidecars.get('csi-provisioner')?.isOn('node-deployment'))
        throw notApplicable("a node's own provisioner never takes such a claim");
      const claim = await claimWithin(
        fixture,
        segments.map(([key]) => [key, 'nowhere']),
        'Immediate',
      );

      await fixture.until(
        `the claim ${claim.name} to be bound or refused`,
        () => claim.volume ?? fixture.findEvent(/^ProvisioningFailed/),
      );
      const affinity = claim.volume?.spec?.nodeAffinity;
      check(
        !affinity || JSON.stringify(affinity).includes('"nowhere"'),
        'no volume outside the allowed topology',
        `one with ${affinityOf(claim)}`,
      );
    },
  }),
  forEachClass({
    id: 'cluster/capacity/is-published',
    title: 'With storageCapacity, the scheduler is told of room for a claim',
    source: kubernetesDocs('Storage Capacity', 'concepts/storage/storage-capacity/'),
    impact: 'outage',
    consequence: 'Pods whose claims wait for their first consumer are never scheduled.',
    advice: "Answer GetCapacity with the free room for the class's parameters and the topology.",
    catches: ['reports-no-capacity'],
    async run(fixture) {
      fixture.need('storageCapacity in the CSIDriver', fixture.csiDriver?.storageCapacity, 'capacity');
      const { objects } = await fixture.cluster.watch('CSIStorageCapacity');
      const name = await fixture.classWith({ volumeBindingMode: 'WaitForFirstConsumer' });
      fixture.names.add('GetCapacity');
      const sizes = (): string[] =>
        [...objects.values()]
          .filter(({ storageClassName }) => storageClassName === name)
          .map((one) => one.maximumVolumeSize ?? one.capacity ?? '0');
      const expected = 'a CSIStorageCapacity with room for a claim';
      const isPublished = (): boolean => {
        check(!reportsNoRoom(fixture), expected, 'that GetCapacity reports less than one claim asks for');
        return sizes().some((size) => bytesOf(size) >= fixture.context.volumeBytes);
      };
      await fixture.until(expected, isPublished, {
        seen: () => sizes().join(', ') || 'none',
        calls: /^GetCapacity/,
      });
    },
  }),
  forEachClass({
    id: 'cluster/limits/are-real',
    title: 'A node takes as many volumes as its driver says, and no pod with one more is placed there',
    source: kubernetesDocs('Node-specific Volume Limits', 'concepts/storage/storage-limits/'),
    impact: 'outage',
    consequence: 'The scheduler places pods on a node that cannot attach their volumes.',
    advice: 'Report a max_volumes_per_node that the node can really take.',
    about: `It tries a limit of up to ${MOST_VOLUMES_TRIED}.`,
    phase: 'last',
    catches: ['attaches-less-than-its-limit'],
    async run(fixture) {
      const [node] = fixture.nodes as [string];

      const limit = fixture.registrationOn(node)?.allocatable?.count ?? 0;
      fixture.need('a limit of volumes', limit > 0, 'volumeLimits');
      if (limit > MOST_VOLUMES_TRIED)
        throw notApplicable(`the limit of ${limit} is more than the ${MOST_VOLUMES_TRIED} that are tried`);
      await fixture.context.ledger.awaitQuiet(fixture.context);
      const free = limit - countVolumesOn(fixture, node);
      const options = await fixture.nearItsPod();
      const [extra, ...claims] = await allEnded(
        Array.from({ length: free + 1 }, () => Claim.create(fixture, options)),
      );
      const pod = await TestPod.create(fixture, {
        mounts: Object.fromEntries(claims.map((claim, index) => [`volume-${index}`, claim])),
        node,
      });
      const isFull = (): unknown =>
        fixture.entries.find(
          ({ action, outcome }) => action.includes('Publish') && outcome?.startsWith('RESOURCE_EXHAUSTED'),
        );
      await fixture.poll(() => pod.container ?? isFull());
      check(pod.container ?? !isFull(), `${node} to take ${limit} volumes`, fixture.trouble);
      await pod.running();
      const second = await TestPod.create(fixture, { mounts: { data: extra! }, node });
      await fixture.until(`the pod ${second.name} to be held back`, () => second.isUnschedulable);
    },
  }),
];
