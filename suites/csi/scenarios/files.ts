// A copy, a restore and a fresh mount keep all that a file has.
import { notApplicable, Violation } from '../../../harness/model/outcomes.js';
import { scenario } from '../../../harness/model/scenario.js';
import { AccessMode } from '../../../harness/protocol/csi.js';
import { csiSpec, kubernetesDocs } from '../../../testbed/sources.js';
import type { CsiContext, CsiScenario } from '../context.js';
import { copyRequest, NEEDED, type Way } from '../fixtures/copies.js';
import { capabilityOf } from '../fixtures/capability.js';
import { describeFileKinds, mustKeepFacts, removeFileKinds, writeFileKinds } from '../fixtures/file-kinds.js';
import { Owner } from '../fixtures/owners.js';
import { PIECE_BYTES } from '../fixtures/test-data.js';
import type { Publication } from '../fixtures/volume.js';
import { advertises, dataPath } from '../needs.js';

const KEEPS_METADATA = 'csi/data/remount-keeps-every-file';

const ACCEPTS =
  'It compares kinds, contents, modes, owners, times, hard links, a named pipe and an extended attribute, as far as ' +
  'the file system took them. Lost times, hard links, pipes and attributes only warn.';

function copyKeepsFiles(way: Way, noun: string): CsiScenario {
  return scenario({
    id: `csi/data/${way}-keeps-every-file`,
    title: `A volume made from a ${noun} has every kind of file, with its contents and its metadata`,
    source: csiSpec('CreateVolume', 858),
    impact: 'data-loss',
    consequence: 'A claim that is restored or cloned lacks links, modes, owners or parts of files.',
    advice: 'Copy as an archiver does, with links, modes, numeric owners, times and extended attributes.',
    about: `${ACCEPTS} The source is read through a fresh mount.`,
    needs: [advertises('CreateVolume', NEEDED[way]), dataPath],
    catches: [
      'copy-cuts-large-files',
      'copy-drops-links',
      'copy-splits-hard-links',
      'copy-drops-modes',
      'copy-drops-owners',
      'copy-drops-times',
    ],
    async run(t) {
      const source = await t.volumes.shared('mount');
      const original = await source.publish();
      await original.write('original');
      await writeFileKinds(t, original);
      await source.release();
      const copy = await (await t.volumes.create(await copyRequest(t, way, source), source.usage)).publish();
      const when = `that was made from the ${noun}`;
      await t.given(`csi/data/${way}-holds-data`, () => copy.mustHold('original', when));
      const copied = await describeFileKinds(t, copy);
      await copy.volume.release();
      const again = await source.publish();
      const facts = await describeFileKinds(t, again);
      await removeFileKinds(t, again);
      await t.given(KEEPS_METADATA, () => mustKeepFacts(facts, copied, when));
    },
  });
}

/** A master boot record with one partition, in which blkid finds a partition table. */
function partitionTable(): Buffer {
  const start = Buffer.alloc(PIECE_BYTES);
  start.set([0, 0, 2, 0, 0x83, 0, 2, 0, 8, 0, 0, 0, 8, 0, 0, 0], 446);
  start.set([0x55, 0xaa], 510);
  return start;
}

/** Gives a check that the start of a device is still what it is now. */
async function watchStart(
  t: CsiContext,
  device: Publication,
  what: string,
): Promise<(later: Publication) => Promise<void>> {
  const read = ({ path }: Publication): Promise<Buffer> =>
    t.node.access('read the start of', path, (files) => files.read(path, 0, 4 * PIECE_BYTES));
  const before = await read(device);
  return async (later) => {
    if (before.equals(await read(later))) return;
    throw new Violation(`the ${what} that a pod has put on its device to stay as it is`, 'other bytes', {
      cost: { impact: 'data-loss', consequence: 'The driver changes what a pod keeps on its raw device.' },
    });
  };
}

export const fileScenarios: CsiScenario[] = [
  scenario({
    id: KEEPS_METADATA,
    title: 'A volume that is mounted afresh has every kind of file, with its contents and its metadata',
    level: 'interop',
    source: kubernetesDocs('Persistent volumes', 'concepts/storage/persistent-volumes/#introduction'),
    impact: 'data-loss',
    consequence: 'A pod that is restarted finds other owners, modes or contents than it left.',
    advice: 'Store metadata on the backend, and change no file when you mount.',
    about: `${ACCEPTS} So does a root folder whose mode or group is set anew.`,
    needs: [advertises('NodePublishVolume'), dataPath, advertises('CreateVolume')],
    after: [Owner.kept('mount')],
    catches: ['stage-resets-modes', 'publish-resets-root-mode'],
    async run(t) {
      const volume = await t.volumes.shared('mount');
      const first = await volume.publish();
      await first.write('first');
      await writeFileKinds(t, first);
      const rootOf = async ({ path }: Publication): Promise<string> =>
        (await t.node.run('stat', '-c', '%a %g', path)).trim();
      // As the kubelet leaves it for an fsGroup.
      await t.node.run('sh', '-c', 'chmod 2775 "$1"; true', 'sh', first.path);
      const [facts, root] = [await describeFileKinds(t, first), await rootOf(first)];
      await volume.release();
      const second = await volume.publish();
      await t.given(Owner.kept('mount'), () => second.mustHold('first', 'after it was mounted afresh'));
      mustKeepFacts(facts, await describeFileKinds(t, second), 'after it was mounted afresh');
      await removeFileKinds(t, second);
      const later = await rootOf(second);
      if (later === root) return;
      throw new Violation(`the mode and group ${root} on the volume's root, as before`, later, {
        warning: true,
        cost: {
          impact: 'outage',
          consequence:
            'The kubelet changes the group of every file at each start, and a database may refuse its folder.',
          advice: "Set the root's mode only when the volume is new.",
        },
      });
    },
  }),
  copyKeepsFiles('restore', 'snapshot'),
  copyKeepsFiles('clone', 'volume'),

  scenario({
    id: 'csi/block/contents-are-left-alone',
    title:
      'A block volume with a partition table or a file system on it is set up and expanded like any other',
    level: 'interop',
    source: kubernetesDocs(
      'Raw block volumes',
      'concepts/storage/persistent-volumes/#raw-block-volume-support',
    ),
    impact: 'outage',
    consequence: 'A pod that formats its own device, such as a virtual machine, does not start again.',
    advice: 'Decide by the access type, and never by what is on the device.',
    needs: [advertises('NodePublishVolume'), dataPath, advertises('CreateVolume')],
    after: [Owner.kept('block'), 'csi/block/survives-expansion'],
    catches: ['node-expand-probes-device'],
    async run(t) {
      const volume = await t.volumes.to('expand', 'block');
      const expands =
        t.profile.serves('NodeExpandVolume') &&
        !(await t.hasFailed(Owner.nodeExpand)) &&
        !(await t.hasFailed(Owner.expand));
      let device = await volume.publish();
      await device.write('first');
      const contents = {
        'partition table': ({ path }: Publication) =>
          t.node.access('partition', path, (files) => files.write(path, partitionTable(), 0)),
        // A small one, in which a driver that resizes it has something to do.
        'file system': ({ path }: Publication) =>
          t.node.run('sh', '-c', 'mkfs.ext2 -qF "$1" 1024 >/dev/null 2>&1; true', 'sh', path),
      };
      for (const [what, put] of Object.entries(contents)) {
        await put(device);
        const mustBeUnchanged = await watchStart(t, device, what);
        await volume.release();
        if (expands && what === 'partition table') await volume.expand();
        await volume.stage({});
        device = await volume.publish({});
        if (expands)
          await t.csi.expect(
            'NodeExpandVolume',
            device.expandRequest,
            ['OK', 'FAILED_PRECONDITION'],
            `for a device with a ${what}`,
          );
        await mustBeUnchanged(device);
      }
    },
  }),

  scenario({
    id: 'csi/restore/read-only-from-the-start',
    title: 'A volume that is restored for readers is set up read-only from the first call, and has its data',
    level: 'interop',
    source: kubernetesDocs('Access modes', 'concepts/storage/persistent-volumes/#access-modes'),
    impact: 'outage',
    consequence: 'A pod with a ReadOnlyMany claim that was restored from a snapshot never starts.',
    advice: 'Run no fsck, resize or chmod on a volume that is read-only.',
    needs: [advertises('CreateVolume', 'CreateSnapshot'), dataPath],
    after: ['csi/publish/several-readers', 'csi/data/restore-holds-data'],
    catches: ['stage-writes-to-read-only-copy'],
    async run(t) {
      const source = await t.volumes.shared('mount');
      await source.fill('original');
      const usage = { ...source.usage, mode: AccessMode.MULTI_NODE_READER_ONLY };
      const request = await t.volumes.request({
        ...(await copyRequest(t, 'restore', source)),
        volumeCapabilities: [capabilityOf(usage)],
      });
      const [reply] = (await t.csi.call('CreateVolume', request, ['OK'])).messages;
      if (!reply) throw notApplicable('the driver restores no volume for readers');
      const copy = await t.volumes.adopt(request, reply, usage);
      await copy.attach({ readonly: t.profile.has('controller PUBLISH_READONLY') });
      await copy.stage({});
      await (await copy.publish({})).mustHold('original', 'that was restored for readers');
    },
  }),
];
