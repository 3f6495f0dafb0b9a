// Volumes that a pod describes itself. The kubelet only publishes and unpublishes them.
import { check, needsOption, notApplicable, Violation } from '../../../harness/model/outcomes.js';
import { scenario, type Need } from '../../../harness/model/scenario.js';
import { csiDocs } from '../../../testbed/sources.js';
import type { CsiContext, CsiScenario } from '../context.js';
import { hasInlineVolumes } from '../fixtures/kubernetes.js';
import { Owner } from '../fixtures/owners.js';
import type { Publication } from '../fixtures/volume.js';
import { dataPath, launched } from '../needs.js';

const UNPUBLISHES = 'csi/inline/unpublishes';
const source = csiDocs('Ephemeral local volumes', 'ephemeral-local-volumes');

const inlineVolumes: Need<CsiContext> = ({ settings }) =>
  hasInlineVolumes(settings) ? undefined : notApplicable('no --csi-driver with the mode Ephemeral is given');

async function published(t: CsiContext, changes?: { readonly: true }): Promise<Publication> {
  const publication = await t.volumes
    .inline()
    .publish(changes)
    .catch((error: unknown) => {
      const isAboutAttributes =
        error instanceof Violation && error.seen.startsWith('INVALID_ARGUMENT') && !t.settings.volumeContext;
      throw isAboutAttributes
        ? needsOption(`the attributes of an inline volume (--volume-context): ${error.seen}`)
        : error;
    });
  await t.given(Owner.inline, () => publication.mustBeInPlace());
  return publication;
}

export const inlineScenarios: CsiScenario[] = [
  scenario({
    id: Owner.inline,
    title: 'NodePublishVolume alone makes and mounts an inline volume',
    level: 'interop',
    source,
    impact: 'outage',
    consequence: 'A pod with an inline volume never starts, or starts with an empty folder of the node.',
    advice: 'Make and mount the volume in NodePublishVolume, from the attributes in its context.',
    needs: [inlineVolumes, dataPath],
    phase: 'first',
    basic: true,
    catches: ['inline-needs-known-volume'],
    async run(t) {
      await published(t);
    },
  }),
  scenario({
    id: UNPUBLISHES,
    title: 'NodeUnpublishVolume unmounts an inline volume',
    level: 'interop',
    source,
    impact: 'outage',
    consequence: 'A pod with an inline volume stays Terminating.',
    advice: 'Unmount the target, and then delete the volume.',
    needs: [inlineVolumes, dataPath],
    catches: ['inline-stays-mounted'],
    run: async (t) => (await published(t)).tearDown('after NodeUnpublishVolume'),
  }),
  scenario({
    id: 'csi/inline/publish-repeated',
    title: 'Publishing an inline volume again succeeds, adds no mount and leaves its data',
    level: 'interop',
    source,
    impact: 'data-loss',
    consequence:
      "A kubelet that restarts or republishes empties a running pod's volume, or cannot set it up.",
    advice: 'Answer OK and change nothing if the volume is mounted at the target already.',
    needs: [inlineVolumes, dataPath],
    catches: ['inline-is-made-anew'],
    async run(t) {
      const publication = await published(t);
      const count = async (): Promise<number> => (await t.node.mountsAt(publication.path)).length;
      const [before, { isReadOnly }] = [await count(), publication.volume];
      if (!isReadOnly) await t.data.write(publication, 'first');
      await t.csi.ok('NodePublishVolume', publication.request, 'when it is repeated');
      const after = await count();
      check(after === before, `${before} mount(s) at the path after a repeat`, after);
      if (!isReadOnly) await publication.mustHold('first', 'after it was published again');
    },
  }),
  scenario({
    id: 'csi/inline/unpublish-repeated',
    title: 'Unpublishing an inline volume again is OK, although the volume is gone',
    level: 'interop',
    source,
    impact: 'outage',
    consequence: 'After a lost reply or a restart of the kubelet, the pod stays Terminating.',
    advice: 'Answer OK to NodeUnpublishVolume for a volume that you do not know.',
    needs: [inlineVolumes, dataPath],
    catches: ['inline-is-unknown-once-gone'],
    async run(t) {
      const publication = await published(t);
      await t.given(UNPUBLISHES, () => publication.tearDown('after NodeUnpublishVolume'));
      await t.csi.ok('NodeUnpublishVolume', publication.unpublishRequest, 'when it is repeated');
    },
  }),
  scenario({
    id: 'csi/inline/read-only-refuses-writes',
    title: 'An inline volume that is published read-only refuses writes',
    level: 'interop',
    source,
    impact: 'data-loss',
    consequence:
      'Only the container runtime keeps a pod that asked for a read-only volume from overwriting it.',
    advice: 'Mount the target read-only if the request says readonly.',
    needs: [inlineVolumes, dataPath],
    after: ['csi/publish/read-only-refuses-writes'],
    catches: ['inline-ignores-readonly'],
    run: async (t) =>
      (await published(t, { readonly: true })).mustRefuseWrites('on a read-only inline volume'),
  }),
  scenario({
    id: 'csi/inline/survives-restart',
    title: 'After a restart of the driver, an inline volume can be unpublished',
    level: 'interop',
    source,
    impact: 'outage',
    consequence: 'After an upgrade of the driver, each pod with an inline volume stays Terminating.',
    advice: 'Look at the mount table in NodeUnpublishVolume, and not at what the process remembers.',
    needs: [inlineVolumes, dataPath, launched],
    after: [UNPUBLISHES],
    phase: 'last',
    catches: ['inline-is-forgotten'],
    async run(t) {
      const publication = await published(t);
      await t.csi.restartDriver();
      await publication.tearDown('after a restart and NodeUnpublishVolume');
    },
  }),
];
