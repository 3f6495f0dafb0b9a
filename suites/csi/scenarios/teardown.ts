// Teardown on a node that is no longer as the driver left it.
import { join } from 'node:path/posix';
import { check, machineLacks, notApplicable } from '../../../harness/model/outcomes.js';
import { scenario, type Need } from '../../../harness/model/scenario.js';
import { attachedLoopDevices, loopDevicesOn } from '../../../harness/sandbox/loop-devices.js';
import { isWithin } from '../../../harness/sandbox/mount-table.js';
import { csiSpec } from '../../../testbed/sources.js';
import type { CsiContext, CsiScenario } from '../context.js';
import { MOUNT_STEPS, Owner } from '../fixtures/owners.js';
import type { Publication } from '../fixtures/volume.js';
import { advertises, dataPath, sandboxed } from '../needs.js';
import { loseMounts } from '../node/events.js';
import { roundTripIn } from './paths.js';

const AFTER_REBOOT = 'csi/teardown/publish-after-reboot';

const inOurNamespace: Need<CsiContext> = ({ shared }) =>
  shared.innerMounts && notApplicable("the driver's own namespace would not get our change of propagation");

async function republishedAfterReboot(t: CsiContext): Promise<Publication> {
  const publication = await t.volumes.published();
  const { volume } = publication;
  await loseMounts(t, [publication.path, volume.stagingPath]);
  await volume.setUpAgain(publication, 'after its mount vanished');
  await publication.mustBeInPlace('after NodePublishVolume was repeated for a mount that had vanished');
  return publication;
}

export const teardownScenarios: CsiScenario[] = [
  scenario({
    id: 'csi/teardown/doubled-mounts',
    title: 'Teardown works where every mount shows twice',
    level: 'interop',
    source: csiSpec('NodeUnpublishVolume'),
    impact: 'outage',
    consequence: 'Where the kubelet runs in a container, volumes are never unstaged and pods cannot move.',
    advice: 'Do not assume that a second entry in the mount table means that the volume is still in use.',
    about: "That is so when the kubelet's folder is bind-mounted elsewhere, as for a kubelet in a container.",
    needs: [advertises('NodeUnpublishVolume'), dataPath, sandboxed, inOurNamespace],
    after: MOUNT_STEPS,
    catches: ['unstage-counts-references'],
    async run(t) {
      const folder = await t.node.ownFolder();
      const [kubelet, mirror] = [join(folder, 'kubelet'), join(folder, 'mirror')];
      for (const path of [kubelet, mirror]) await t.node.files.makeFolder(path);
      // One option a call, as BusyBox wants it.
      await t.node.run('mount', '--bind', kubelet, kubelet);
      for (const propagation of ['--make-private', '--make-shared'])
        await t.node.run('mount', propagation, kubelet);
      await t.node.run('mount', '--bind', kubelet, mirror);
      const groups = await Promise.all(
        [kubelet, mirror].map(async (path) => (await t.node.mountsAt(path)).at(-1)?.peerGroup),
      );
      if (!groups[0] || groups[0] !== groups[1])
        throw machineLacks('a mount that can share a folder', 'install util-linux');
      await roundTripIn(t, kubelet);
    },
  }),
  scenario({
    id: 'csi/teardown/already-unmounted',
    title: 'Teardown works when the mounts are gone and their folders are not, as after a reboot',
    source: csiSpec('NodeUnpublishVolume', 2584),
    impact: 'outage',
    consequence: 'After a reboot, the old pods stay Terminating.',
    advice: 'Answer OK if nothing is mounted at the path.',
    needs: [advertises('NodeUnpublishVolume'), dataPath, sandboxed],
    after: MOUNT_STEPS,
    catches: ['unpublish-needs-mount'],
    async run(t) {
      const publication = await t.volumes.published();
      await loseMounts(t, [publication.path, publication.volume.stagingPath]);
      await publication.tearDown('after the teardown of a volume whose mounts had vanished');
    },
  }),
  scenario({
    id: 'csi/teardown/target-vanished',
    title: 'Teardown works when the target path is gone',
    source: csiSpec('NodeUnpublishVolume', 2584),
    impact: 'outage',
    consequence: 'After a teardown that was cut short, the pod stays Terminating.',
    advice: 'Answer OK if the target path does not exist.',
    needs: [advertises('NodeUnpublishVolume'), dataPath, sandboxed],
    after: [...MOUNT_STEPS, 'csi/teardown/already-unmounted', 'csi/unpublish/not-published'],
    catches: ['unpublish-needs-target'],
    async run(t) {
      const publication = await t.volumes.published();
      await loseMounts(t, [publication.path]);
      await t.node.run(publication.isBlock ? 'rm' : 'rmdir', publication.path);
      await publication.tearDown('after the teardown of a volume whose target had vanished');
    },
  }),
  scenario({
    id: 'csi/teardown/device-vanished',
    title: 'A block volume is torn down and deleted when its loop device has gone',
    level: 'interop',
    source: csiSpec('NodeUnpublishVolume'),
    impact: 'outage',
    consequence:
      'After a reboot, a pod with a block volume stays Terminating, or its volume cannot be deleted.',
    advice: 'Answer OK if the loop device is gone already.',
    about:
      'It applies to a driver whose devices are loop devices over files in {dir}. No other device is touched.',
    needs: [advertises('NodeUnpublishVolume'), dataPath, sandboxed],
    after: [Owner.delete, ...MOUNT_STEPS, Owner.detached],
    phase: 'alone',
    catches: ['unpublish-needs-device'],
    async run(t) {
      const publication = await (await t.volumes.ofType('block')).publish();
      await publication.requireInPlace();
      const number = await t.node.run('stat', '-c', '%t:%T', publication.path);

      const ours = await loopDevicesOn(t.shared.run.workspace);
      const numbers = await Promise.all(
        ours.map(({ device }) => t.node.files.run(['stat', '-c', '%t:%T', device])),
      );
      const loop = ours[numbers.indexOf(number)];
      if (!loop) throw notApplicable("the device is no loop device over a file in the driver's {dir}");
      await t.node.run('losetup', '--detach', loop.device);
      await publication.tearDown('after the teardown of a volume whose device had vanished');
      await publication.volume.detach();
      await t.csi.ok(
        'DeleteVolume',
        { volumeId: publication.volume.id },
        'for a volume whose device had vanished',
      );
    },
  }),
  scenario({
    id: AFTER_REBOOT,
    title: 'Staging and publishing again bring back mounts that have vanished',
    level: 'interop',
    source: csiSpec('NodePublishVolume', 2521),
    impact: 'data-loss',
    consequence: 'After a reboot the pod writes to a folder of the node, or does not start.',
    advice: 'Look at the mount table, and not at your own records.',
    about:
      'After a reboot an orchestrator repeats both calls. A driver that trusts its own books answers OK and mounts nothing.',
    needs: [advertises('NodeUnpublishVolume'), dataPath, sandboxed],
    after: [
      ...MOUNT_STEPS,
      'csi/publish/mounted-once',
      'csi/publish/repeated',
      'csi/publish/existing-target',
    ],
    catches: ['publish-trusts-its-books'],
    async run(t) {
      await republishedAfterReboot(t);
    },
  }),
  scenario({
    id: 'csi/teardown/after-reboot',
    title: 'A volume that was published again after a reboot can be torn down',
    source: csiSpec('NodeUnpublishVolume', 2577),
    impact: 'outage',
    consequence: 'A pod that has lived through a reboot of its node can never move to another.',
    advice: 'Record each path once, however often it is published.',
    needs: [advertises('NodeUnpublishVolume'), dataPath, sandboxed],
    after: [...MOUNT_STEPS, AFTER_REBOOT],
    catches: ['publish-records-a-path-twice'],
    run: async (t) => (await republishedAfterReboot(t)).tearDown('after the teardown that followed a reboot'),
  }),
  scenario({
    id: 'csi/teardown/releases-loop-device',
    title: 'A deleted block volume leaves no loop device',
    level: 'should',
    source: csiSpec('NodeUnpublishVolume', 2577),
    impact: 'leak',
    consequence: 'Each block volume leaves a loop device, which holds on to its disk space.',
    advice: 'Detach the loop device before you delete its file.',
    needs: [advertises('NodeUnpublishVolume'), dataPath, sandboxed, advertises('DeleteVolume')],
    after: [...MOUNT_STEPS, Owner.deleted],
    phase: 'alone',
    catches: ['delete-leaks-loop-device'],
    async run(t) {
      const ours = (): string[] =>
        attachedLoopDevices()
          .filter(({ backingFile }) => isWithin(t.shared.run.workspace, backingFile))
          .map(({ device }) => device);
      const before = ours();
      const added = (): string[] => ours().filter((device) => !before.includes(device));
      // A spare volume may have its device already.
      const volume = await t.volumes.ofType('block');
      await (await volume.publish()).requireInPlace();
      if (added().length === 0)
        throw notApplicable("the device is no loop device over a file in the driver's {dir}");
      await volume.delete();
      await t.eventually(async () =>
        check(added().length === 0, 'no loop device of the deleted volume', added().join(', ')),
      );
    },
  }),
];
