// Several publications of one volume on one node.
import { notApplicable } from '../../../harness/model/outcomes.js';
import { AccessMode } from '../../../harness/protocol/csi.js';
import type { CsiContext } from '../context.js';
import { Owner } from '../fixtures/owners.js';
import type { Publication } from '../fixtures/publication.js';
import type { TestVolume } from '../fixtures/volume.js';
import { dataPath, section, type CsiScenario } from '../scenario.js';

const SECOND_WRITER = 'csi/publish/second-writer-allowed';

async function refusesSecondTarget(t: CsiContext, mode: AccessMode): Promise<void> {
  const volume = await t.volumes.supporting({ mode });
  await volume.publish();
  await t.csi.expect(
    'NodePublishVolume',
    await volume.publishRequest(),
    ['FAILED_PRECONDITION'],
    `for a second path of a ${AccessMode[mode]} volume`,
  );
}

async function shareable(t: CsiContext): Promise<TestVolume> {
  return (
    (await t.volumes.ifSupported({ mode: AccessMode.SINGLE_NODE_MULTI_WRITER })) ??
    t.volumes.supporting({ mode: AccessMode.MULTI_NODE_MULTI_WRITER })
  );
}

/** The second path starts with the first, which trips a driver that compares prefixes. */
async function publishedTwice(t: CsiContext, readonly = false): Promise<[Publication, Publication]> {
  await t.after(SECOND_WRITER);
  const volume = await shareable(t);
  const first = await volume.publish();
  const request = { ...first.request, targetPath: `${first.path}0`, readonly };
  const { code } = await t.csi.call('NodePublishVolume', request, ['OK']);
  if (code !== 'OK') throw notApplicable(`the driver refuses this second publication with ${code}`);
  return [first, volume.publishedBy(request)];
}

export const sharingScenarios: CsiScenario[] = section('NodePublishVolume', [
  {
    id: 'csi/publish/single-writer-refused',
    level: 'should',
    title: 'A second path for a SINGLE_NODE_SINGLE_WRITER volume is FAILED_PRECONDITION',
    needs: ['node SINGLE_NODE_MULTI_WRITER'],
    catches: ['publish-allows-second-writer'],
    run: (t) => refusesSecondTarget(t, AccessMode.SINGLE_NODE_SINGLE_WRITER),
  },
  {
    id: 'csi/publish/old-mode-refused',
    level: 'should',
    title:
      'A second path for a SINGLE_NODE_WRITER volume is FAILED_PRECONDITION, where the driver has the newer modes',
    about:
      'Without those modes, Kubernetes publishes a ReadWriteOnce volume to several pods in this one, so a driver has to allow it.',
    needs: ['node SINGLE_NODE_MULTI_WRITER'],
    catches: ['publish-allows-second-writer'],
    run: (t) => refusesSecondTarget(t, AccessMode.SINGLE_NODE_WRITER),
  },
  {
    id: SECOND_WRITER,
    level: 'should',
    title: 'A volume for many writers is published at a second path',
    alone: true,
    catches: ['publish-refuses-second-target'],
    async run(t) {
      const volume = await shareable(t);
      await volume.publish();
      await t.csi.ok('NodePublishVolume', await volume.publishRequest(), 'for a second path');
    },
  },
  {
    id: 'csi/publish/several-readers',
    level: 'should',
    title: 'A MULTI_NODE_READER_ONLY volume is published read-only at several paths',
    catches: ['publish-locks-out-readers'],
    async run(t) {
      await t.after(SECOND_WRITER, Owner.mounted);
      const volume = await t.volumes.supporting({ mode: AccessMode.MULTI_NODE_READER_ONLY });
      const readers = [await volume.publish(), await volume.publish({}), await volume.publish({})];
      for (const reader of t.node.blindness ? [] : readers) await reader.mustBeInPlace('for each reader');
    },
  },
  {
    id: 'csi/data/publications-share-data',
    title: 'What is written at one path is read at the other',
    needs: [dataPath],
    catches: ['second-publication-is-a-copy'],
    async run(t) {
      const [first, second] = await publishedTwice(t);
      await first.write('shared');
      await second.mustHold('shared', 'at its second path');
    },
  },
  {
    id: 'csi/data/unpublish-leaves-the-other',
    title: 'Unpublishing one path leaves the other, with its data',
    needs: [dataPath],
    catches: ['unpublish-takes-all-paths'],
    async run(t) {
      const [first, second] = await publishedTwice(t);
      await second.write('shared');
      await first.unpublish();
      const stays = async (): Promise<void> => {
        await second.mustBeInPlace('after another path was unpublished');
        await second.mustHold('shared', 'after another path was unpublished');
      };
      await t.unlessFailed('csi/unpublish/not-published', stays);
    },
  },
  {
    id: 'csi/data/read-only-leaves-the-writer',
    title: 'A read-only publication beside a writable one changes neither',
    needs: [dataPath],
    catches: ['read-only-spreads'],
    async run(t) {
      await t.after(Owner.kept((await t.volumes.defaults()).usage.type));
      const [writer, reader] = await publishedTwice(t, true);
      await writer.requireInPlace();
      await t.data.write(writer, 'shared');
      const owner = `csi/${reader.isBlock ? 'block' : 'publish'}/read-only-refuses-writes`;
      await t.unlessFailed(owner, () => reader.mustRefuseWrites('at the read-only path'));
    },
  },
]);
