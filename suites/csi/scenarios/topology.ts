import { check, needsOption, notApplicable } from '../../../harness/model/outcomes.js';
import { scenario } from '../../../harness/model/scenario.js';
import { csiSpec } from '../../../testbed/sources.js';
import type { CsiContext, CsiScenario } from '../context.js';
import type { TestVolume } from '../fixtures/volume.js';
import { advertises } from '../needs.js';

const TOPOLOGIES = 'plugin VOLUME_ACCESSIBILITY_CONSTRAINTS';

type Segments = Record<string, string>;

/** Two topologies meet if they agree on every key that both have. */
const meet = (one: Segments, other: Segments): boolean =>
  Object.entries(one).every(([key, value]) => (other[key] ?? value) === value);

/** A volume that names no topology is accessible everywhere. */
const reaches = ({ info }: TestVolume, place: Segments): boolean =>
  info.accessibleTopology.length === 0 ||
  info.accessibleTopology.some(({ segments }) => meet(segments, place));

function mustReach(volume: TestVolume, places: Segments[]): void {
  const seen = JSON.stringify(volume.info.accessibleTopology.map(({ segments }) => segments));
  check(
    places.some((place) => reaches(volume, place)),
    `a volume that is accessible from ${places.map((place) => JSON.stringify(place)).join(' or ')}`,
    seen,
  );
}

/** The node's topology, and one with the same keys where nothing is. */
async function topologies(t: CsiContext): Promise<{ here: Segments; nowhere: Segments }> {
  await t.requireAnswers('NodeGetInfo');
  const here = t.profile.nodeTopology;
  if (!here) throw notApplicable('the node has no topology');
  return { here, nowhere: Object.fromEntries(Object.keys(here).map((key) => [key, 'kubeproof-nowhere'])) };
}

const wanting = (
  requisite: Segments[],
  preferred: Segments[] = [],
): { accessibilityRequirements: object } => ({
  accessibilityRequirements: {
    requisite: requisite.map((segments) => ({ segments })),
    preferred: preferred.map((segments) => ({ segments })),
  },
});

export const topologyScenarios: CsiScenario[] = [
  scenario({
    id: 'csi/topology/requisite',
    title: 'A volume is accessible from the one requisite topology',
    source: csiSpec('CreateVolume', 1096),
    impact: 'outage',
    consequence: 'The volume is made where its pod is not, and the pod stays Pending.',
    advice: 'Make the volume in a requisite topology.',
    needs: [advertises('CreateVolume', TOPOLOGIES)],
    catches: ['create-misplaces-volume'],
    async run(t) {
      const { here } = await topologies(t);
      // A driver may insist on a preferred topology too, which Kubernetes always gives.
      const alone = await t.volumes.createUnless(['INVALID_ARGUMENT'], wanting([here]));
      mustReach(alone ?? (await t.volumes.create(wanting([here], [here]))), [here]);
      const { otherTopology: other } = t.settings;
      if (other) mustReach(await t.volumes.create(wanting([other], [other])), [other]);
    },
  }),
  scenario({
    id: 'csi/topology/unreachable',
    title: 'A requisite topology without storage is refused, and no volume is made elsewhere',
    source: csiSpec('CreateVolume', 1166),
    impact: 'spec-only',
    consequence: 'The provisioner names only the topologies of nodes that have the driver.',
    advice: 'Answer RESOURCE_EXHAUSTED if no requisite topology has storage.',
    about: 'The code is RESOURCE_EXHAUSTED, or INVALID_ARGUMENT since the topology is made up.',
    needs: [advertises('CreateVolume', TOPOLOGIES)],
    catches: ['create-ignores-requisite'],
    async run(t) {
      const { nowhere } = await topologies(t);
      const volume = await t.volumes.createUnless(
        ['RESOURCE_EXHAUSTED', 'INVALID_ARGUMENT'],
        wanting([nowhere], [nowhere]),
      );
      if (volume) await t.given('csi/topology/requisite', async () => mustReach(volume, [nowhere]));
    },
  }),
  scenario({
    id: 'csi/topology/preferred-first',
    title: 'Of several requisite topologies, the preferred one is tried first',
    source: csiSpec('CreateVolume', 1154),
    impact: 'outage',
    consequence: 'The volume is not made on the node that the scheduler chose, and the pod may stay Pending.',
    advice: 'Try the preferred topologies in order, and then all requisite ones.',
    about: "This is how Kubernetes passes the selected node and a StorageClass's allowed topologies.",
    needs: [advertises('CreateVolume', TOPOLOGIES)],
    after: ['csi/topology/requisite'],
    catches: ['create-ignores-preferred', 'create-reads-first-requisite-only'],
    async run(t) {
      const { here, nowhere } = await topologies(t);
      const other = t.settings.otherTopology ?? nowhere;
      await t.volumes.shared();
      const request = await t.volumes.request(wanting([other, here], [here, other]));
      const [reply] = (
        await t.csi.expect(
          'CreateVolume',
          request,
          other === nowhere ? ['OK', 'INVALID_ARGUMENT'] : ['OK'],
          'for a requisite list that has this node second',
        )
      ).messages;
      if (!reply) throw needsOption('a second topology that the driver knows (--other-topology)');
      const volume = await t.volumes.adopt(request, reply);
      mustReach(volume, [here]);
    },
  }),
  scenario({
    id: 'csi/topology/optional',
    title: 'The accessibility requirements may be left out, or have only a preferred topology',
    level: 'should',
    source: csiSpec('CreateVolume', 870),
    impact: 'spec-only',
    consequence: 'The provisioner gives both lists to a driver with topologies.',
    advice: 'Choose a topology if the request names none.',
    needs: [advertises('CreateVolume', TOPOLOGIES)],
    catches: ['create-needs-requisite'],
    async run(t) {
      const { here } = await topologies(t);
      await t.volumes.create(wanting([], [here]));
      await t.volumes.create({ accessibilityRequirements: undefined });
    },
  }),
  scenario({
    id: 'csi/topology/conflict',
    title: 'An existing name with a topology that the volume is not accessible from is refused',
    source: csiSpec('CreateVolume', 1264),
    impact: 'spec-only',
    consequence: 'The provisioner changes the topology only after the driver has refused a volume.',
    advice: 'Answer ALREADY_EXISTS if the existing volume is elsewhere.',
    group: 'accepts a request that conflicts with an earlier one',
    needs: [advertises('CreateVolume', TOPOLOGIES)],
    after: ['csi/create-volume/repeated'],
    catches: ['create-ignores-topology-conflict'],
    async run(t) {
      const { here, nowhere } = await topologies(t);
      const other = t.settings.otherTopology ?? nowhere;
      const volume = await t.volumes.shared();
      await t.given('csi/topology/requisite', async () => mustReach(volume, [here]));
      if (reaches(volume, other)) throw notApplicable('the volume is accessible from there too');
      const codes =
        other === nowhere
          ? (['ALREADY_EXISTS', 'RESOURCE_EXHAUSTED', 'INVALID_ARGUMENT'] as const)
          : (['ALREADY_EXISTS'] as const);
      await t.given('csi/topology/unreachable', () =>
        t.csi.expect(
          'CreateVolume',
          { ...volume.request, ...wanting([other], [other]) },
          codes,
          'for an existing name and another topology',
        ),
      );
    },
  }),

  scenario({
    id: 'csi/topology/no-capacity',
    title: 'There is no capacity in a topology where CreateVolume finds no storage',
    source: csiSpec('GetCapacity', 1734),
    impact: 'misreport',
    consequence: 'The scheduler puts pods on nodes where their volumes cannot be made.',
    advice: 'Report the capacity of the topology that the request names.',
    needs: [advertises('GetCapacity', TOPOLOGIES, 'CreateVolume')],
    catches: ['capacity-ignores-topology'],
    async run(t) {
      const { nowhere } = await topologies(t);
      const request = await t.volumes.request(wanting([nowhere]));
      if ((await t.csi.call('CreateVolume', request)).code !== 'RESOURCE_EXHAUSTED')
        throw notApplicable('CreateVolume does not say that a made-up topology has no storage');
      const { volumeCapabilities, parameters } = request;
      const [reply] = (
        await t.csi.call('GetCapacity', {
          volumeCapabilities,
          parameters,
          accessibleTopology: { segments: nowhere },
        })
      ).messages;
      check(
        (reply?.availableCapacity ?? 0n) <= 0n,
        `no capacity in ${JSON.stringify(nowhere)}`,
        `${reply?.availableCapacity} bytes`,
      );
    },
  }),
];
