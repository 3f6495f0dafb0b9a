import { check, Violation, notApplicable } from '../../../harness/model/outcomes.js';
import { scenario } from '../../../harness/model/scenario.js';
import { csiSpec } from '../../../testbed/sources.js';
import type { CsiScenario } from '../context.js';
import { dataTopic, Owner } from '../fixtures/owners.js';
import { advertises, dataPath } from '../needs.js';

/** What a file system or a storage system puts there by itself. */
const HOUSEKEEPING = /^(lost\+found|\..*|System Volume Information|\$RECYCLE\.BIN)$/;

const rulesByType = (['mount', 'block'] as const).flatMap((type): CsiScenario[] => {
  const [topic, what] = [dataTopic(type), type === 'mount' ? 'files' : 'device'];
  return [
    scenario({
      id: `${topic}/starts-empty`,
      title: `A new ${type} volume is empty, also with the name of a deleted one`,
      source: csiSpec('CreateVolume', 786),
      impact: 'exposure',
      consequence: 'The data of a deleted claim stays, and a later volume can hold it.',
      advice: "Remove a volume's data in DeleteVolume, and what the node has cached of it at unstaging.",
      needs: [advertises('NodePublishVolume'), dataPath, advertises('DeleteVolume')],
      after: ['csi/create-volume/name-after-delete', Owner.deleted, Owner.apart(type)],
      catches: [`new-volume-inherits-${what}`, 'delete-keeps-volume'],
      async run(t) {
        const old = await t.volumes.to('use up', type);
        await old.fill('deleted');
        await old.delete();
        // Kubernetes never uses a name twice, so a driver that cannot is asked for a new one.
        const [reply] = (await t.csi.call('CreateVolume', old.request!)).messages;
        const underOldName =
          reply &&
          (await t.volumes
            .adopt(old.request!, reply, old.usage)
            .then((volume) => volume.publish())
            .catch((error: unknown) => {
              if (!(error instanceof Violation) || error.details.fatal) throw error;
            }));
        const publication = underOldName ?? (await (await t.volumes.ofType(type)).publish());
        await publication.mustHold('nothing', 'that was just created');
        if (type === 'block') return;
        const names = (
          await t.node.access('list', publication.path, (files) => files.list(publication.path))
        ).filter((name) => !HOUSEKEEPING.test(name));
        check(names.length === 0, 'no files in a new volume', names.slice(0, 10).join(', '));
      },
    }),
    scenario({
      id: `${topic}/survives-unpublish`,
      title: `A ${type} volume that stays staged has its data when it is published again`,
      source: csiSpec('NodePublishVolume', 2532),
      impact: 'data-loss',
      consequence: 'The next pod on the same node finds the data gone.',
      advice: 'Leave the data alone in NodeUnpublishVolume and NodePublishVolume.',
      needs: [advertises('NodePublishVolume'), dataPath],
      catches: [`republish-wipes-${what}`],
      async run({ volumes }) {
        const volume = await volumes.any(type);
        const first = await volume.publish();
        await first.write('first');
        await first.unpublish();
        await (await volume.publish()).mustHold('first', 'after it was published again');
      },
    }),
    scenario({
      id: `${topic}/survives-repeats`,
      title: `Repeating each set-up call for a ${type} volume leaves its data`,
      source: csiSpec('Timeouts', 491),
      impact: 'data-loss',
      consequence: "A kubelet that restarts repeats its calls, and a running pod's data is gone.",
      advice: 'Never format or empty a volume on a call that is already done.',
      needs: [advertises('NodePublishVolume'), dataPath, advertises('CreateVolume')],
      catches: [`repeat-wipes-${what}`],
      async run(t) {
        const volume = await t.volumes.shared(type);
        const publication = await volume.publish();
        await publication.write('first');
        await t.given('csi/create-volume/repeated', () => t.csi.ok('CreateVolume', volume.request!));
        await volume.setUpAgain(publication, 'when it is repeated');
        await volume.mustStillHold(publication, 'first', 'after its calls were repeated');
      },
    }),
  ];
});

const otherRules: CsiScenario[] = [
  scenario({
    id: 'csi/data/has-its-size',
    title: 'The file system is about as large as was asked for, or larger',
    source: csiSpec('CreateVolume', 1010),
    impact: 'misreport',
    consequence: 'The volume fills up long before its claim says.',
    advice: 'Make the file system as large as the request says.',
    needs: [advertises('NodePublishVolume'), dataPath, advertises('CreateVolume')],
    catches: ['volume-is-smaller-than-reported'],
    async run({ volumes }) {
      const volume = await volumes.shared('mount');
      if (volume.info.capacityBytes <= 0n)
        throw notApplicable('the driver does not know the size of its volumes');
      await (
        await volume.publish()
      ).mustHaveSize(volume.request?.capacityRange?.requiredBytes ?? 0n, 'in a new volume');
    },
  }),
  scenario({
    id: 'csi/block/unpublish-removes-device',
    title: 'The device is gone from the target path after unpublishing',
    source: csiSpec('NodeUnpublishVolume', 2594),
    impact: 'spec-only',
    consequence: 'The kubelet removes an empty target itself.',
    advice: 'Remove the target path after you unmount it.',
    group: 'leaves the target path behind',
    needs: [advertises('NodePublishVolume'), dataPath],
    after: [Owner.unmounted, Owner.removed],
    catches: ['unpublish-leaves-device'],
    async run(t) {
      const publication = await (await t.volumes.any('block')).publish();
      await publication.requireInPlace();
      await publication.unpublish(false);
      const kind = await t.node.kind(publication.path);
      check(kind === 'nothing', `nothing at ${publication.path} after NodeUnpublishVolume`, kind);
    },
  }),
];

export const dataScenarios = [...rulesByType, ...otherRules];
